"""Estimates with 95% intervals."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

Z = 1.959964
RESAMPLES = 1000

Statistic = Callable[[Any], Any]


class Estimate(Struct, frozen=True):
    value: float
    cases: int
    low: float | None = None
    high: float | None = None


def wilson(hits: float, cases: int) -> Estimate:
    share = hits / cases
    centre = (hits + Z**2 / 2) / (cases + Z**2)
    reach = Z * math.sqrt(hits * (1 - share) + Z**2 / 4) / (cases + Z**2)
    return Estimate(share, cases, max(min(centre - reach, share), 0), min(max(centre + reach, share), 1))


def paired_shares(pairs: Sequence[tuple[float, float]]) -> Estimate:
    """First minus second, by Bonett and Price's adjustment, which keeps a width when no case differs."""
    better, worse = sum(ours > theirs for ours, theirs in pairs), sum(ours < theirs for ours, theirs in pairs)
    cases = len(pairs)
    up, down = (better + 1) / (cases + 2), (worse + 1) / (cases + 2)
    reach = Z * math.sqrt((up + down - (up - down) ** 2) / (cases + 2))
    return Estimate((better - worse) / cases, cases, max(up - down - reach, -1), min(up - down + reach, 1))


def mean(values: Any) -> Any:
    return values.mean(axis=0)


def p95(values: Any) -> Any:
    """By nearest rank, so it is a time that some run really took."""
    return np.quantile(values, 0.95, axis=0, method="inverted_cdf")


def _bootstrap(rows: Sequence[Any], statistic: Statistic) -> Estimate:
    data, random = np.array(rows, dtype=float), np.random.default_rng(0)
    value = float(statistic(data))
    if len(data) < 2:
        return Estimate(value, len(data))
    drawn = [statistic(data[random.integers(len(data), size=len(data))]) for _each in range(RESAMPLES)]
    low, high = np.quantile(drawn, [0.025, 0.975])
    return Estimate(value, len(data), min(float(low), value), max(float(high), value))


def amount(values: Sequence[float], statistic: Statistic) -> Estimate:
    return _bootstrap(values, statistic)


def paired_amounts(pairs: Sequence[tuple[float, float]], statistic: Statistic) -> Estimate:
    """First minus second. Cases are resampled whole, which keeps the pairing."""
    return _bootstrap(pairs, lambda data: np.subtract(*statistic(data)))
