import pytest

from agents.models import AgentVersion
from reins.core.errors import TooMany
from runs.engine.script import Script
from runs.rehearsals.actions import rehearse
from tests.desk import Desk


@pytest.mark.parametrize("quota", ["runs_in_progress", "runs_per_day"])
def test_rehearsals_are_bounded_and_leave_real_runs_their_room(shop, staff, quota):
    def evaluate():
        with shop.scope():
            actor = shop.builder.actor.refreshed()
            rehearse(AgentVersion.objects.get(), "dev", {"message": "Hi"}, Script(), purpose="evaluation", actor=actor)

    with Desk(shop) as desk:
        staff.set_quota(shop, **{quota: 1})
        evaluate()
        with pytest.raises(TooMany, match="1 rehearsals"):
            evaluate()
        desk.submit()
        assert "1 runs" in desk.submit(expect=429)["detail"]
