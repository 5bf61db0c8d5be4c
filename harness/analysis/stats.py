"""Statistics of plain samples. What cannot be computed is NaN, never a made-up number."""

import math
import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
POWER = 0.8


class Spread(NamedTuple):
    n: int
    mean: float
    std: float
    sem: float


class Welch(NamedTuple):
    difference: float
    difference_sem: float
    ci_low: float = math.nan
    ci_high: float = math.nan
    hedges_g: float = math.nan
    scaled_low: float = math.nan  # the same interval in the unit of g
    scaled_high: float = math.nan
    p_value: float = math.nan


def _known(sample: ArrayLike) -> np.ndarray:
    values = np.asarray(sample, dtype=float)
    return values[~np.isnan(values)]


def spread(sample: ArrayLike) -> Spread:
    """Mean, sample standard deviation and standard error of the values that are not missing."""
    values = _known(sample)
    if len(values) < 2:
        return Spread(len(values), values[0] if len(values) else math.nan, math.nan, math.nan)
    if np.ptp(values) <= 1e-13 * np.abs(values).max():  # rounding is not variance
        return Spread(len(values), values[0], 0.0, 0.0)
    std = values.std(ddof=1)
    return Spread(len(values), values.mean(), std, std / math.sqrt(len(values)))


def welch(sample: ArrayLike, control: ArrayLike) -> Welch:
    """Two-sided Welch's t-test of sample − control. It needs two values a side and some variance."""
    a, b = spread(sample), spread(control)
    difference, sem = a.mean - b.mean, math.hypot(a.sem, b.sem)
    if not sem > 0:
        return Welch(difference, sem)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # One side may be constant.
        test = stats.ttest_ind(_known(sample), _known(control), equal_var=False)
    low, high = test.confidence_interval(1 - ALPHA)
    small_sample = 1 - 3 / (4 * (a.n + b.n) - 9)
    unit = math.hypot(a.std, b.std) / math.sqrt(2) / small_sample
    return Welch(difference, sem, low, high, difference / unit, low / unit, high / unit, test.pvalue)


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else math.nan


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjusted p-values. A test that could not be made is not part of the family.

    statsmodels' collects garbage at each call, which takes longer than a whole table.
    """
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def fisher(strata: Iterable[tuple[ArrayLike, ArrayLike]]) -> float:
    """Two-sided p-value of Fisher's exact test on pairs of samples of successes and failures.

    Each pair keeps its own margins, so an arm gains nothing from having more runs of an easy task.
    """
    chances, observed = np.ones(1), 0  # of each total of the first samples' successes
    for sample, control in strata:
        ours, theirs = np.asarray(sample, dtype=bool), np.asarray(control, dtype=bool)
        if len(ours) and len(theirs):
            draws = stats.hypergeom(len(ours) + len(theirs), ours.sum() + theirs.sum(), len(ours))
            chances = np.convolve(chances, draws.pmf(np.arange(len(ours) + 1)))
            observed += ours.sum()
    if len(chances) == 1:
        return math.nan
    return min(chances[chances <= chances[observed] * (1 + 1e-9)].sum(), 1.0)


def seeds_needed(effect: float) -> float:
    """Runs per arm with which a two-sided t-test finds this standardised effect with 80% power."""
    if not abs(effect) > 1e-9:
        return math.nan
    least = max(2, math.ceil(2 * (detectable_z() / effect) ** 2))
    if least > 10_000:
        return least
    n = np.arange(max(least - 1, 2), least + 5)
    power = stats.nct.sf(stats.t.isf(ALPHA / 2, 2 * n - 2), 2 * n - 2, min(abs(effect), 20) * np.sqrt(n / 2))
    return int(n[np.argmax(power >= POWER)])


def detectable_z() -> float:
    """How many standard errors an effect must span to be found with 80% power."""
    return stats.norm.isf(ALPHA / 2) + stats.norm.ppf(POWER)


def pass_at(k: int, attempts: int, successes: int) -> float:
    """The chance that k of the attempts, drawn without replacement, hold a success."""
    return 1 - math.comb(attempts - successes, k) / math.comb(attempts, k)


def pooled_correlation(groups: list[tuple[np.ndarray, np.ndarray]]) -> tuple[int, float, float]:
    """n, Pearson's r and its p-value after z-scoring both variables within each group."""
    varied = [(x, y) for x, y in groups if spread(x).std > 0 and spread(y).std > 0]
    n = sum(len(x) for x, _ in varied)
    df = n - len(varied) - 1
    if df < 1:
        return n, math.nan, math.nan
    r = sum((len(x) - 1) * np.corrcoef(x, y)[0, 1] for x, y in varied) / (n - len(varied))
    return n, r, 2 * stats.beta.cdf((1 - abs(r)) / 2, df / 2, df / 2)
