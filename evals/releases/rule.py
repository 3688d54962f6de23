"""The rollout rule: one pure function, for the periodic job and the simulations alike.

Each metric is compared with the live version's by Fisher's exact test, one-sided. A test that is repeated until it
fails would fail in the end, so a release has a fixed allowance of false alarms. It is divided among the metrics, and
among looks that are taken once each, at set numbers of runs. However often `decide` is called, the chance that a
version no worse than the live one is rolled back is then at most the sum of the allowances: 5%.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from math import exp, lgamma
from typing import Literal, NamedTuple

from evals.gates.spec import Stage, Threshold

WINDOW = 1000  # the latest runs of each version that are compared
WATCH_RUNS = 1000  # after a full release, the watch ends at this many more runs, or after WATCH_TIME
WATCH_TIME = timedelta(days=30)
LEAST_BASELINE = 20
DOUBT = 0.02  # a stage does not end on a difference this unlikely; waiting spends no allowance

_MINOR = ("handovers", "tool_errors", "safety_blocks", "p95", "cost")
# Nobody rates a shadow's answers, and its cache is its own.
SHADOW_ALLOWANCE = {"success": 0.005} | dict.fromkeys(_MINOR, 0.0002)
ALLOWANCE = {"success": 0.03} | dict.fromkeys((*_MINOR, "cache_hits", "feedback"), 0.002)
# The share of an allowance that each look spends, by number of runs.
LOOKS = {3: 0.02, 6: 0.03, 10: 0.04, 15: 0.05, 20: 0.06, 30: 0.06, 40: 0.07, 55: 0.08, 70: 0.1, 90: 0.33}
LOOKS |= {round(120 * 1.3**look): 0.16 * 4 / ((look + 4) * (look + 5)) for look in range(45)}

# Differences too small to act on, however certain.
SLACK_RATE = 0.05
SLACK_FACTOR = 1.5
SLACK_SECONDS = 0.5
SLACK_USD = 0.001


class Sample(NamedTuple):
    """A value for each run, except that `feedback` has one for each rated run: whether it was found unhelpful."""

    success: Sequence[bool] = ()
    handovers: Sequence[bool] = ()
    tool_errors: Sequence[bool] = ()
    safety_blocks: Sequence[bool] = ()
    cache_hits: Sequence[bool] = ()
    feedback: Sequence[bool] = ()
    seconds: Sequence[float] = ()
    usd: Sequence[float] = ()


class Comparison(NamedTuple):
    metric: str
    candidate: float | None
    live: float | None
    chance: float  # of a difference at least this bad, if the candidate is no worse


@dataclass(frozen=True)
class Progress:
    stage: int  # -1 before the first stage, and the number of stages after the last
    since: datetime
    shadow_looked: int = 0  # the number of runs at the latest look
    looked: int = 0


class Traffic(NamedTuple):
    runs: int  # the candidate's shadow runs during a shadow stage, and otherwise its real ones
    stage_runs: int
    samples: Callable[[], tuple[Sample, Sample]]  # the candidate's and the live version's, read only when needed


class Decision(NamedTuple):
    verb: Literal["wait", "advance", "ask", "roll_back", "finish"]
    progress: Progress
    cause: Comparison | None = None


def _ways(count: int, chosen: int) -> float:
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1)


def fisher(bad: int, runs: int, live_bad: int, live_runs: int) -> float:
    """The chance that `bad` or more of all the bad runs fall to the candidate. It is 1 unless its rate is higher."""
    if bad * live_runs <= live_bad * runs:
        return 1.0
    total = bad + live_bad
    term = exp(_ways(runs, bad) + _ways(live_runs, live_bad) - _ways(runs + live_runs, total))
    chance = term
    for count in range(bad, min(runs, total)):
        term *= (runs - count) * (total - count) / ((count + 1) * (live_runs - total + count + 1))
        chance += term
    return min(chance, 1.0)


def _rate(values: Sequence[bool]) -> float | None:
    return sum(values) / len(values) if values else None


def _rise(metric: str, ours: Sequence[bool], live: Sequence[bool]) -> Comparison:
    excess = sum(ours) - int(SLACK_RATE * len(ours))
    return Comparison(metric, _rate(ours), _rate(live), fisher(excess, len(ours), sum(live), len(live)))


def _fall(metric: str, ours: Sequence[bool], live: Sequence[bool], credit: int = 1) -> Comparison:
    chance = fisher(len(ours) - credit * sum(ours), len(ours), len(live) - sum(live), len(live))
    return Comparison(metric, _rate(ours), _rate(live), chance)


def _quantile(
    metric: str, ours: Sequence[float], live: Sequence[float], share: float, slack: float, gate: Threshold | None
) -> Comparison:
    """How many of the candidate's runs pass the live version's quantile. What the gate allows is never too much."""
    own = sorted(ours)[int(share * len(ours))] if ours else None
    if not live:
        return Comparison(metric, own, None, 1.0)
    rank = int(share * len(live))
    mark = sorted(live)[rank]
    gate = gate or Threshold()
    limit = max(mark * SLACK_FACTOR, mark + max(slack, gate.max_increase or 0), gate.max or 0)
    over = sum(value > limit for value in ours)
    return Comparison(metric, own, mark, fisher(over, len(ours), len(live) - rank - 1, len(live)))


def compare(ours: Sample, live: Sample, thresholds: Mapping[str, Threshold]) -> list[Comparison]:
    return [
        _fall("success", ours.success, live.success),
        _rise("handovers", ours.handovers, live.handovers),
        _rise("tool_errors", ours.tool_errors, live.tool_errors),
        _rise("safety_blocks", ours.safety_blocks, live.safety_blocks),
        _quantile("p95", ours.seconds, live.seconds, 0.95, SLACK_SECONDS, thresholds.get("p95_latency_s")),
        _fall("cache_hits", ours.cache_hits, live.cache_hits, credit=2),  # a new version's cache starts cold
        _quantile("cost", ours.usd, live.usd, 0.5, SLACK_USD, thresholds.get("cost_per_run_usd")),
        _rise("feedback", ours.feedback, live.feedback),
    ]


@lru_cache(maxsize=4096)
def _spent(runs: int) -> float:
    return sum(share for at, share in LOOKS.items() if at <= runs)


def is_shadow(stages: Sequence[Stage], index: int) -> bool:
    return 0 <= index < len(stages) and stages[index].shadow


def may_begin(stages: Sequence[Stage], index: int, now: datetime) -> bool:
    start = stages[index].not_before if index < len(stages) else None
    return start is None or datetime.fromisoformat(start) <= now


def decide(
    stages: Sequence[Stage], thresholds: Mapping[str, Threshold], progress: Progress, traffic: Traffic, now: datetime
) -> Decision:
    """The caller keeps the progress that it is given back, so that no look is taken twice."""
    index = progress.stage
    onward = may_begin(stages, index + 1, now)
    if index < 0:
        return Decision("advance", Progress(0, now)) if onward else Decision("wait", progress)
    stage, shadow = stages[index] if index < len(stages) else None, is_shadow(stages, index)
    allowance = SHADOW_ALLOWANCE if shadow else ALLOWANCE
    share = _spent(traffic.runs) - _spent(progress.shadow_looked if shadow else progress.looked)
    full = stage is not None and traffic.stage_runs >= stage.min_runs
    doubt = None
    if share > 0 or full:
        ours, live = traffic.samples()
        found = [each for each in compare(ours, live, thresholds) if each.metric in allowance]
        if share > 0:
            progress = (
                replace(progress, shadow_looked=traffic.runs) if shadow else replace(progress, looked=traffic.runs)
            )
            if worse := next((each for each in found if each.chance <= share * allowance[each.metric]), None):
                return Decision("roll_back", progress, worse)
        doubt = next((each for each in found if each.chance <= DOUBT), None)
        if stage and full and not doubt and len(live.success) >= min(LEAST_BASELINE, stage.min_runs):
            moved = replace(progress, stage=index + 1, since=now)
            return Decision("advance", moved) if onward else Decision("wait", progress)
    if stage is None:
        done = traffic.stage_runs >= WATCH_RUNS or now - progress.since >= WATCH_TIME
        return Decision("finish" if done else "wait", progress)
    return Decision("ask" if now - progress.since >= timedelta(hours=stage.max_hours) else "wait", progress, doubt)
