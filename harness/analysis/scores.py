"""Test scores: per task, against the baseline, and across tasks."""

import math
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis import ranks
from harness.analysis.arms import Controls, Pairing, pairings
from harness.analysis.stats import ALPHA, fisher, holm, seeds_needed, spread, welch

Merits = dict[str, dict[str, np.ndarray]]  # by task, then by arm

OUTCOMES = {"wins": "win", "ties": "tie", "losses": "loss", "untested": "untested"}


def sign(runs: pd.DataFrame) -> pd.Series:
    """What makes more better."""
    return 1 - 2 * runs.lower_is_better.astype(int)


def task_scores(runs: pd.DataFrame) -> pd.DataFrame:
    """Means leave out null runs, so `n_valid` belongs beside them."""
    rows = []
    for (task, arm), group in runs.sort_values("task", kind="stable").groupby(["task", "arm"], sort=False):
        scores = spread(group.score)
        row = {"task": task, "arm": arm, "metric": group.metric.iloc[0]}
        row |= {"lower_is_better": group.lower_is_better.iloc[0], "runs": len(group)}
        row |= {"n_valid": group.valid.sum(), "mean": scores.mean, "std": scores.std, "sem": scores.sem}
        rows.append(row | {"scaled_score": group.scaled_score.mean()})
    return pd.DataFrame(rows)


def task_tests(runs: pd.DataFrame, controls: Controls) -> pd.DataFrame:
    """Welch's tests on the valid runs' scores, with Holm's correction over each comparison's tasks."""
    rows = []
    merits = runs[["arm", "task"]].assign(merit=sign(runs) * runs.score)
    for pairing in pairings(merits, controls):
        for task, (ours, theirs) in pairing.by_task("merit").items():
            counts = {"n": ours.count(), "baseline_n": theirs.count()}
            rows.append({"task": task, **pairing.names, **counts, **welch(ours, theirs)._asdict()})
    if not rows:
        return pd.DataFrame()
    tests = pd.DataFrame(rows).rename(columns={"difference": "gain", "difference_sem": "gain_sem"})
    tests["p_holm"] = tests.groupby("arm").p_value.transform(holm)
    cases = [tests.p_holm.isna(), tests.p_holm >= ALPHA, tests.gain > 0]
    tests["outcome"] = np.select(cases, ["untested", "tie", "win"], "loss")
    return tests.assign(seeds_needed=tests.hedges_g.map(seeds_needed).astype(float))


def merits_by_cell(runs: pd.DataFrame) -> Merits:
    """Signed scores, with null runs last. A cell that has a valid run without a score cannot be ranked."""
    has_scores = runs.score.notna().groupby(runs.task).transform("any")  # or else it may have ranks
    merits = (sign(runs) * runs.score).where(has_scores, runs.exceeds_pct).where(runs.valid, -math.inf)
    cells: Merits = {}
    for (task, arm), cell in merits.groupby([runs.task, runs.arm]):
        if cell.notna().all():
            cells.setdefault(task, {})[arm] = cell.to_numpy()
    return cells


def _strata(merits: Merits, arms: list[str]) -> list[ranks.Stratum]:
    """The tasks on which all of these arms can be ranked."""
    strata: list[ranks.Stratum] = []
    for of_arm in merits.values():
        if of_arm.keys() >= set(arms):
            strata.append([of_arm[arm] for arm in arms])
    return strata


def comparisons(runs: pd.DataFrame, controls: Controls, tests: pd.DataFrame) -> pd.DataFrame:
    """Each arm against its control across tasks, with Holm's correction over the arms."""
    merits, rows = merits_by_cell(runs), []
    for pairing in pairings(runs[["arm", "task", "valid"]], controls):
        found = tests.outcome[tests.arm == pairing.arm]
        tally = {column: (found == outcome).sum() for column, outcome in OUTCOMES.items()}
        across = _improvement(_strata(merits, [pairing.arm, pairing.baseline]))
        rows.append({**pairing.names, "tasks": len(found), **tally, **across, **_validity(pairing)})
    if not rows:
        return pd.DataFrame()
    table = pd.DataFrame(rows)
    table = table.assign(p_holm=holm(table.p_value), fisher_p_holm=holm(table.fisher_p))
    is_clear = table.p_holm < ALPHA
    cases = {
        "better": is_clear & (table.p_improvement_low > 0.5),
        "worse": is_clear & (table.p_improvement_high < 0.5),
        "untested": table.p_holm.isna(),
    }
    return table.assign(verdict=np.select(list(cases.values()), list(cases), "unclear"))


def _improvement(strata: list[ranks.Stratum]) -> dict[str, float]:
    found = ranks.improvement(strata, np.random.default_rng(0)) if strata else ranks.Improvement(math.nan)
    return {"ranked_tasks": len(strata), **found._asdict()}


def _validity(pairing: Pairing) -> dict[str, Any]:
    ours, theirs = pairing.ours.valid, pairing.theirs.valid
    return {
        "valid": ours.sum(),
        "runs": len(ours),
        "baseline_valid": theirs.sum(),
        "baseline_runs": len(theirs),
        "fisher_p": fisher(pairing.by_task("valid").values()),
    }


def interquartile_means(runs: pd.DataFrame) -> pd.DataFrame:
    arms = list(runs.arm.unique())
    strata = _strata(merits_by_cell(runs), arms)
    if len(arms) < 2 or not strata:
        return pd.DataFrame()
    intervals = ranks.interquartile_means(strata, np.random.default_rng(0))
    table = pd.DataFrame(np.array(intervals), columns=["iqm", "iqm_low", "iqm_high"])
    return table.assign(arm=arms, tasks=len(strata))
