"""Rank statistics across tasks, with intervals from a bootstrap stratified by task.

A stratum is one task: for each arm, the merits of its runs. More merit is better, and a null run's is −inf.
Tasks weigh the same and are held fixed, so the intervals speak of new seeds on these tasks.
"""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from harness.analysis.stats import ALPHA, detectable_z

Stratum = Sequence[np.ndarray]
Statistic = Callable[[Sequence[Stratum]], np.ndarray]

RESAMPLES = 1_000
PERMUTATIONS = 10_000
BATCH = 250


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class Improvement(NamedTuple):
    p_improvement: float
    p_improvement_low: float = math.nan
    p_improvement_high: float = math.nan
    p_value: float = math.nan
    seeds_needed: float = math.nan


def improvement(strata: Sequence[Stratum], rng: np.random.Generator) -> Improvement:
    """The chance that a run of the first arm beats one of the second on the same task; ties count half."""
    ranked = _ranked(strata)
    estimate = float(_wins(ranked))
    shuffled = _simulate(_wins, _shuffle, ranked, PERMUTATIONS, rng)
    if not _degrees(strata) or np.ptp(shuffled) < 1e-12:
        return Improvement(estimate)
    resampled = _simulate(lambda drawn: _wins(_ranked(drawn)), _resample, strata, RESAMPLES, rng)
    effect = abs(estimate - 0.5)
    p_value = (1 + np.sum(np.abs(shuffled - 0.5) >= effect - 1e-12)) / (1 + PERMUTATIONS)
    seeds = stats.hmean(_sizes(strata))
    needed = math.nan
    if effect > 1e-12:
        needed = math.ceil(seeds * (detectable_z() * shuffled.std() / effect) ** 2)
    return Improvement(*_interval(estimate, resampled, shuffled, _degrees(strata)), p_value, needed)


def interquartile_means(strata: Sequence[Stratum], rng: np.random.Generator) -> list[Interval]:
    """For each arm, the mean of the middle half of its runs' percentiles among all runs of their task."""
    ranked = _ranked(strata)
    shuffled = _simulate(_middle_means, _shuffle, ranked, RESAMPLES, rng)
    resampled = _simulate(lambda drawn: _middle_means(_ranked(drawn)), _resample, strata, RESAMPLES, rng)
    return [
        _interval(estimate, resampled[:, arm], shuffled[:, arm], _degrees(strata))
        for arm, estimate in enumerate(_middle_means(ranked))
    ]


def _interval(estimate: float, resampled: np.ndarray, shuffled: np.ndarray, df: int) -> Interval:
    """Wilson's interval for a share with the bootstrap's variance, or the variance under no effect if larger.

    A few runs that happen not to overlap leave the bootstrap no variance at all; the floor covers that.
    """
    room = estimate * (1 - estimate)
    variance = max(resampled.var() / room if room > 1e-12 else 0, shuffled.var() * 4)
    if not df or variance < 1e-20:
        return Interval(estimate, math.nan, math.nan)
    low, high = proportion_confint(np.clip(estimate, 0, 1) / variance, 1 / variance, ALPHA, "wilson")
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _degrees(strata: Sequence[Stratum]) -> int:
    return int(np.sum(_sizes(strata) - 1))


def _sizes(strata: Sequence[Stratum]) -> np.ndarray:
    return np.array(list(map(len, chain.from_iterable(strata))))


def _simulate(
    statistic: Statistic,
    draw: Callable[[Stratum, np.random.Generator], Stratum],
    strata: Sequence[Stratum],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    batches = []
    for _ in range(count // BATCH):
        drawn = [draw(stratum, rng) for stratum in strata]
        batches.append(statistic(drawn))
    return np.concatenate(batches)


def _resample(stratum: Stratum, rng: np.random.Generator) -> Stratum:
    """Drawing n − 1 of n runs, rather than n, removes the bootstrap's downward bias in variance."""
    return [merits[rng.integers(len(merits), size=(BATCH, max(len(merits) - 1, 1)))] for merits in stratum]


def _shuffle(stratum: Stratum, rng: np.random.Generator) -> Stratum:
    return _split(rng.permuted(np.tile(np.concatenate(stratum), (BATCH, 1)), axis=1), stratum)


def _ranked(strata: Sequence[Stratum]) -> list[Stratum]:
    """Each run's percentile in its task: the share of runs that it beats, with ties and itself as half."""
    pools = (np.concatenate(stratum, axis=-1) for stratum in strata)
    percentiles = ((stats.rankdata(pool, axis=-1) - 0.5) / pool.shape[-1] for pool in pools)
    return list(map(_split, percentiles, strata))


def _split(pool: np.ndarray, like: Stratum) -> Stratum:
    return np.split(pool, np.cumsum([merits.shape[-1] for merits in like[:-1]]), axis=-1)


def _wins(ranked: Sequence[Stratum]) -> np.ndarray:
    return np.mean([0.5 + arm.mean(axis=-1) - control.mean(axis=-1) for arm, control in ranked], axis=0)


def _middle_means(ranked: Sequence[Stratum]) -> np.ndarray:
    return np.stack([_middle_mean(tasks) for tasks in zip(*ranked, strict=True)], axis=-1)


def _middle_mean(tasks: Sequence[np.ndarray]) -> np.ndarray:
    values = np.concatenate(tasks, axis=-1)
    weights = np.concatenate([np.full(task.shape[-1], 1 / task.shape[-1]) for task in tasks]) / len(tasks)
    order = np.argsort(values, axis=-1)
    inside = np.diff(weights[order].cumsum(axis=-1).clip(0.25, 0.75), axis=-1, prepend=0.25)
    return 2 * (np.take_along_axis(values, order, axis=-1) * inside).sum(axis=-1)
