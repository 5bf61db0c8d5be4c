"""A CSV file with a run per row."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from harness.common.checking import explained
from harness.common.errors import HarnessError
from harness.report.medals import place
from harness.report.records import Run
from harness.tasks.tabular.cells.reading import match_columns, read_table
from harness.tasks.tabular.cells.spelling import MISSING, NUMBER
from harness.tasks.tabular.grading.leaderboard import MEDALS
from harness.tasks.tabular.metrics import get_metric

NAMES = ["task", "agent", "variant"]
OPTIONAL = ["score", "rank", "teams", "lower_is_better", "valid", "offline", "model", "budget", "metric"]
STANDING = ["medal", "medal_source", "above_median", "exceeds_pct", "teams"]
OF_OUR_OWN = ["settings", "extends", "scaled_score", "reference", "self_reported", "known_leaks"]
SETTINGS = TypeAdapter(dict[str, Any])
TRUTHS = {
    "true": True,
    "yes": True,
    "1": True,
    "1.0": True,
    "false": False,
    "no": False,
    "0": False,
    "0.0": False,
}


def read_scores(path: Path) -> list[Run]:
    table = read_table(path, [*NAMES, "seed"], verbatim=NAMES)
    for name in OPTIONAL:
        with suppress(HarnessError):
            table = match_columns(table, [name])
    if "score" not in table and not {"rank", "teams"} <= set(table):
        raise HarnessError(f"{path.name}: there is no column 'score', nor 'rank' and 'teams'.")
    _refuse_slips(path, table)
    runs = []
    for number, row in enumerate(table.to_dict("records"), 1):
        try:
            runs.append(_run(row, f"{path} row {number}"))
        except HarnessError as error:
            raise HarnessError(f"{path.name}, row {number}: {error}") from None
    return runs


def _refuse_slips(path: Path, table: pd.DataFrame) -> None:
    """A respelled name would pass for a new arm, and a spreadsheet's error for a null run."""
    for column in NAMES:
        names = table[column].drop_duplicates()
        for _, alike in names.groupby(names.str.normalize("NFKC").str.casefold().str.rstrip(".")):
            if len(alike) > 1:
                raise HarnessError(f"{path.name}: `{column}` is spelled {' and '.join(map(ascii, alike))}.")
    if "score" in table:
        cells = read_table(path, [*NAMES, "score"], verbatim=["score"]).score
        for row, cell in cells[cells.str.startswith("#") & (cells != "#N/A")].items():
            raise HarnessError(f"{path.name}, row {row + 1}: `score` is {cell}. A null run's is empty.")


def _run(row: dict[str, str], source: str) -> Run:
    for name in (*NAMES, "seed"):
        if not row[name]:
            raise HarnessError(f"`{name}` is empty.")
    run = Run(source, row["task"], row["agent"], row["variant"], _whole(row, "seed"))
    if run.seed < 0:
        raise HarnessError(f"`seed` is {run.seed}, but seeds count from 0.")
    run.model, run.budget, run.metric = (row.get(name) or None for name in ("model", "budget", "metric"))
    with suppress(HarnessError):
        run.metric = run.metric and get_metric(run.metric).name
    run.conditions = {"budget": run.budget}
    run.offline, run.lower_is_better = bool(_truth(row, "offline")), _truth(row, "lower_is_better")
    if "score" in row:
        run.score = None if _truth(row, "valid") is False else _number(row, "score")
        run.valid = run.score is not None or bool(_truth(row, "valid"))
    else:
        place(run, _whole(row, "rank") if row["rank"] else None, _whole(row, "teams"))
    if set(STANDING) <= set(row):
        _keep_standing(run, row)
    if set(OF_OUR_OWN) <= set(row):
        _keep_arm_and_caveats(run, row)
    return run


def _keep_standing(run: Run, row: dict[str, str]) -> None:
    """As a report's runs.csv records it. An empty cell stays unknown."""
    if row["medal"] not in ("", "none", *MEDALS):
        raise HarnessError(f"`medal` is {row['medal']!r}; write {', '.join(MEDALS)} or none.")
    run.medal, run.medal_source = row["medal"] or None, row["medal_source"] or None
    run.above_median, run.exceeds_pct = _truth(row, "above_median"), _number(row, "exceeds_pct")
    run.teams, run.has_standing = _whole(row, "teams") if row["teams"] else None, True


def _keep_arm_and_caveats(run: Run, row: dict[str, str]) -> None:
    """A report's runs.csv has the settings that vary, and names its variants after some of them."""
    with explained("`settings`"):
        run.arm_settings = SETTINGS.validate_json(row["settings"] or "{}")
    run.variant, run.conditions = run.variant.partition(" [")[0], {}
    run.extends = row["extends"] or None
    run.scaled_score, run.reference = _number(row, "scaled_score"), _number(row, "reference")
    run.self_reported = _truth(row, "self_reported")
    run.known_leaks = [row["known_leaks"]] if row["known_leaks"] else []


def _number(row: dict[str, str], name: str) -> float | None:
    if re.fullmatch(MISSING, row[name]):
        return None
    if not (re.fullmatch(NUMBER, row[name]) and math.isfinite(float(row[name]))):
        raise HarnessError(f"`{name}` is {row[name]!r}, which is not a plain number.")
    return float(row[name])


def _whole(row: dict[str, str], name: str) -> int:
    number = _number(row, name)
    if number is None or not number.is_integer():
        raise HarnessError(f"`{name}` is {row[name]!r}, which is not a whole number.")
    return int(number)


def _truth(row: dict[str, str], name: str) -> bool | None:
    cell = row.get(name, "").lower()
    if cell and cell not in TRUTHS:
        raise HarnessError(f"`{name}` is {row[name]!r}; write true or false.")
    return TRUTHS.get(cell)
