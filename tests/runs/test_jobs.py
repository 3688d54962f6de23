from django.utils import timezone

from runs.approvals import deadlines, jobs
from runs.models import Approval
from tenants.budgets import tasks as budgets
from tests.desk import ASK_REFUND, Desk


def test_a_bad_row_or_tenant_stops_a_job_for_no_other(shop, rival, monkeypatch, caplog):
    with Desk(shop, ASK_REFUND, ASK_REFUND) as ours, Desk(rival, ASK_REFUND) as theirs:
        bad, good, other = ours.run(), ours.run(), theirs.run()
    for cast in (shop, rival):
        with cast.scope():
            Approval.objects.update(escalate_at=timezone.now())
    lock = deadlines.lock

    def failing(approval):
        if str(approval.run_id) == bad["id"]:
            raise ValueError("This row is unreadable.")
        lock(approval)

    def escalated(cast, run):
        with cast.scope():
            return Approval.objects.get(run=run["id"]).escalated_at is not None

    monkeypatch.setattr(deadlines, "lock", failing)
    jobs.enforce_deadlines()
    assert [escalated(shop, bad), escalated(shop, good), escalated(rival, other)] == [False, True, True]
    assert "This row is unreadable." in caplog.text

    for cast in (shop, rival):
        cast.owner.apply({"kind": "Budget", "name": "all", "scope": "tenant", "period": "day", "limit_usd": 5})
    tried = set()

    def always_failing(actor):
        tried.add(actor.tenant)
        raise ValueError

    monkeypatch.setattr(budgets, "raise_alerts", always_failing)
    budgets.alert_on_budgets()
    assert {shop.tenant, rival.tenant} <= tried
