"""A rank test within tasks that may be looked at after every seed. docs/report.md gives the method.

Merits are arrays of seeds × tasks. More is better, and a null run's is −inf.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from harness.analysis.contrasts import chance
from harness.analysis.stats import holm
from harness.record.rule import Boundary, Comparison, Rule

PATHS = 200_000  # simulated studies with no effect
Ending = Literal["better", "worse", "hopeless", "no difference found", "open"]


class Looks(NamedTuple):
    """One value for each number of seeds so far."""

    p_improvement: np.ndarray
    error: np.ndarray  # its standard deviation if the arms are alike

    @property
    def z(self) -> np.ndarray:
        gain = self.p_improvement - 0.5
        return np.divide(gain, self.error, out=np.zeros_like(gain), where=self.error > 0)


@dataclass(frozen=True)
class Verdict:
    ending: Ending
    seeds: int  # at the look that the figures are from
    p_improvement: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan  # corrected for the looks and for the other arms


def standings(rule: Rule, results: Path) -> list[Verdict]:
    """Where each comparison of a study stands, on the seeds whose runs have all finished."""
    return verdicts([_looks_so_far(each, results) for each in rule.comparisons], rule.boundary)


def _looks_so_far(comparison: Comparison, results: Path) -> Looks:
    arm, control = comparison.merits(results)
    return looks(np.array(arm), np.array(control))


def looks(arm: np.ndarray, control: np.ndarray) -> Looks:
    estimates, errors = [], []
    for seeds in range(1, len(arm) + 1):
        found = chance(list(zip(arm[:seeds].T, control[:seeds].T, strict=True)))
        estimates.append(found.estimate)
        errors.append(np.sqrt(found.if_alike))
    return Looks(np.array(estimates), np.array(errors))


def verdicts(comparisons: Sequence[Looks], boundary: Boundary) -> list[Verdict]:
    """More seeds, of this arm or another, never undo a decision."""
    peaks = [_peak(each.z, boundary) for each in comparisons]
    p_values = holm([_p_value(peak, boundary) for peak in peaks])
    return [_verdict(each, p, boundary) for each, p in zip(comparisons, p_values, strict=True)]


def _verdict(comparison: Looks, p_value: float, boundary: Boundary) -> Verdict:
    z = comparison.z
    if not len(z):
        return Verdict("open", 0)
    counted = _counted(z, boundary)
    look = counted.sum() - 1
    ending: Ending = "open"
    if p_value <= boundary.alpha:
        look = _evidence(z, boundary).argmax()
        ending = "better" if z[look] > 0 else "worse"
    elif look + 1 == boundary.seeds:
        ending = "no difference found"
    elif _hopeless(z, boundary)[look]:
        ending = "hopeless"
    critical = _null_peaks(boundary)[int((1 - boundary.alpha) * PATHS)]
    error = comparison.error[look] or np.nan  # Runs that are all tied give no interval.
    margin = critical * _widths(boundary)[look] * error
    estimate = comparison.p_improvement[look]
    return Verdict(
        ending, int(look) + 1, estimate, max(estimate - margin, 0), min(estimate + margin, 1), p_value
    )


def _information(boundary: Boundary) -> np.ndarray:
    """Each look's share of the last one's: the inverse of the rank statistic's variance."""
    seeds = np.arange(1, boundary.seeds + 1)
    information = seeds**2 / (2 * seeds + 1)
    return information / information[-1]


def _widths(boundary: Boundary) -> np.ndarray:
    """Wang and Tsiatis's boundary: how much more z must be at each look than at the last."""
    widths = _information(boundary) ** (boundary.shape - 0.5)
    widths[0] = np.inf  # One seed decides nothing, so no alpha is spent on it.
    return widths


def _hopeless(z: np.ndarray, boundary: Boundary) -> np.ndarray:
    """Whether, on the data so far and a flat prior, the last look would hardly ever be significant."""
    share = _information(boundary)[: z.shape[-1]]
    reach = stats.norm.isf(boundary.futility) * np.sqrt(1 - share)
    is_interim = (share > share[:1]) & (share < 1)  # One seed decides nothing.
    return (np.abs(z) + reach < stats.norm.isf(boundary.alpha / 2) * np.sqrt(share)) & is_interim


def _counted(z: np.ndarray, boundary: Boundary) -> np.ndarray:
    """The looks up to the first hopeless one."""
    hopeless = _hopeless(z, boundary)
    return hopeless.cumsum(axis=-1) - hopeless == 0


def _evidence(z: np.ndarray, boundary: Boundary) -> np.ndarray:
    return np.abs(z) / _widths(boundary)[: z.shape[-1]] * _counted(z, boundary)


def _peak(z: np.ndarray, boundary: Boundary) -> float:
    return float(_evidence(z, boundary).max(initial=0))


def _p_value(peak: float, boundary: Boundary) -> float:
    peaks = _null_peaks(boundary)
    return (1 + len(peaks) - np.searchsorted(peaks, peak)) / (1 + len(peaks))


@cache
def _null_peaks(boundary: Boundary) -> np.ndarray:
    """The sorted peaks of random walks that have the statistic's covariance between looks."""
    rng, shares = np.random.default_rng(0), _information(boundary)
    walk, peaks = np.zeros(PATHS), np.zeros(PATHS)
    for share, step, width in zip(shares, np.diff(shares, prepend=0), _widths(boundary), strict=True):
        walk += rng.normal(0, np.sqrt(step), PATHS)
        peaks = np.maximum(peaks, np.abs(walk) / np.sqrt(share) / width)
    return np.sort(peaks)
