from django.utils.translation import ngettext

from runs.calls.actions import continue_runs
from tenants.budgets.models import Budget
from tenants.pages import ActionPage


class ContinueRuns(ActionPage):
    queryset = Budget.objects.all()

    def perform(self) -> str:
        count = continue_runs(self.object, actor=self.actor)
        return ngettext("%d run continues.", "%d runs continue.", count) % count
