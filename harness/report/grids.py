"""Tables with a row for each task and a column for each arm."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from harness.analysis.study import Study
from harness.report.numbers import UNKNOWN, Bold, show

Columns = dict[str, list[str]]


class Grid(NamedTuple):
    title: str
    caption: str
    data: pd.DataFrame
    columns: Columns
    footers: int = 0  # how many of the last rows are totals


class Scores:
    """Each statistic of the table `tasks`, as tasks × arms."""

    def __init__(self, tasks: pd.DataFrame, arms: Sequence[str]) -> None:
        tasks = tasks[tasks.arm.isin(arms)]
        self.arms = list(arms)
        self.wide = tasks.pivot(index="task", columns="arm", values=["mean", "std", "sem", "n_valid", "runs"])
        self.wide = self.wide.astype(float)
        self.sign = 1 - 2 * tasks.groupby("task").lower_is_better.first().astype(int)

    def __getitem__(self, statistic: str) -> pd.DataFrame:
        return self.wide[statistic][self.arms]

    def names(self, mark: str) -> list[str]:
        """The tasks, with a mark where lower is better."""
        return [task + (mark if sign < 0 else "") for task, sign in self.sign.items()]

    def data(self, *statistics: str) -> pd.DataFrame:
        tables = [self[statistic].add_suffix(f" {statistic}") for statistic in statistics]
        return pd.concat(tables, axis=1).rename_axis(columns=None).reset_index()

    def best(self, decimals: pd.Series | int) -> pd.DataFrame:
        """Means that are equal as they are shown are all best."""
        shown = formatted(self["mean"], decimals).replace(UNKNOWN, "nan").astype(float)
        merits = shown.mul(self.sign, axis=0)
        return merits.eq(merits.max(axis=1), axis=0)


def formatted(values: pd.DataFrame, decimals: pd.Series | int, sign: str = "") -> pd.DataFrame:
    places = pd.Series(decimals, values.index)
    rows = []
    for task, row in values.iterrows():
        rows.append([show(value, f"{sign}.{places[task]}f") for value in row])
    return pd.DataFrame(rows, values.index, values.columns)


def with_errors(centres: pd.DataFrame, errors: pd.DataFrame) -> pd.DataFrame:
    return centres.where(errors == UNKNOWN, centres + " ± " + errors)


def emboldened(cells: pd.DataFrame, is_bold: pd.DataFrame) -> Columns:
    columns = {}
    for arm in cells:
        marked = zip(cells[arm], is_bold[arm], strict=True)
        columns[arm] = [Bold(cell) if bold else cell for cell, bold in marked]
    return columns


def totals(study: Study, arm: str) -> dict[str, str]:
    (row,) = study.tables["summary"].query("arm == @arm").itertuples()
    return {"Valid": f"{row.valid}/{row.runs}", "Golds": show(row.gold)}


def by_task(study: Study) -> Grid:
    scores = Scores(study.tables["tasks"], list(study.runs.arm.unique()))
    decimals = pd.Series(map(_decimals, scores["mean"].abs().max(axis=1), scores["std"].median(axis=1)))
    decimals.index = scores.sign.index
    cells = with_errors(formatted(scores["mean"], decimals), formatted(scores["std"], decimals))
    cells = cells.mask(
        scores["n_valid"] < scores["runs"], cells + " (" + formatted(scores["n_valid"], 0) + ")"
    )

    footers = ["Valid", "Golds"] if study.runs.medal.eq("gold").any() else ["Valid"]
    columns = {"Task": scores.names(" ↓") + footers}
    for arm, column in emboldened(cells, scores.best(decimals)).items():
        columns[arm] = column + [totals(study, arm)[footer] for footer in footers]
    caption = (
        "Mean ± SD of the valid runs, with their number in brackets if some were null. "
        "Bold is the best mean, which need not be significant. ↓: lower is better."
    )
    data = scores["mean"].rename_axis(columns=None).assign(lower_is_better=scores.sign < 0).reset_index()
    return Grid("Scores by task", caption, data, columns, len(footers))


def _decimals(size: float, spread: float) -> int:
    """Two digits of the usual spread, and from three to six of the score."""
    if not size > 0:
        return 3
    first_digit = -math.floor(math.log10(size))
    wanted = 1 - math.floor(math.log10(spread)) if spread > 0 else first_digit + 3
    return max(min(wanted, first_digit + 5), first_digit + 2, 0)
