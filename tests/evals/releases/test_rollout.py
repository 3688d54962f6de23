from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import UUID

from django.db import connection
from django.utils import timezone

from evals.releases.models import Release
from evals.releases.routing import bucket
from evals.releases.tasks import watch_releases
from runs.models import SHADOW, Run
from tenants.actors import Actor
from tests.desk import refund_document


def customers(release, percent, *, inside):
    pk = UUID(release.rpartition("/")[2])
    return (name for name in map(str, range(10_000)) if (bucket(pk, name) < percent) == inside)


def states(found):
    return [stage["state"] for stage in found["stages"]]


def test_a_good_version_goes_through_shadow_and_canary_to_everyone(shop, open_line):
    line = open_line([{"shadow": True, "min_runs": 2}, {"percent": 30, "min_runs": 2}])
    good = line.save("Be kind.")
    release = line.release(good)
    assert (line.state(good), line.served(message="Where?")) == ("APPROVED", line.first)
    refund = line.run("Refund")
    line.desk.decide(refund)
    line.desk.drive(refund, shop.owner)
    calls = len(line.desk.service.requests)
    found = line.watch(release)
    assert (states(found), found["stages"][0]["runs"]) == (["current", "planned"], 2)
    assert [stage["expected_hours"] for stage in found["stages"]] == [24, 80]
    assert len(line.desk.service.requests) == calls  # the read came from the real run, and the write was simulated
    with shop.scope():
        shadow, requester = Run.objects.filter(SHADOW).first(), Actor.of(shop.owner.member)
        requester.permissions = frozenset()
        assert not shadow.is_own(requester)
        assert not Run.objects.visible_to(requester).filter(SHADOW).exists()
    assert "Time in calls" in shop.viewer.browser.get(release).text

    def scheduler(_):
        watch_releases()
        connection.close()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(scheduler, range(2)))
    assert (states(shop.viewer.get(release)), line.state(good)) == (["done", "current"], "CANARY")
    assert len(line.audit("release.stage_started")) == 2
    chosen, other = next(customers(release, 30, inside=True)), next(customers(release, 30, inside=False))
    outside = line.run(end_user=other)
    assert [outside["agent_version_id"], line.served(end_user=chosen)] == [line.first, good]
    assert line.watch(release)["status"] == "rolling"
    assert line.served(end_user=chosen) == good
    found = line.watch(release)
    assert (found["status"], found["is_watched"]) == ("live", True)
    assert (line.state(good), line.state(line.first)) == ("ACTIVE", "DEPRECATED")
    assert line.served(end_user=other) == good
    assert line.served(end_user=other, conversation_id=outside["conversation_id"]) == line.first


def test_a_version_that_fails_on_real_traffic_is_rolled_back_in_canary_and_after_full_release(shop, open_line):
    line = open_line([{"percent": 100, "min_runs": 50}])
    for _ in range(20):
        line.run()
    for rollout in ([{"percent": 100, "min_runs": 50}], []):
        line.set_gate(rollout)
        fragile = line.save(f"Be fragile {len(rollout)}.")
        release = line.release(fragile)
        failed = [line.run() for _ in range(3)]
        assert {(run["agent_version_id"], run["status"] == "SUCCEEDED") for run in failed} == {(fragile, False)}
        assert line.watch(release)["status"] == "rolled_back"
        assert line.served(conversation_id=failed[0]["conversation_id"]) == line.first
        assert (line.state(line.first), line.state(fragile)) == ("ACTIVE", "DEPRECATED")
        [order] = shop.viewer.get("/releases?status=live")["results"]
        assert order["reason"].startswith("Success: 0.0% against 100.0%")


def test_stages_wait_for_their_time_select_by_name_and_ask_when_time_runs_out(shop, open_line):
    line = open_line([])
    group = shop.owner.post("/groups", {"name": "pilots"}, expect=201)
    with shop.scope():
        shop.builder.member.groups.add(group["id"], through_defaults={"tenant": shop.tenant})
    later = (timezone.now() + timedelta(hours=1)).isoformat()
    line.set_gate([{"percent": 100, "not_before": later}])
    good = line.save("Be kind.")
    release = line.release(good)
    assert (states(line.watch(release)), line.served()) == (["planned"], line.first)
    shop.builder.post(f"{release}/withdraw")

    line.set_gate([{"groups": ["pilots"], "max_hours": 1}, {"tenants": ["acme"]}])
    release = line.release(good)
    assert (line.served(by=shop.builder), line.served(metadata={"tenant": "acme"})) == (good, line.first)
    shop.operator.post(f"{release}/advance", expect=409)
    with shop.scope():
        Release.objects.filter(status="rolling").update(since=timezone.now() - timedelta(hours=2))
    assert "ran out of time with 1 of 20 runs" in line.watch(release)["question"]
    shop.operator.post(f"{release}/extend")
    assert line.watch(release)["question"] == ""
    with shop.scope():
        Release.objects.filter(status="rolling").update(asks_at=timezone.now())
    line.watch(release)
    shop.builder.post(f"{release}/advance", expect=403)
    shop.operator.post(f"{release}/advance")
    assert [line.served(by=shop.builder), line.served(metadata={"tenant": "acme"}), line.served()] == [
        good,
        good,
        line.first,
    ]
    shop.operator.post(f"{release}/withdraw")
    assert line.served(by=shop.builder) == line.first


def test_a_version_that_asks_for_less_confirmation_gets_no_canary(shop, open_line):
    line = open_line([{"shadow": True}, {"percent": 50}])
    tool = shop.owner.apply(refund_document(line.desk.service.url, confirm="requester"))["refund_order"]
    shop.operator.post(f"/tool-versions/{tool['version_id']}/approve")
    found = shop.operator.get(line.release(line.save("You help customers.")))
    assert found["looser_approvals"] == ["refund_order@2 may need less confirmation than refund_order@1."]
    assert [stage["definition"] for stage in found["stages"]] == [{"shadow": True}]


def test_a_shadow_that_refuses_the_real_input_counts_it_as_a_failure(shop, open_line):
    line = open_line([{"shadow": True, "min_runs": 1}])
    narrow = {"type": "object", "properties": {"message": {"type": "string", "maxLength": 3}}}
    release = line.release(line.save("Be brief.", input=narrow))
    line.run("Thanks")
    [success] = [each for each in line.watch(release)["metrics"] if each["metric"] == "success"]
    assert (success["candidate"], success["live"]) == (0, 1)
    with shop.scope():
        assert not Run.objects.filter(metadata__rehearsal="shadow").exists()
