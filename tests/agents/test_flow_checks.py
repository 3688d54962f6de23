import pytest

from agents.flow_checks import FlowChecks
from agents.flow_references import reference_problems
from agents.models import AgentVersion
from agents.spec import AgentSpec
from reins.core.errors import Problem
from reins.core.specs import parse
from tests.desk import agent_document, lookup_document, model_document, refund_document
from tests.runs.test_flows import SECRET_INPUT, code, end, flow, group, look_up, refund

CLASSIFY = {"type": "llm", "output": {"type": "object", "properties": {"intent": {}}}, "next": "z"}
DERIVE = code("1", reads_secret=["phone"])


def llm(prompt="", **more):
    return {"type": "llm", "prompt": prompt} | more


def branch(when, then, otherwise, **more):
    return {"type": "branch", "cases": [{"when": when, "next": then}], "else": otherwise} | more


def problems(nodes):
    given = SECRET_INPUT | {"properties": SECRET_INPUT["properties"] | {"pin": {"secret": True}}}
    return FlowChecks(parse({"model": "default", "input": given} | flow(**nodes), AgentSpec)).problems()


@pytest.mark.parametrize(
    ("nodes", "place", "cause"),
    [
        ({"a": look_up(next="gone")}, "a.next", "no node named `gone`"),
        ({"a": end(), "z": end()}, "z", "Nothing leads"),
        ({"a": end(x="{{ nobody }}")}, "a.output", "`nobody` is unknown"),
        ({"a": end(x="{{ 1 + }}")}, "a.output", "Syntax error"),
        ({"a": branch("true", "b", "z"), "b": look_up(next="z"), "z": end(x="{{ b }}")}, "z.output", "every path"),
        ({"a": look_up(on_error="z"), "z": end(x="{{ a }}")}, "z.output", "every path"),
        ({"a": look_up(next="a")}, "a", "no bound"),
        ({"a": look_up(next="a", max_visits=2, on_error="a")}, "a", "no bound"),
        ({"a": look_up(next="a", max_visits=2, on_error="skip")}, "a", "no bound"),
        ({"a": look_up(on_error="skip")}, "a.next", "can be skipped"),
        ({"a": branch("true", "z", "z") | {"when": "false"}, "z": end()}, "a.next", "can be skipped"),
        ({"a": group(b=look_up(needs=["c"]), c=look_up(needs=["b"]))}, "a.nodes.b.needs", "need each other"),
        ({"a": group(b=look_up(needs=["x"]))}, "a.nodes.b.needs", "beside this one"),
        ({"a": group(b=look_up(), c=look_up("{{ b.id }}"))}, "a.nodes.c.arguments", "every path"),
        ({"a": group(b=look_up(next="a"))}, "a.nodes.b.next", "in place of edges"),
        ({"a": group(a=look_up())}, "a.nodes.a", "already in use"),
        ({"a": code("def")}, "a.code", "syntax"),
        ({"a": llm(reads_secret=["phone"])}, "a.reads_secret", "Only tool"),
        ({"a": look_up(reads_secret=["message"])}, "a.reads_secret", "not a secret field"),
        ({"a": look_up("{{ secret.phone }}")}, "a.arguments", "`reads_secret`"),
        ({"a": look_up("{{ secret.pin }}", reads_secret=["phone"])}, "a.arguments", "`secret.pin`"),
        ({"a": look_up("{{ secret['pin'] }}", reads_secret=["phone"])}, "a.arguments", "`secret.pin`"),
        ({"a": llm("{{ input.phone }}")}, "a.prompt", "is secret"),
        ({"a": DERIVE | {"next": "z"}, "z": llm("{{ a }}")}, "z.prompt", "derives from secret"),
        (
            {"a": {"type": "for_each", "items": [1], "nodes": {"b": DERIVE}, "next": "z"}, "z": llm("{{ a }}")},
            "z.prompt",
            "derives from secret",
        ),
        ({"a": CLASSIFY, "z": end(x="{{ a.intnet }}")}, "z.output", "no field `intnet`"),
        ({"a": CLASSIFY, "z": branch("a.kind == 1", "y", "y"), "y": end()}, "z.cases[0].when", "It has: intent"),
        ({"a": llm("Use sk-proj-" + "a1B2c3D4" * 6)}, "a.prompt", "credential"),
        ({"a": llm("Write to jane.doe@example.com.")}, "a.prompt", "personal data"),
        ({"a": llm("{# public: 4111 1111 1111 1111 #}")}, "a.prompt", "personal data"),
    ],
)
def test_a_fault_is_reported_once_at_its_node(nodes, place, cause):
    [problem] = problems(nodes)
    assert (problem.field, cause in problem.message) == (f"flow.nodes.{place}", True)


