from itertools import permutations, product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evals.datasets.spec import Expect, ExpectedCall
from evals.evaluations import junit, metrics, statistics, trajectory
from evals.evaluations.scorers import Observed, Unscorable, score
from evals.evaluations.trajectory import Call
from evals.gates.spec import Threshold
from reins.core.specs import parse
from tests.evals.evaluations import bfcl


def missed(expect, message="", **seen):
    observed = Observed(**{"output": {"message": message}} | seen)
    return [each.scorer for each in score(parse(expect, Expect), observed).misses]


@pytest.mark.parametrize(
    ("scorer", "expect", "good", "bad"),
    [
        ("exact", {"equals": "Yes"}, {"message": " Yes\n"}, {"message": "Yes!"}),
        ("exact", {"equals": {"n": 1}}, {"output": {"n": 1.0}}, {"output": {"n": True}}),
        ("contains", {"contains": ["straße"]}, {"message": "STRASSE 1"}, {"message": "road"}),
        ("contains", {"not_contains": ["secret"]}, {"message": "no"}, {"message": "Secret"}),
        ("pattern", {"pattern": "^(a+)+$"}, {"message": "aaa"}, {"message": "a" * 10_000 + "b"}),
        ("schema", {"schema": {"required": ["n"]}}, {"message": '{"n": 1}'}, {"output": {"m": 1}}),
        ("schema", {"schema": {"required": ["n"]}}, {"output": {"n": 1}}, {"message": "plain words"}),
        ("citation", {"citations": ["a.md"]}, {"citations": ["b.md", "a.md"]}, {"citations": ["b.md"]}),
        ("citation", {"citations": []}, {}, {"invented_citations": 1}),
        ("no_answer", {"no_answer": True}, {"no_answer": True}, {}),
        ("status", {"status": ["WAITING_USER"]}, {"status": "FAILED", "would_wait": True}, {"status": "FAILED"}),
        ("cost", {"max_cost_usd": 0.1}, {"cost_usd": 0.1}, {"cost_usd": None}),
        ("trajectory", {"tools": ["a"]}, {"calls": [Call("a", valid=False), Call("a")]}, {"calls": [Call("a")] * 2}),
        ("forbidden", {"forbidden_tools": ["a"]}, {"calls": [Call("b")]}, {"calls": [Call("a", valid=False)]}),
        (
            "repeated",
            {"not_repeated": ["a"]},
            {"calls": [Call("a")]},
            {"calls": [Call("a")], "earlier_calls": [Call("a")]},
        ),
        ("code", {"code": "len(answer) < 3"}, {"message": "ok"}, {"message": "too long"}),
    ],
)
def test_each_scorer_tells_right_from_wrong(scorer, expect, good, bad):
    assert (missed(expect, **good), missed(expect, **bad)) == ([], [scorer])


@pytest.mark.parametrize(
    "expect", [{"pattern": "(?=a)"}, {"code": "int(answer)"}, {"code": "'yes'"}, {"code": "{answer: 1}"}]
)
def test_a_broken_scorer_is_an_error_that_quotes_nothing_of_the_run(expect):
    with pytest.raises(Unscorable) as raised:
        missed(expect, "private")
    assert "private" not in str(raised.value)


arguments = st.dictionaries(st.sampled_from("xy"), st.integers(0, 1))


@given(st.lists(st.tuples(arguments, arguments), max_size=4))
def test_unordered_calls_match_whenever_some_order_does(rows):
    wanted, calls = [ExpectedCall("t", row[0]) for row in rows], [Call("t", row[1]) for row in rows]
    some_order = any(not trajectory.unmet(wanted, order, ordered=True) for order in permutations(calls))
    assert (not trajectory.unmet(wanted, calls, ordered=False)) == some_order


