"""What the test scores of all valid nodes say, once the search is over."""

import numpy as np
import pandas as pd

from harness.analysis.scores import sign
from harness.analysis.stats import spread

CLOCKS = {"steps": "steps", "seconds": "elapsed", "usd": "spent_usd"}  # the column that tells each
SHARES = (0.1, 0.25, 0.5, 1.0)
OF_A_WORKSPACE = ["command", "submission"]  # operators
START = "start"  # the operator of a program as it was given


def with_progress(runs: pd.DataFrame, nodes: pd.DataFrame) -> pd.DataFrame:
    """Add what the run had spent after each node, its best score, and what it would have submitted.

    That is the best node by validation score. In a workspace it is the latest, unless we measured it.
    """
    run = nodes.run
    direction = run.map(sign(runs))
    merit = direction * nodes.validation_score
    best = merit.groupby(run).cummax().groupby(run).ffill()

    is_graded = nodes.test_score.notna()
    graded_merit = merit.where(is_graded).fillna(-np.inf)
    best_before = graded_merit.groupby(run).cummax().groupby(run).shift(fill_value=-np.inf)
    takes_latest = nodes.operator.isin(OF_A_WORKSPACE) & run.map(runs.self_reported.isna())
    leads = is_graded & (takes_latest | (graded_merit > best_before))
    return nodes.assign(
        steps=(nodes.operator != START).groupby(run).cumsum(),
        spent_usd=nodes.cost_usd.groupby(run).cumsum(skipna=False),
        best_validation_score=direction * best,
        submitted_step=nodes.step.where(leads).groupby(run).ffill(),
        submitted_score=nodes.test_score.where(leads).groupby(run).ffill(),
    )


def graded_runs(searched: pd.DataFrame, nodes: pd.DataFrame) -> pd.DataFrame:
    """The runs whose nodes have test scores, and the null runs of the same arms and tasks."""
    has_scores = searched.index.isin(nodes.run[nodes.test_score.notna()])
    is_all_null = ~searched.arm.isin(searched.arm[searched.valid])
    is_graded_arm = searched.arm.isin(searched.arm[has_scores]) | is_all_null
    is_alike = is_graded_arm & searched.task.isin(searched.task[has_scores])
    is_null = (searched.status == "finished") & ~searched.valid
    return searched[has_scores | (is_null & is_alike)]


def by_budget(runs: pd.DataFrame, nodes: pd.DataFrame) -> pd.DataFrame:
    """The test score that runs would have submitted at shares of the most that a task's runs spent."""
    tables = []
    for task, of_task in nodes.groupby(nodes.run.map(runs.task)):
        arms = runs.arm[runs.task == task]
        for budget, clock in CLOCKS.items():
            most = of_task[clock].max(skipna=False)
            if not most > 0:
                continue
            amounts = most * np.array(SHARES)
            for amount in np.unique(np.ceil(amounts) if budget == "steps" else amounts):
                scores = of_task[of_task[clock] <= amount].groupby("run").submitted_score.last()
                of_arm = scores.reindex(arms.index).groupby(arms, sort=False)
                table = of_arm.agg(runs="size", n_valid="count", mean="mean", sem="sem").reset_index()
                tables.append(table.assign(task=task, budget=budget, amount=amount))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def selection(runs: pd.DataFrame, nodes: pd.DataFrame) -> pd.DataFrame:
    """How well validation chose: its optimism, its order of the nodes, and what the choice lost."""
    runs = runs[runs.score.notna()]
    nodes = nodes[nodes.run.isin(runs.index)]
    direction = sign(runs)
    best = (nodes.run.map(direction) * nodes.test_score).groupby(nodes.run).max()
    followed = nodes.groupby("run").submitted_step.last().reindex(runs.index)
    runs = runs.assign(
        best_node_score=direction * best,
        lost=best - direction * runs.score,
        optimism=direction * (runs.validation_score - runs.score),
        spearman=_rank_correlations(nodes),
        approximate=runs.is_blend | (followed != runs.best_step),
    )
    rows = []
    for (task, arm), group in runs.sort_values("task", kind="stable").groupby(["task", "arm"], sort=False):
        row = {"task": task, "arm": arm, "runs": len(group), "approximate": group.approximate.sum()}
        for name in ("validation_score", "score", "optimism", "best_node_score", "lost", "spearman"):
            found = spread(group[name])
            row |= {name: found.mean, f"{name}_sem": found.sem}
        rows.append(row)
    return pd.DataFrame(rows)


def _rank_correlations(nodes: pd.DataFrame) -> pd.Series:
    scored = nodes.dropna(subset=["validation_score", "test_score"])
    places = scored.groupby("run")[["validation_score", "test_score"]].rank()
    centred = places - places.groupby(scored.run).transform("mean")
    squares = (centred**2).groupby(scored.run).sum()
    return centred.prod(axis=1).groupby(scored.run).sum() / np.sqrt(squares.prod(axis=1))


def quartiles(
    runs: pd.DataFrame, nodes: pd.DataFrame, clock: str, score: str, points: int = 200
) -> pd.DataFrame:
    """Quartiles of a running score over one task's runs of one arm.

    A run with no score yet ranks last, and one that has ended keeps its last, so the same runs are behind
    every point.
    """
    direction = -1 if runs.lower_is_better.iloc[0] else 1
    clocks, scores = nodes[clock].to_numpy(), nodes[score].to_numpy()
    times = np.unique(clocks)
    grid = times if len(times) <= points else np.linspace(times[0], times[-1], points)
    known = np.flatnonzero(~np.isnan(scores))
    latest = np.full((len(runs), len(grid)), -1)
    cells = runs.index.get_indexer(nodes.run)[known], np.searchsorted(grid, clocks[known])
    np.maximum.at(latest, cells, known)
    merits = np.append(direction * scores, -np.inf)[np.maximum.accumulate(latest, axis=1)]
    merits.sort(axis=0)
    quarter = (len(runs) - 1) // 4
    curves = np.column_stack([merits[quarter], np.median(merits, axis=0), merits[-1 - quarter]])
    curves[np.isinf(curves)] = np.nan
    return pd.DataFrame(direction * curves, grid, ["worse", "median", "better"])