@pytest.mark.parametrize(
    "nodes",
    [
        {"a": llm("Write to support@example.com.")},
        {"a": llm("{# public: +1 212 555 0134, anna@example.com #}Call +1 212-555-0134 or write to anna@example.com.")},
        {"a": CLASSIFY, "z": end(x="a.b {{ a.intent ~ 'a.c' }} {{ a.get('d') }} {# {{ a.e }} #}")},
        {"a": CLASSIFY, "z": end(x="{{ a.own }}") | {"with": {"a": {"own": 1}}}},
        {"a": CLASSIFY, "z": end(x="{% for a in [1] %}{{ a.own }}{% endfor %}")},
        {"a": look_up(next="a", max_visits=2, on_error="z"), "z": end()},
    ],
)
def test_what_only_resembles_a_fault_passes(nodes):
    assert problems(nodes) == []


def calling(name, **more):
    return flow(ask={"type": "agent", "agent": name} | more)


@pytest.fixture
def check(shop):
    output = {"type": "object", "properties": {"total": {}}, "additionalProperties": False}
    shop.owner.apply(model_document("http://127.0.0.1:9/v1"), lookup_document(output=output), refund_document())

    def check(obstacles=lambda version: (), **changes):
        [applied] = shop.owner.apply(agent_document(**changes)).values()
        with shop.scope():
            version = AgentVersion.objects.get(pk=applied["version_id"])
            found = reference_problems(version, obstacles)
            return {each.field.removeprefix("flow.nodes."): each.message for each in found}

    return check


def test_arguments_and_results_are_held_against_the_tools_schemas(check):
    assert check(**flow(a=look_up(next="b"), b=refund("{{ a.total }}"))) == {}
    wrong = flow(a=look_up(next="b", arguments={}), b=refund(900, next="c"), c=refund("{{ a.sum }}"))
    assert set(check(**wrong)) == {"a.arguments.order_id", "b.arguments.amount", "c.arguments"}


def test_agents_may_not_call_in_a_circle_or_too_deep(check):
    check(name="a0")
    for depth in range(1, 6):
        assert check(name=f"a{depth}", **calling(f"a{depth - 1}")) == {}
    assert "5 levels" in check(name="a6", **calling("a5"))["ask.agent"]
    assert "a0 → a2 → a1 → a0" in check(name="a0", **calling("a2"))["ask.agent"]


def test_a_called_agent_must_fit_its_caller(check):
    check(name="helper", budget={"run_usd": 2})
    assert "`budget.run_usd`" in check(**calling("helper"))["ask.agent"]
    rich = {"budget": {"run_usd": 2}, "input": SECRET_INPUT}
    assert check(**calling("helper"), **rich) == {}
    assert check(lambda version: [Problem("tools", "No.")], **calling("helper"), **rich) == {
        "ask.agent": "helper@1: No."
    }
    assert list(check(**calling("helper", **{"with": {"message": 1}}), **rich)) == ["ask.with.message"]
    leak = {"with": {"message": "{{ secret.phone }}"}, "reads_secret": ["phone"]}
    assert "not a secret field" in check(**calling("helper", **leak), **rich)["ask.with.message"]
