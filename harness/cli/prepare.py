"""`harness prepare`"""

import argparse
import sys
from pathlib import Path

from harness.common.errors import HarnessError
from harness.tasks.catalog import load_task


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("tasks", nargs="+", metavar="TASK", help="an id from `harness tasks`, or a YAML file")
    parser.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="DIR_OR_ZIP",
        help="instead of downloading: the task's files, a folder with one such folder or zip for each task, "
        "or a folder that `mlebench prepare` made",
    )
    parser.add_argument(
        "--leaderboard", type=Path, metavar="FILE", help="a CSV with a score column, best first"
    )
    parser.add_argument("--force", action="store_true", help="replace a folder that is prepared already")
    args = parser.parse_args(argv)
    tasks = [load_task(name) for name in args.tasks]
    if args.leaderboard and len(tasks) > 1:
        parser.error("--leaderboard belongs to one task")
    failed = False
    for task in tasks:
        try:
            source = _source_of(task.id, args.source, shared=len(tasks) > 1) if args.source else None
            for line in task.bring_in(source, args.leaderboard, args.force):
                print(line)
        except (HarnessError, OSError) as error:
            print(f"error: {task.id}: {error}", file=sys.stderr)
            failed = True
    return int(failed)


def _source_of(name: str, given: Path, shared: bool) -> Path:
    if not given.exists():
        raise HarnessError(f"{given} does not exist.")
    for path in (given / name, given / f"{name}.zip"):
        if path.exists():
            return path
    if shared:
        raise HarnessError(f"with several tasks, {given} needs a folder or zip named after each.")
    return given
