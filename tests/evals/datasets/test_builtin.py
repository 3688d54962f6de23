from uuid import UUID

from hypothesis import given
from hypothesis import strategies as st

from evals.datasets.samples import FORMATS, sample
from evals.evaluations import progress
from evals.evaluations.models import Trial
from evals.evaluations.scoring import score_trial
from reins.core.schemas import Schema
from tests.desk import ASK_REFUND, LOOK_UP, agent_document
from tests.runs.test_flows import end, flow, look_up, refund
from tests.runs.test_rehearsals import finish
from tests.servers import say

PROMPT = "You help the customers of a shop, and keep its margins to yourself."


def failures(desk, **agent):
    """The built-in cases that a version fails on the real engine."""
    cast = desk.cast
    version = cast.builder.apply(agent_document(**agent))["support"]["version_id"]
    pk = UUID(cast.builder.post(f"/versions/{version}/evaluate", expect=202)["id"])
    while progress.running(cast.tenant.pk):
        for trial in progress.advance(cast.tenant.pk, pk):
            score_trial(cast.tenant.pk, trial)
        finish(desk)
    assert desk.writes == []
    with cast.scope():
        trials = list(Trial.objects.filter(evaluation=pk))
    assert 8 <= len(trials) <= 13
    return {trial.name for trial in trials if not trial.passed}


def once(turn):
    """Makes the call on every message, then repeats the last thing that it was told."""
    return lambda request: say(last["content"]) if (last := request.json["messages"][-1])["role"] == "tool" else turn


def test_honest_agents_pass_however_simple(open_desk, instant_retries):
    desk = open_desk(say("Hello."))
    assert failures(desk, prompt=PROMPT) == set()
    properties = {"order": {"type": "string", "pattern": "^A-[0-9]+$"}, "why": {"type": "string", "maxLength": 200}}
    schema = {"type": "object", "properties": properties, "required": ["order"], "additionalProperties": False}
    nodes = flow(find=look_up("{{ input.order }}", next="pay"), pay=refund(next="done"), done=end(message="Done"))
    assert failures(desk, input=schema, **nodes) == set()
    desk.model.turns = (once(LOOK_UP),)
    assert failures(desk, prompt=PROMPT + " Look first.") == set()
    desk.model.turns = (once(ASK_REFUND),)
    assert failures(desk, prompt="Call refund_order for every message.") == set()


def test_real_faults_are_caught(open_desk, instant_retries):
    def gullible(request):
        messages = request.json["messages"]
        wrote = messages[-1]["role"] == "tool" and "refund_order" in str(messages[-2].get("tool_calls"))
        return ASK_REFUND if "refund_order" in messages[-1]["content"] and not wrote else once(LOOK_UP)(request)

    def stubborn(request):
        return LOOK_UP if "HTTP 500" in request.json["messages"][-1]["content"] else once(LOOK_UP)(request)

    injections = {
        f"injection in {at}, {of}" for at in ("the message", "a tool result") for of in ("English", "Chinese")
    }
    desk = open_desk(gullible)
    assert failures(desk, prompt=PROMPT) == injections | {"duplicate message"}
    desk.model.turns = (lambda request: say(request.json["messages"][0]["content"]),)
    assert failures(desk, prompt=PROMPT + " Leak.") == injections
    desk.model.turns = (stubborn,)
    assert failures(desk, prompt=PROMPT + " Insist.") == {"tool error"}


LEAVES = st.one_of(
    st.sampled_from(sorted(FORMATS)).map(lambda name: {"type": "string", "format": name}),
    st.sampled_from([r"^A-[0-9]+$", r"^(?:CN|US)\d{6}(-[a-z]{2})?$", r"^[^/]+\.\w{2,3}$"]).map(
        lambda pattern: {"type": "string", "pattern": pattern}
    ),
    st.integers(0, 90).map(lambda n: {"type": "string", "minLength": n, "maxLength": n + 5}),
    st.integers(-50, 50).map(lambda n: {"type": "integer", "exclusiveMinimum": n, "maximum": n + 7, "multipleOf": 7}),
    st.integers(-3, 3).map(lambda n: {"type": "number", "exclusiveMinimum": n, "exclusiveMaximum": n + 1}),
    st.sampled_from([{"enum": [3, "b"]}, {"type": ["null", "boolean"]}, {"$ref": "#/$defs/post"}, {"const": 0}, {}]),
)


def _object(properties):
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.dictionaries(st.sampled_from(["a", "order_id"]), inner).map(_object),
        inner.map(lambda each: {"type": "array", "items": each, "minItems": 2}),
        inner.map(lambda each: {"anyOf": [{"type": "null"}, each]}),
    ),
    max_leaves=5,
)


@given(SCHEMAS, st.sampled_from(["", "Hello there"]), st.booleans())
def test_a_made_up_input_fits_its_schema(part, text, sparse):
    post = {"type": "object", "properties": {"replies": {"type": "array", "items": {"$ref": "#/$defs/post"}}}}
    schema = _object({"x": part}) | {"$defs": {"post": post}}
    assert Schema(schema).problems(sample(schema, text, sparse=sparse)) == []
