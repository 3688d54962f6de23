"""Seeded rollouts under the real rule, checked after every run. Run this module for the full table."""

import random
from datetime import UTC, datetime
from itertools import product

from evals.gates.spec import GateSpec, Stage
from evals.releases import rule

NOW = datetime(2027, 1, 1, tzinfo=UTC)
DEFAULT = GateSpec(agent="support")
GATES = {
    "default": DEFAULT.rollout,
    "governance.yaml": [
        Stage(shadow=True, min_runs=50, max_hours=24),
        Stage(percent=1, min_runs=20, max_hours=24),
        Stage(percent=25, min_runs=200, max_hours=48),
    ],
}
HISTORY = {"little": 0, "much": 5000}  # runs of the live version before the release
RATES = {"handovers": 0.05, "tool_errors": 0.08, "safety_blocks": 0.02, "cache_hits": 0.3}
RATED, UNHELPFUL = 0.2, 0.15


class Stream:
    """One version's runs. Only those that a look can see are drawn."""

    def __init__(self, draw, success, runs=0):
        self.draw, self.rates, self.runs, self.drawn = draw, RATES | {"success": success}, runs, 0
        self.columns = {name: [] for name in rule.Sample._fields}

    def sample(self):
        new, draw = range(min(int(self.runs) - self.drawn, rule.WINDOW)), self.draw
        self.drawn = int(self.runs)
        for name, rate in self.rates.items():
            self.columns[name] += [draw() < rate for _ in new]
        self.columns["feedback"] += [draw() < UNHELPFUL if draw() < RATED else None for _ in new]
        # Pareto tails, as latency and cost have.
        self.columns["seconds"] += [2 / (1 - draw()) ** 0.5 for _ in new]
        self.columns["usd"] += [0.01 / (1 - draw()) ** 0.7 for _ in new]
        latest = {name: column[-rule.WINDOW :] for name, column in self.columns.items()}
        return rule.Sample(**latest | {"feedback": [each for each in latest["feedback"] if each is not None]})


def rollout(seed, stages, history, success):
    """The number of real runs after which the candidate was rolled back, or None if its watch ended.

    Its shadow runs look as good as the live version's, which is the hard case: the fault shows only on real traffic.
    """
    draw = random.Random(seed).random
    live, shadow, real = Stream(draw, 0.95, history), Stream(draw, 0.95), Stream(draw, success)
    progress, stage_runs = rule.Progress(0, NOW), 0
    while True:
        stage = stages[progress.stage] if progress.stage < len(stages) else Stage(percent=100)
        ours = shadow if stage.shadow else real
        live.runs += 1 if stage.shadow else 100 / stage.percent - 1
        ours.runs += 1
        stage_runs += 1
        traffic = rule.Traffic(ours.runs, stage_runs, lambda ours=ours: (ours.sample(), live.sample()))
        verb, progress, _cause = rule.decide(stages, DEFAULT.thresholds, progress, traffic, NOW)
        if verb in ("roll_back", "finish"):
            return real.runs if verb == "roll_back" else None
        if verb == "advance":
            stage_runs = 0


def caught(gate, history, seeds):
    ends = (rollout(f"worse {seed}", GATES[gate], HISTORY[history], 0.75) for seed in seeds)
    return sum(end is not None and end <= 100 for end in ends)


def wronged(gate, history, seeds):
    return sum(rollout(f"equal {seed}", GATES[gate], HISTORY[history], 0.95) is not None for seed in seeds)


if __name__ == "__main__":
    for setting in product(GATES, HISTORY):
        print(*setting, "worse:", caught(*setting, range(1000)), "equal:", wronged(*setting, range(1000)), flush=True)
