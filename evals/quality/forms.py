from django import forms
from django.utils.translation import gettext_lazy as _

from reins.core.forms import TextField

YES_OR_NO = [("yes", "yes"), ("no", "no")]


class ReviewForm(forms.Form):
    good = forms.TypedChoiceField(choices=YES_OR_NO, coerce=lambda value: value == "yes")
    note = TextField(label=_("Note"), required=False, widget=forms.Textarea({"rows": 3}))


class FeedbackForm(forms.Form):
    helpful = forms.TypedChoiceField(
        choices=YES_OR_NO, coerce=lambda value: value == "yes", required=False, empty_value=None
    )
    comment = TextField(required=False)


class ScoreForm(forms.Form):
    score = forms.IntegerField()
    comment = TextField(required=False)
