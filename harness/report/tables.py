"""A study's frames, as tables that carry their own warnings."""

import json
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from harness.analysis.arms import UNSET
from harness.analysis.published import arms_beside, mle_bench_beside, tasks_beside
from harness.analysis.study import Study
from harness.common.text import printable
from harness.report.grids import Columns, Grid, by_task
from harness.report.layouts import LAYOUTS, Layout
from harness.report.medals import published
from harness.report.notes import notes_for, offline_note
from harness.report.numbers import UNKNOWN, Bold
from harness.report.papers import paper_tables
from harness.report.records import AMOUNTS

RUN_COLUMNS = [
    *("task", "arm", "seed", "valid", "score", "scaled_score", "validation_score", "metric"),
    *("lower_is_better", "medal", "above_median", "exceeds_pct", "medal_source", "teams", "model"),
    *("budget", "nodes", *AMOUNTS, "self_reported", "id", "extends", "source", "tree"),
    *("reference", "known_leaks", "settings"),
]
UNFINISHED_COLUMNS = [
    *("task", "agent", "variant", "seed", "offline", "status", "reason", "progress", "nodes"),
    *("validation_score", "source", "tree"),
]


@dataclass(frozen=True)
class Table:
    name: str
    layout: Layout
    data: pd.DataFrame
    notes: list[str]
    columns: Columns  # the cells as people see them, by heading
    footers: int = 0  # how many of the last rows are totals

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))

    @property
    def caption(self) -> str:
        return printable(" ".join([self.layout.caption, *self.notes]))

    def is_number(self, heading: str) -> bool:
        return heading not in self.layout.labels and heading != next(iter(self.columns))


def make_tables(study: Study, trees: dict[int, str]) -> dict[str, Table]:
    """`trees` has the link to each run's page."""
    frames, tables = _frames(study, trees), {}
    if study.runs.score.notna().any():
        tables["by_task"] = _of_grid("by_task", "Per task", by_task(study), study)
    for name, layout in LAYOUTS.items():
        if len(frames.get(name, ())):
            data = _marked(frames[name], study, layout)
            tables[name] = _of_frame(name, data, notes_for(study, layout.caveats))
    for name, grid in paper_tables(study):
        tables[name] = _of_grid(name, "Published", grid, study)
    return tables | unfinished_table(study.others, trees)


def unfinished_table(runs: pd.DataFrame, trees: dict[int, str]) -> dict[str, Table]:
    runs = runs[runs.status != "stopped"]
    if runs.empty:
        return {}
    runs = runs.assign(tree=runs.index.map(trees), nodes=runs.node_count, arm=runs.agent + "/" + runs.variant)
    notes = [offline_note(runs)] if runs.offline.any() else []
    return {"unfinished": _of_frame("unfinished", runs[UNFINISHED_COLUMNS], notes)}


def _frames(study: Study, trees: dict[int, str]) -> dict[str, pd.DataFrame]:
    runs, frames, rates = study.runs, dict(study.tables), published("rates")
    frames["published_rates"] = arms_beside(runs, frames["summary"], rates)
    frames["published_tasks"] = tasks_beside(runs, frames["tasks"], published("recovering-table1"))
    frames["mle_bench"] = mle_bench_beside(runs, frames["by_complexity"], rates)
    if len(runs):
        settings = study.settings.drop(columns="offline", errors="ignore")
        frames["summary"] = frames["summary"].join(settings.apply(_typed), on="arm")
    runs = runs.assign(tree=runs.index.map(trees), nodes=runs.node_count)
    varying = [json.dumps({key: own.get(key) for key in study.settings}) for own in runs.settings]
    frames["runs"] = runs.assign(known_leaks=runs.known_leaks.map(" ".join), settings=varying)[RUN_COLUMNS]
    journals = study.searched[study.searched.status == "journal"]
    journals = journals.assign(tree=journals.index.map(trees))
    frames["journals"] = journals[["task", "arm", "seed", "nodes", "valid_nodes", "source", "tree"]]
    return frames


def _typed(setting: pd.Series) -> pd.Series:
    setting = setting.mask(setting == UNSET)
    with suppress(ValueError):
        return pd.to_numeric(setting).convert_dtypes()
    return setting


def _of_frame(name: str, data: pd.DataFrame, notes: list[str]) -> Table:
    layout, rows, columns = LAYOUTS[name], data.to_dict("records"), {}
    for heading, cell in (layout.labels | layout.numbers).items():
        column = [printable(cell(row)) for row in rows]
        if heading not in layout.optional or set(column) != {UNKNOWN}:
            columns[heading] = column
    return Table(name, layout, data, notes, columns)


def _of_grid(name: str, section: str, grid: Grid, study: Study) -> Table:
    uses_medals = name == "aide_table2" or "Golds" in next(iter(grid.columns.values()))
    layout = Layout(
        section, grid.title, grid.caption, {}, {}, ("scores", "medals") if uses_medals else ("scores",)
    )
    columns = {}
    for heading, cells in grid.columns.items():
        columns[printable(heading)] = [cell if isinstance(cell, Bold) else printable(cell) for cell in cells]
    data = _marked(grid.data, study, layout)
    return Table(name, layout, data, notes_for(study, layout.caveats), columns, grid.footers)


def _marked(frame: pd.DataFrame, study: Study, layout: Layout) -> pd.DataFrame:
    """CSV files have no caption, so their rows name the agent, the offline coder and the medals' source."""
    runs = study.everyone
    arms = runs.groupby("arm")
    if "arm" not in frame:
        marks = {"offline": runs.offline.any(), "medal_source": _sources(runs.medal_source)}
    else:
        is_offline = frame.filter(["arm", "baseline"]).isin(runs.arm[runs.offline].unique()).any(axis=1)
        marks = {"offline": is_offline, "medal_source": frame.arm.map(arms.medal_source.agg(_sources))}
        frame = frame.assign(
            agent=frame.arm.map(arms.agent.first()), variant=frame.arm.map(arms.variant.first())
        )
        first = list(frame.filter(["task", "agent", "variant"]))
        frame = frame[[*first, *frame.columns.drop([*first, "arm"]), "arm"]]
    if "source" in frame and "task" not in frame:  # Published rows are among ours.
        marks["medal_source"] = pd.Series(marks["medal_source"], frame.index).where(
            frame.source == "this report"
        )
    if not layout.uses_medals:
        del marks["medal_source"]
    return frame.assign(**{name: mark for name, mark in marks.items() if name not in frame})


def _sources(names: pd.Series) -> str:
    return " and ".join(sorted(names.dropna().unique()))