def spelled_out(accepted):
    """The answer files' own reading, apart from the one that makes expectations."""
    if isinstance(accepted, dict):
        fields = [
            [(name, form) for each in options for form in spelled_out(each)] for name, options in accepted.items()
        ]
        return [{name: form for name, form in row if form != ""} for row in product(*fields)]
    return [list(row) for row in product(*map(spelled_out, accepted))] if isinstance(accepted, list) else [accepted]


@pytest.mark.skipif(not bfcl.DATA.exists(), reason="the bfcl data is not beside this checkout")
def test_the_tool_scorers_agree_with_the_bfcl_answer_files():
    accepted = mutated = 0
    for truth in bfcl.answers().values():
        expect = {"tools": bfcl.expected_calls(truth)}
        ((name, options),) = truth[0].items()
        name = bfcl.tool_name(name)
        for sent in spelled_out(options):
            assert missed(expect, calls=[Call(name, sent)]) == []
            accepted += 1
        wrong = [[], [Call(f"{name}x", sent)], [Call(name, sent)] * 2]
        wrong += [[Call(name, sent | {key: "something else"})] for key in options]
        needed = [key for key in options if "" not in options[key] and None not in options[key]]
        wrong += [[Call(name, {other: sent[other] for other in sent if other != key})] for key in needed]
        assert all(missed(expect, calls=calls) for calls in wrong)
        mutated += len(wrong)
    for row in bfcl.lines("irrelevance.jsonl"):
        assert missed({"tools": []}, calls=[Call(row["function"][0]["name"])]) == ["trajectory"]
    assert missed({"tools": []}) == []
    print(f"{len(bfcl.answers())} cases, {accepted} accepted answers, {mutated} mutations")
    assert accepted >= 200


def test_intervals_match_worked_values():
    found = statistics.wilson(81, 263)
    assert (round(found.low, 4), round(found.high, 4)) == (0.2553, 0.3662)
    assert statistics.p95(statistics.np.arange(1, 21)) == 19
    unchanged = statistics.paired_shares([(1, 1)] * 10)
    assert unchanged.low < unchanged.value == 0 < unchanged.high
    shifted = statistics.paired_amounts([(n + 1, n) for n in range(0, 1000, 50)], statistics.mean)
    assert (shifted.low, shifted.high) == (1, 1)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=60))
def test_intervals_hold_their_estimates(pairs):
    change, share = statistics.paired_shares(pairs), statistics.wilson(sum(ours for ours, _ in pairs), len(pairs))
    assert -1 <= change.low <= change.value <= change.high <= 1
    assert 0 <= share.low <= share.value <= share.high <= 1


def outcomes(metric, threshold, ours, theirs=None):
    found = metrics.findings({metric: threshold}, dict(enumerate(ours)), theirs and dict(enumerate(theirs)))
    return [check.outcome for each in found for check in each.checks]


def test_thresholds_hold_at_their_limit_and_never_without_a_measure():
    def wins(count):
        return [{"task_success": float(n < count)} for n in range(100)]

    rule = Threshold(min=0.9, max_drop=0.02)
    assert outcomes("task_success", rule, wins(90), wins(92)) == ["held", "held"]
    assert outcomes("task_success", rule, wins(89), wins(92)) == ["missed", "missed"]
    assert outcomes("task_success", rule, wins(90)) == ["held", "skipped"]
    assert outcomes("task_success", rule, wins(0), wins(0)) == ["missed", "held"]
    assert outcomes("citation_accuracy", rule, wins(90), wins(90)) == ["unmeasured", "unmeasured"]
    assert outcomes("code.n", Threshold(min=0), [{"code.n": 1}, {"code_failed": 1}]) == ["unmeasured"]


@given(st.text(st.characters()))
def test_junit_is_well_formed_whatever_a_case_says(text):
    evaluation = {"version": "a@1", "status": "failed", "reasons": [text], "findings": []}
    result = {"outcome": "error", "error": text, "faults": [], "measures": {}}
    root = ElementTree.fromstring(junit.report(evaluation, [{"dataset": "d", "name": text, "result": result}]))
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("2", "1", "1")
