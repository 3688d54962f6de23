import json

from tests.desk import ASK_REFUND, LOOK_UP
from tests.servers import Answer, call, say

PHONE = "13812345678"


def readable(desk, run):
    return json.dumps([event.data for event in desk.events(run)]) + json.dumps(desk.get(run, desk.cast.viewer))


def test_only_whoever_started_a_run_sees_its_output_unmasked(open_desk, shop):
    desk = open_desk(LOOK_UP, say(f"We will call {PHONE}."), service=lambda request: {"phone": PHONE})
    run = desk.run(f"My number is {PHONE}", metadata={"contact": PHONE})
    assert run["output"] == {"message": f"We will call {PHONE}."}
    assert desk.get(run, shop.owner)["output"] == {"message": "We will call 138****5678."}
    assert PHONE not in readable(desk, run)
    assert PHONE in desk.told


def test_a_providers_error_is_masked_too(open_desk):
    desk = open_desk(Answer(400, {"error": {"message": f"Cannot process: call {PHONE}"}}))
    run = desk.run()
    assert "138****5678" in run["error"]
    assert PHONE not in readable(desk, run)


def test_a_value_that_a_schema_marks_stays_hidden_when_the_model_repeats_it(open_desk):
    output = {"type": "object", "properties": {"name": {"type": "string", "sensitive": True}}}
    turns = LOOK_UP, ASK_REFUND, say("Done, Zelda Quill."), say("Goodbye, Zelda Quill.")
    desk = open_desk(*turns, service=lambda request: {"name": "Zelda Quill"}, lookup={"output": output})
    run = desk.run()
    desk.decide(run)
    assert desk.drive(run)["output"] == {"message": "Done, Zelda Quill."}
    later = desk.run(conversation_id=run["conversation_id"])
    assert "Zelda" not in readable(desk, run) + readable(desk, later)


def test_refused_arguments_are_not_quoted_in_the_record(open_desk):
    desk = open_desk(call(("refund_order", {"order_id": "A-1", "amount": f"call {PHONE}"})), say("."))
    assert PHONE not in readable(desk, desk.run())


def test_a_secret_input_field_never_reaches_the_model(open_desk):
    properties = {"message": {"type": "string"}, "pin": {"type": "string", "secret": True}}
    desk = open_desk(say("."), agent={"input": {"type": "object", "properties": properties}})
    first = desk.run(input={"message": "Hi", "pin": "swordfish"})
    desk.run(conversation_id=first["conversation_id"])
    assert "swordfish" not in readable(desk, first) + str([request.json for request in desk.model.requests])


def test_a_model_call_shows_a_short_summary(open_desk):
    desk = open_desk(say("word " * 500))
    [called] = [event for event in desk.events(desk.run()) if event.type == "model.called"]
    assert 150 < len(called.data["summary"]) <= 200
    assert len(called.digest) == 64
