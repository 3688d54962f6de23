from itertools import product
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evals.gates.spec import Stage, Threshold
from evals.releases import rule
from tests.evals.releases.simulation import GATES, HISTORY, NOW, caught, wronged

STAGES = [Stage(percent=10, min_runs=40)]


def sample(runs, **changes):
    yes, no = [True] * runs, [False] * runs
    return rule.Sample(yes, no, no, no, yes, no, [2.0] * runs, [0.01] * runs)._replace(**changes)


def decide(ours, live, thresholds=None, progress=None):
    traffic = rule.Traffic(len(ours.success), len(ours.success), lambda: (ours, live))
    return rule.decide(STAGES, thresholds or {}, progress or rule.Progress(0, NOW), traffic, NOW)


def test_of_a_thousand_rollouts_the_worse_are_caught_and_the_equal_are_spared():
    settings = list(product(GATES, HISTORY))
    assert min(caught(*setting, range(250)) for setting in settings) >= 0.95 * 250
    assert max(wronged(*setting, range(250)) for setting in settings) <= 0.05 * 250


def test_the_allowances_add_up_to_at_most_five_percent():
    assert sum(rule.LOOKS.values()) <= 1
    assert sum(rule.ALLOWANCE.values()) + sum(rule.SHADOW_ALLOWANCE.values()) <= 0.05 + 1e-12


@given(st.lists(st.booleans(), min_size=1, max_size=80), st.lists(st.booleans(), min_size=1, max_size=80))
def test_fisher_is_the_exact_tail(ours, live):
    bad, total = sum(ours), sum(ours) + sum(live)
    ways = sum(comb(len(ours), count) * comb(len(live), total - count) for count in range(bad, total + 1))
    exact = ways / comb(len(ours) + len(live), total) if bad * len(live) > sum(live) * len(ours) else 1
    assert rule.fisher(bad, len(ours), sum(live), len(live)) == pytest.approx(exact)


@pytest.mark.parametrize(
    ("metric", "column", "value"),
    [
        ("success", "success", False),
        ("handovers", "handovers", True),
        ("tool_errors", "tool_errors", True),
        ("safety_blocks", "safety_blocks", True),
        ("cache_hits", "cache_hits", False),
        ("feedback", "feedback", True),
        ("p95", "seconds", 9.0),
        ("cost", "usd", 0.05),
    ],
)
def test_each_metric_alone_rolls_back(metric, column, value):
    decision = decide(sample(40, **{column: [value] * 40}), sample(400))
    assert (decision.verb, decision.cause.metric) == ("roll_back", metric)


def test_a_stage_ends_only_with_a_baseline_and_no_doubt_and_a_gate_may_allow_a_higher_cost():
    assert decide(sample(40), sample(400)).verb == "advance"
    assert decide(sample(39), sample(400)).verb == decide(sample(40), sample(5)).verb == "wait"
    failing = sample(41, success=[False] * 41)
    assert decide(failing, sample(400), progress=rule.Progress(0, NOW, looked=40)).verb == "wait"
    allowed = {"cost_per_run_usd": Threshold(max_increase=0.05)}
    assert decide(sample(40, usd=[0.05] * 40), sample(400), allowed).verb == "advance"
