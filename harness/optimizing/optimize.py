"""Make the task, search, deliver."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from harness.app import front
from harness.app.config import register
from harness.app.job import logged_run
from harness.app.progress import show_run
from harness.common.errors import HarnessError
from harness.optimizing.outcome import Outcome
from harness.record.folder import RunFolder
from harness.study.identity import folder_of
from harness.tasks.program import contents
from harness.tasks.program.answer import Answer
from harness.tasks.program.definition import Program
from harness.tasks.program.source import ProgramSource

Paths = str | Path | Sequence[str | Path]


@dataclass(frozen=True, eq=False)
class Optimization:
    improved: bool
    start_score: float  # by `test` if there is one, as is `score`
    score: float
    gain: float  # in fresh runs; positive is better, and it is 0 if nothing beat the start
    interval: tuple[float, float] | None  # 95%, of the gain
    patch: str = field(repr=False)
    notes: list[str]
    result: dict[str, Any] = field(repr=False)  # the run's result.json
    folder: Path
    best_path: Path = field(repr=False)
    patch_path: Path = field(repr=False)
    tree_path: Path = field(repr=False)
    report_path: Path = field(repr=False)


class OutFolder(front.Delivery):
    command = "optimize"
    delivered = ("best", "changes.patch", "tree.html", "report.md")


def optimize(
    project: str | Path,
    goal: str,
    *overrides: str,
    edit: Paths,
    run: str,
    metric: str,
    direction: str,
    score: str | None = None,
    hidden: Paths = (),
    test: str | None = None,
    reads: Paths = (),
    reference: float | None = None,
    repeats: int | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
) -> Optimization:
    """Search for better versions of the `edit` files of a project. docs/optimize.md has the options."""
    root = Path(project).expanduser().resolve()
    fields = {
        "id": re.sub(r"[^\w.+-]+", "-", root.name).strip(".+-") or "project",
        "project": str(root),
        "goal": goal,
        "edit": _texts(edit),
        "run": run,
        "score": score,
        "test": test,
        "hidden": _texts(hidden),
        "reads": [str(Path(path).expanduser().absolute()) for path in _texts(reads)],
        "metric": metric,
        "direction": direction,
        "reference": reference,
        "repeats": repeats,
        "timeout": timeout,
    }
    given = {name: value for name, value in fields.items() if value is not None}
    source = ProgramSource(Program.check(given).model_dump())
    source.prepare()
    folder = OutFolder(Path(out or f"{root}-optimized").expanduser().resolve())
    if folder.path.is_relative_to(root) or root.is_relative_to(folder.path / "best"):
        raise HarnessError(f"The project is never changed, so choose an --out that is apart from {root}.")
    defaults = {"task": register(source.config()), "agent": "ratchet", "results_dir": os.devnull}
    settings = front.settings_for("optimize", defaults, overrides)
    settings = settings.but(results_dir=str(folder.runs / source.data_hash()))
    with folder.locked():
        with show_run(settings) as watch:
            logged_run(settings, watch=watch)
        return _deliver(source.program, folder_of(settings), folder)


def _texts(paths: Paths) -> list[str]:
    return [str(paths)] if isinstance(paths, str | Path) else list(map(str, paths))


def _deliver(program: Program, run: RunFolder, out: OutFolder) -> Optimization:
    outcome = Outcome(program, run)
    result, grade = outcome.result, outcome.result.grade
    best, patch, tree, report = (out.path / name for name in out.delivered)
    out.make_room(result.id)
    front.write_once(tree, partial(shutil.copyfile, run.tree_file))
    front.write_once(report, outcome.write_report)
    if result.score is None:
        raise HarnessError(f"{outcome.headline} See {report}.\n{grade['reason']}")
    front.write_once(patch, partial(shutil.copyfile, run.patch_file))
    front.copy_once(best, partial(_copy_with_edits, program, Answer(run.answer)))
    print(outcome.headline)
    front.show(
        outcome.figures() | {"delivered in": f"{out.path}: {', '.join(out.delivered)}"}, outcome.notes()
    )
    return Optimization(
        improved=grade["improved"],
        start_score=grade["start_score"],
        score=result.score,
        gain=grade["gain"],
        interval=(grade["gain_low"], grade["gain_high"]) if grade["improved"] else None,
        patch=run.patch_file.read_bytes().decode(),
        notes=outcome.notes(),
        result=result.plain(),
        folder=out.path,
        best_path=best,
        patch_path=patch,
        tree_path=tree,
        report_path=report,
    )


def _copy_with_edits(program: Program, answer: Answer, target: Path) -> None:
    contents.copy(program.root, target, always=program.edit)
    for name in program.edit:
        shutil.copyfile(answer.edited / name, target / name)
