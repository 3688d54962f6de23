"""A write happens at most once, unless the tool can deduplicate it."""

import pytest

from tests.desk import ASK_REFUND
from tests.servers import HANG_UP, Answer, say

pytestmark = pytest.mark.usefixtures("instant_retries")
DEDUPLICATES = {"idempotency": {"header": "Idempotency-Key"}}


def approved(desk, by=None):
    run = desk.run(by=by)
    desk.decide(run)
    return desk.drive(run)


def answering(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining, answers[-1])


@pytest.mark.parametrize("answer", [HANG_UP, Answer(500), Answer(504), Answer(307, headers={"Location": "/x"})])
def test_a_write_with_no_clear_answer_waits_for_a_person(open_desk, answer):
    desk = open_desk(ASK_REFUND, say("."), service=answering(answer))
    run = desk.drive(approved(desk))
    assert (run["status"], len(desk.writes), len(desk.model.requests)) == ("WAITING_USER", 1, 1)
    assert "Outcome unknown" in run["error"]


@pytest.mark.parametrize(
    ("action", "status", "writes", "told"),
    [
        ("retry", "SUCCEEDED", 2, "R-1"),
        ("mark_done", "SUCCEEDED", 1, "was done. Seen in the ledger"),
        ("skip", "SUCCEEDED", 1, "not known"),
        ("terminate", "CANCELLED", 1, "Hello"),
    ],
)
def test_an_operator_settles_an_unknown_outcome(open_desk, shop, action, status, writes, told):
    desk = open_desk(ASK_REFUND, say("."), service=answering(HANG_UP, {"id": "R-1"}))
    run = approved(desk)
    body = {"action": action, "note": "Seen in the ledger"}
    shop.viewer.post(f"/runs/{run['id']}/resume", body, expect=403)
    shop.operator.post(f"/runs/{run['id']}/resume", body)
    run = desk.drive(run)
    assert (run["status"], len(desk.writes)) == (status, writes)
    assert told in desk.told


def test_the_requester_cannot_have_their_write_sent_again(open_desk, shop):
    desk = open_desk(ASK_REFUND, service=answering(HANG_UP))
    for requester in (shop.builder, shop.owner):
        requester.post(f"/runs/{approved(desk, requester)['id']}/resume", {"action": "retry"}, expect=403)


def test_a_tool_that_deduplicates_is_called_again_with_the_same_key(open_desk):
    service = answering(HANG_UP, Answer(409), {"id": "R-1"})
    desk = open_desk(ASK_REFUND, say("."), ASK_REFUND, say("."), service=service, refund=DEDUPLICATES)
    assert approved(desk)["status"] == approved(desk)["status"] == "SUCCEEDED"
    first, second, third, other_run = (write.headers["Idempotency-Key"] for write in desk.writes)
    assert first == second == third != other_run


def test_the_key_can_travel_in_a_field(open_desk):
    desk = open_desk(ASK_REFUND, say("."), service=answering(HANG_UP, {}), refund={"idempotency": {"field": "ref"}})
    approved(desk)
    assert desk.writes[0].json["ref"] == desk.writes[1].json["ref"]


@pytest.mark.parametrize("later", [HANG_UP, Answer(400, "Already refunded")])
def test_a_later_failure_does_not_prove_that_a_lost_attempt_failed(open_desk, later):
    desk = open_desk(ASK_REFUND, say("."), service=answering(HANG_UP, later), refund=DEDUPLICATES)
    assert approved(desk)["status"] == "WAITING_USER"


@pytest.mark.parametrize("status", [400, 429])
def test_a_clear_refusal_goes_to_the_model(open_desk, status):
    desk = open_desk(ASK_REFUND, say("."), service=answering(Answer(status, "Too much")))
    assert (approved(desk)["status"], len(desk.writes)) == ("SUCCEEDED", 1)
    assert "Too much" in desk.told


def test_a_write_that_never_left_is_not_in_doubt(open_desk):
    desk = open_desk(ASK_REFUND, say("."), refund={"http": {"method": "POST", "url": "http://127.0.0.1:9/refunds"}})
    assert approved(desk)["status"] == "SUCCEEDED"
    assert "127.0.0.1:9" in desk.told


def test_a_write_that_happened_never_looks_failed_because_of_its_answer(open_desk):
    desk = open_desk(ASK_REFUND, say("."), service=lambda request: Answer(201, iter([b'{"id":', HANG_UP])))
    run = approved(desk)
    assert (run["status"], len(desk.writes)) == ("SUCCEEDED", 1)
    assert next(event.data["status"] for event in desk.events(run) if event.type == "tool.completed") == 201
