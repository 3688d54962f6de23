from django import forms


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=500, required=False)
