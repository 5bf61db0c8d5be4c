"""What the stopping rules of sequential studies decided."""

from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from harness.analysis.sequential import Verdict, standings
from harness.record.folder import RunFolder
from harness.record.rule import Rule
from harness.report.records import Run

DEPTH = 4  # of a run below its results folder


def read_decisions(runs: list[Run]) -> pd.DataFrame:
    """A row per comparison, whose `arm` and `baseline` are the places in the list of a run of each.

    `members` has the places of all the runs on which the rule decided, with None for any that is absent.
    """
    finished = {}
    for place, run in enumerate(runs):
        if run.folder and run.status == "finished":
            finished[run.folder.path.resolve()] = place
    homes: set[Path] = set()
    for path in finished:
        homes.update(path.parents[:DEPTH])

    rows = []
    for home in sorted(homes):
        rule = Rule.of(home)
        if rule is None:
            continue
        for comparison, verdict in zip(rule.comparisons, standings(rule, home), strict=True):
            ours, theirs = _done(home, comparison.arm_runs), _done(home, comparison.control_runs)
            shown = [finished[path] for path in ours if path in finished]
            controls = [finished[path] for path in theirs if path in finished]
            if shown and controls:
                row: dict[str, Any] = {"arm": shown[0], "baseline": controls[0]}
                row |= {"most_seeds": rule.boundary.seeds, "alpha": rule.boundary.alpha}
                row["members"] = set(map(finished.get, ours + theirs))
                planned = sum(map(len, comparison.arm_runs))
                rows.append(row | _decision(verdict, len(ours), planned))
    return pd.DataFrame(rows)


def _done(home: Path, by_seed: list[list[str]]) -> list[Path]:
    paths = [(home / name).resolve() for name in chain.from_iterable(by_seed)]
    return [path for path in paths if RunFolder(path).finished]


def _decision(verdict: Verdict, done: int, planned: int) -> dict[str, Any]:
    return {
        "ending": verdict.ending,
        "seeds": verdict.seeds,
        "runs": done,
        "planned_runs": planned,
        "saved_runs": 0 if verdict.ending == "open" else planned - done,
        "p_improvement": verdict.p_improvement,
        "p_improvement_low": verdict.low,
        "p_improvement_high": verdict.high,
        "p_holm": verdict.p_value,
    }
