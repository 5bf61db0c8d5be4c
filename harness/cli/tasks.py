"""`harness tasks`"""

import argparse
import json
import sys
from typing import Any

from harness.common.errors import HarnessError
from harness.tasks.catalog import competition_names, load_task
from harness.tasks.listing import data_dir, is_definition_file, shipped_definitions
from harness.tasks.mlebench.installation import HOW_TO_INSTALL
from harness.tasks.seam import TaskSource

Row = dict[str, Any]
COLUMNS = ("task", "metric", "best", "data", "prepared", "checked", "medals")
WORDS: dict[Any, str] = {True: "yes", False: "no", None: "unknown"}


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="show these in full: ids or YAML files")
    parser.add_argument("--json", action="store_true", help="print JSON")
    args = parser.parse_args(argv)
    sources = [(name, load_task(name)) for name in args.tasks]
    rows = [_row(source, name) for name, source in sources] or _every_row()
    if args.json:
        print(json.dumps(rows, indent=2))
        return 0
    _print_table(rows)
    for row, (_, source) in zip(rows, sources, strict=False):
        print(f"\n{source.id}\n{source.about().description.strip()}")
        if row["why_no_medals"]:
            print(f"No medals: {row['why_no_medals']}.")
    print(f"\nChecked: the definition was tried on the real files. Data folder: {data_dir()}")
    if not args.tasks:
        _print_footer(rows)
    return 0


def _every_row() -> list[Row]:
    rows = [_row(load_task(name), name) for name in shipped_definitions()]
    rows.sort(key=lambda row: (row["data"] == "Kaggle", row["data"]))
    try:
        names = competition_names()
    except HarnessError as error:
        print(f"warning: {error}", file=sys.stderr)
        return rows
    for name in names:
        try:
            rows.append(_row(load_task(name), name))
        except HarnessError as error:  # as when its grader needs a package that is missing
            print(f"warning: {error}", file=sys.stderr)
    return rows


def _row(source: TaskSource, name: str) -> Row:
    about = source.about()
    best = None
    if about.knows_direction:
        best = "lowest" if source.lower_is_better else "highest"
    row = {"task": source.id if is_definition_file(name) else name, "metric": source.metric, "best": best}
    return row | {fact: getattr(about, fact) for fact in (*COLUMNS[3:], "why_no_medals")}


def _print_table(rows: list[Row]) -> None:
    lines = [[name.upper() for name in COLUMNS]]
    for row in rows:
        shown = row | {"medals": "none"} if row["why_no_medals"] else row
        lines.append([WORDS.get(shown[name], shown[name]) for name in COLUMNS])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _print_footer(rows: list[Row]) -> None:
    print("Medals none: there is no leaderboard, or it would mislead. `harness tasks TASK` says why.")
    if not any(row["data"].startswith("MLE-bench") for row in rows):
        print(HOW_TO_INSTALL)
