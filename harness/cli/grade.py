"""`harness grade`"""

import argparse
import gc
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.sandbox import SandboxSettings
from harness.tasks.catalog import load_task


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("task", metavar="TASK", help="an id from `harness tasks`, or a YAML file")
    parser.add_argument("submission", type=Path, metavar="SUBMISSION", help="a CSV file")
    parser.add_argument("--json", action="store_true", help="print MLE-bench's report fields, and ours")
    args = parser.parse_args(argv)
    task = load_task(args.task)
    task.prepare()
    with _collector_paused():
        report = task.grader(SandboxSettings()).grade(args.submission.resolve())
    print(json.dumps(report, indent=2) if args.json else _summary(report, task.metric))
    if "warning" in report and not args.json:
        print(f"warning  {dict(report)['warning']}")
    return 0 if report["valid_submission"] else 1


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Most of this command's time goes to imports, whose objects are not worth searching for garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _summary(report: Mapping[str, Any], metric: str) -> str:
    if report["status"] != "graded":
        return f"{report['status'].replace('_', ' ').capitalize()}. {report['reason']}"
    better = "lower" if report["is_lower_better"] else "higher"
    lines = [f"score    {report['score']} ({metric}, {better} is better)"]
    if report["medal"] is None:
        lines.append("medal    unknown: no leaderboard can tell on these test rows")
    else:
        needed = [
            f"{name} {report[f'{name}_threshold']:.7g}" for name in ("gold", "silver", "bronze", "median")
        ]
        lines.append(f"medal    {report['medal']} ({', '.join(needed)})")
    if report.get("exceeds_pct") is not None:
        entries = f"{report['teams']:,} entries on the {report['leaderboard']} leaderboard"
        lines.append(f"exceeds  {report['exceeds_pct']:.1f}% of {entries}")
    return "\n".join(lines)
