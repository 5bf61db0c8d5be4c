"""`harness export`"""

import argparse
import os
import shlex
from pathlib import Path

from harness.common.errors import HarnessError
from harness.record.folder import RunFolder, find_runs
from harness.study.exporting import export
from harness.tasks.catalog import task_from
from harness.tasks.seam import Capability
from harness.tasks.tabular.definition import list_definitions


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="folders that hold runs")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets a file per arm and seed")
    args = parser.parse_args(argv)
    folders = find_runs(args.paths)
    finished = [folder for folder in folders if folder.finished]
    submitted = [folder for folder in finished if _has_submissions(folder)]
    if finished and not submitted:
        raise HarnessError("These runs optimised programs, so they have no submissions to export.")
    written = export(submitted, args.out)
    for path, tasks in written.items():
        print(f"{path}: {len(tasks)} submission{'s' * (len(tasks) > 1)}")
    for folder in folders:
        if not folder.finished:
            print(f"Left out, not finished: {folder.path}")
    if len(submitted) < len(finished):
        print(f"Left out, with a program in place of a submission: {len(finished) - len(submitted)}")
    exported = set().union(*written.values())
    builtin = [task.id for task in list_definitions() if task.builtin and task.id in exported]
    if builtin:
        print(f"MLE-bench does not know these built-in tasks: {', '.join(builtin)}")
    data = os.environ.get("HARNESS_MLEBENCH_DATA")
    option = f" --data-dir {shlex.quote(data)}" if data else ""
    print(f"Grade each file with: mlebench grade --submission FILE --output-dir DIR{option}")
    return 0


def _has_submissions(folder: RunFolder) -> bool:
    if not folder.config_file.exists():
        return True
    return Capability.SCRIPTS in task_from(folder.config()["task"]).offers
