"""From a plan to a task and its prepared folder."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.common.errors import HarnessError
from harness.prompts import render
from harness.tasks.tabular.cells.dates import as_iso, holds_dates, times
from harness.tasks.tabular.cells.reading import find_name
from harness.tasks.tabular.cells.spelling import NO_VALUE
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.gate import leaks
from harness.tasks.tabular.gate.build import Build
from harness.tasks.tabular.gate.checks import check_targets
from harness.tasks.tabular.gate.side_files import TABLES, SideFile
from harness.tasks.tabular.gate.split import split, write_table
from harness.tasks.tabular.intake.baseline import naive_baseline
from harness.tasks.tabular.intake.data import Data, meant
from harness.tasks.tabular.intake.form import sample_columns, unused, write_form
from harness.tasks.tabular.intake.request import Plan, Request
from harness.tasks.tabular.intake.rows import Rows
from harness.tasks.tabular.intake.rules import asks_for_forecast
from harness.tasks.tabular.layout import NO_ANSWERS, OWN_FILES, RECORD, sample_file
from harness.tasks.tabular.preparation.preparing import known_leaks, write_record

HELD_OUT = 0.2


@dataclass(frozen=True)
class Setup:
    """All that is fixed before the search. `task` is a definition's config, without its paths."""

    plan: Plan
    task: dict[str, Any]
    train_rows: int
    purpose: str  # what the predictions are for
    notes: list[str]
    baseline: str | None = None


def name_of(path: Path) -> str:
    return re.sub(r"\W+", "-", path.stem).strip("-")[:60] or "data"


def predates_gate(prepared: Path) -> bool:
    return prepared.exists() and not (prepared / RECORD).exists()


def former_leaks(task: Definition, request: Request) -> list[str]:
    """Those of a set-up that predates the leak gate."""
    found = known_leaks(task)
    if task.time_column and asks_for_forecast(request.goal) and not (task.prepared / NO_ANSWERS).exists():
        found.append("The rows to forecast may carry columns that are not known in advance.")
    return found


def set_up(data: Data, request: Request, plan: Plan, prepared: Path) -> Setup:
    rows = Rows(data, request, plan)
    names, class_columns = sample_columns(data, plan, rows.train)
    row_id = unused("row_id", [*rows.train, *names, *class_columns])
    task = _task(rows, names, row_id)
    train, test = _split(task, rows)
    build = Build(task, train, test, _side_files(rows), "--keep", rows.notes, task.id_column != row_id)
    build.run(prepared, new_id=row_id)

    task, sample = build.task, sample_file(prepared / "public")
    if class_columns:
        shares = dict.fromkeys(class_columns, 1 / len(class_columns))
        write_table(build.test[[task.id_column]].assign(**shares), sample)
    predicted = list(pd.read_csv(sample, nrows=0).columns.drop(task.id_column))
    write_form(data, plan, build.test.index, predicted, prepared)
    write_record(task, prepared, {"leaks": []})
    baseline = None
    if plan.time_column:
        baseline = naive_baseline(task, build.train, build.test, meant(plan.series, build.test))
    task = task.but(description=_description(task, build.train))
    return Setup(plan, task.to_config(), len(build.train), rows.purpose, rows.notes, baseline)


def _task(rows: Rows, names: list[str], row_id: str) -> Definition:
    """Rows without ids that tell them apart get the column `row_id`."""
    plan = rows.plan
    keep = [find_name(name, [*rows.train, *rows.data.files]) or name for name in rows.request.keep]
    known = plan.known_in_advance
    if known is not None:
        known = meant([*known, *keep], rows.train.columns.drop(rows.absent))
    has_ids = _has_ids(rows)
    if not has_ids:
        rows.train.insert(0, row_id, range(len(rows.train)))
        rows.test.insert(0, row_id, range(len(rows.train), len(rows.train) + len(rows.test)))
    config = {
        "id": name_of(rows.data.path),
        "description": rows.request.goal,
        "targets": plan.targets,
        "metric": plan.metric,
        "id_column": plan.id_column if has_ids else row_id,
        "positive": plan.positive,
        "submission_columns": names,
        "time_column": plan.time_column,
        "known_in_advance": known,
        "keep": keep,
        "test_size": HELD_OUT,
        "renumber": None if has_ids else "continue",
    }
    return Definition.from_config(config)


def _has_ids(rows: Rows) -> bool:
    name = rows.plan.id_column
    if name not in rows.train or name in (rows.plan.time_column, *rows.absent):
        return False
    for ids in (rows.train[name], rows.test[name]):
        if not ids.is_unique or (ids == "").any():
            rows.notes.append(
                f"Some ids in {name!r} repeat or are empty, so scripts get a row number as well."
            )
            return False
    return True


def _split(task: Definition, rows: Rows) -> tuple[pd.DataFrame, pd.DataFrame]:
    train, test, time = rows.train, rows.test, task.time_column
    check_targets(task, train)
    if not len(test):
        train, test = split(task, train)
        rows.purpose = (
            f"{'the latest' if time else 'a random'} {len(test):,} of the {len(rows.train):,} rows of "
            f"{rows.plan.train}. Every row has a target, so these are held out from the search to give "
            "a test score"
        )
        return train, test
    is_scored = set(task.targets) <= set(test)
    if is_scored:
        check_targets(task, test)
    if time and times(test[time], None).min() < times(train[time], None).max():
        rows.notes.append(f"Some rows to predict are not later in {time!r} than the training rows.")
    if is_scored or time or leaks.told_by_order(task, train):  # Otherwise the user's own order is handier.
        test = leaks.shuffled(task, test, 1)
    return leaks.shuffled(task, train, 0), test


def _side_files(rows: Rows) -> list[SideFile]:
    """Their dates are spelled as in the main tables, so that they can still be joined on one."""
    plan, request, files = rows.plan, rows.request, []
    for name in rows.data.files:
        is_dropped = meant(request.drop, [name, *map(str, Path(name).parents)])
        if is_dropped or name in (plan.train, plan.test, plan.sample):
            continue
        if name in OWN_FILES:
            rows.notes.append(f"Scripts do not see your {name}, as a cleaned table takes the name.")
            continue
        file = SideFile.read(name, rows.data.root / name, plan.id_column or "")
        if file.table is not None and name.lower().endswith(TABLES):
            for column, cells in file.table.items():
                if holds_dates(cells) or column == plan.time_column:
                    with suppress(HarnessError):
                        file.table[column] = as_iso(cells, request.time_format)
            file.edit(file.table)
        files.append(file)
    return files


def _description(task: Definition, train: pd.DataFrame) -> str:
    targets = list(task.targets)
    words = [word for word in (*NO_VALUE[1:], "None") if train[targets].eq(word).any(axis=None)]
    train_only = task.withheld(train.columns.drop(targets))
    return render("solve_task.md", task=task, train_only=train_only, words=words)
