"""Rates of valid submissions and medals. A null run is a failure in every one of them."""

from typing import Any

import pandas as pd

from harness.analysis.arms import Controls, pairings
from harness.analysis.stats import holm, pass_at, spread, welch

MEDALS = ["gold", "silver", "bronze"]
COUNTED = ["valid", "above_median", *MEDALS, "any_medal"]
MEASURES = [*COUNTED, "exceeds", "scaled"]
COMPLEXITIES = ["low", "medium", "high"]
TESTED = ["valid", "above_median", "gold", "any_medal", "exceeds"]
KS = (1, 2, 3, 4, 5, 8, 10, 16, 25, 50)


def outcomes(runs: pd.DataFrame) -> pd.DataFrame:
    """Each run's measures, from 0 to 1. One unknown run makes its arm's whole task unknown.

    Otherwise the null runs, whose outcome is always known, would make up the rate alone.
    """
    medals = {name: (runs.medal == name).astype(float).where(runs.medal.notna()) for name in MEDALS}
    is_scaled = runs.task.isin(runs.task[runs.scaled_score.notna() | runs.reference.notna()])
    values = pd.DataFrame(
        {
            "valid": runs.valid.astype(float),
            "above_median": runs.above_median,
            **medals,
            "any_medal": sum(medals.values()),
            "exceeds": runs.exceeds_pct / 100,
            "scaled": runs.scaled_score.mask(is_scaled & ~runs.valid, 0),  # A null run leaves the start.
        }
    )
    is_known = values.notna().groupby([runs.arm, runs.task]).transform("all")
    return runs[["arm", "task", "seed"]].join(values.where(is_known))


def per_seed(known: pd.DataFrame, measure: str) -> pd.Series:
    """The percentage across tasks for each seed that has a run of every task."""
    seeds = known.groupby("seed")[measure]
    return 100 * seeds.mean()[seeds.size() == known.task.nunique()]


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for arm, group in outcomes(runs).groupby("arm", sort=False):
        row = {"arm": arm, "tasks": group.task.nunique(), "seeds": len(per_seed(group, "valid"))}
        row |= {"runs": len(group), "medal_runs": group.gold.count(), "exceeds_runs": group.exceeds.count()}
        row["median_runs"] = group.above_median.count()
        row |= {measure: group[measure].sum(min_count=1) for measure in COUNTED}
        for measure in MEASURES:
            row |= _rate(group.dropna(subset=measure), measure)
        rows.append(row)
    return pd.DataFrame(rows).astype(dict.fromkeys(COUNTED, "Int64")) if rows else pd.DataFrame()


def _rate(known: pd.DataFrame, measure: str) -> dict[str, float]:
    return {
        f"{measure}_pct": 100 * known.groupby("task")[measure].mean().mean(),
        f"{measure}_sem": spread(per_seed(known, measure)).sem,
    }


def rate_tests(runs: pd.DataFrame, controls: Controls) -> pd.DataFrame:
    """Welch's tests on the per-seed rates, with Holm's correction over each comparison's measures."""
    values, rows = outcomes(runs), []
    for arm, control in controls.items():
        for measure in TESTED:
            for pairing in pairings(values.dropna(subset=measure), {arm: control}):
                test = _rate_test(per_seed(pairing.ours, measure), per_seed(pairing.theirs, measure))
                rows.append({**pairing.names, "measure": measure, **test})
    tests = pd.DataFrame(rows)
    return tests.assign(p_holm=tests.groupby("arm").p_value.transform(holm)) if rows else tests


def _rate_test(ours: pd.Series, theirs: pd.Series) -> dict[str, Any]:
    test = welch(ours, theirs)._asdict()
    return {
        "seeds": len(ours),
        "baseline_seeds": len(theirs),
        "pct": ours.mean(),
        "baseline_pct": theirs.mean(),
        **{name: value for name, value in test.items() if not name.startswith("scaled")},
    }


def pass_at_k(runs: pd.DataFrame) -> pd.DataFrame:
    """For k up to half the seeds, the mean over tasks of the chance that one of k runs succeeds."""
    rows = []
    for arm, group in outcomes(runs).groupby("arm", sort=False):
        most = max(group.groupby("task").size().min() / 2, 1)
        for k in KS:
            if k > most:
                break
            rates = {f"{name}_pct": _passes(group, name, k) for name in ("valid", "any_medal", "gold")}
            rows.append({"arm": arm, "k": k, **rates})
    return pd.DataFrame(rows)


def _passes(values: pd.DataFrame, measure: str, k: int) -> float:
    tasks = values.dropna(subset=measure).groupby("task")[measure]
    chances = [pass_at(k, int(n), int(wins)) for n, wins in zip(tasks.size(), tasks.sum(), strict=True)]
    return 100 * spread(chances).mean


def by_complexity(runs: pd.DataFrame) -> pd.DataFrame:
    """MLE-bench's leaderboard row: the rate of any medal at each complexity, and on all competitions."""
    runs = runs[runs.complexity.notna()]
    rows = []
    for arm, group in outcomes(runs).dropna(subset="any_medal").groupby("arm", sort=False):
        row = {"arm": arm, "tasks": group.task.nunique(), "seeds": len(per_seed(group, "any_medal"))}
        for name in COMPLEXITIES:
            part = group[runs.complexity[group.index] == name].rename(columns={"any_medal": name})
            row |= {f"{name}_tasks": part.task.nunique(), **_rate(part, name)}
        for measure in ("any_medal", "valid", "above_median", "gold"):
            row |= _rate(group, measure)
        rows.append(row)
    return pd.DataFrame(rows)


def leaderboards(runs: pd.DataFrame) -> pd.DataFrame:
    """Where each task's medals come from."""
    return runs.groupby(["task", "medal_source", "teams"], dropna=False).size().reset_index(name="runs")
