"""Set up once, search, deliver."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from harness.app.config import register
from harness.app.front import copy_once, settings_for, show, write_once
from harness.app.job import logged_run
from harness.app.progress import show_run
from harness.common.errors import HarnessError
from harness.common.files import replacing_folder
from harness.common.hashing import file_hash
from harness.record.folder import RunFolder
from harness.solving import account
from harness.solving.consult import proposal
from harness.solving.delivery import DELIVERED, OutFolder, users_files
from harness.study.identity import announce, folder_of
from harness.study.settings import Settings
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.gate.split import write_table
from harness.tasks.tabular.intake.data import Data
from harness.tasks.tabular.intake.form import fill_form
from harness.tasks.tabular.intake.plan import Planner
from harness.tasks.tabular.intake.request import Plan, Request
from harness.tasks.tabular.intake.setup import Setup, former_leaks, name_of, predates_gate, set_up
from harness.tasks.tabular.metrics import get_metric

Names = str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Solution:
    code: str = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)
    validation_score: float | None  # An agent with a shell may report none.
    test_score: float | None  # None if the predicted rows have no known answers
    plan: Plan
    notes: list[str]
    result: dict[str, Any] = field(repr=False)  # the run's result.json
    folder: Path
    script_path: Path = field(repr=False)
    predictions_path: Path = field(repr=False)
    tree_path: Path = field(repr=False)
    report_path: Path = field(repr=False)


def solve(
    data: str | Path,
    goal: str,
    *overrides: str,
    out: str | Path | None = None,
    target: Names = None,
    metric: str | None = None,
    train: str | None = None,
    test: str | None = None,
    id_column: str | None = None,
    time_column: str | None = None,
    time_format: str | None = None,
    positive: str | None = None,
    drop: Names = None,
    keep: Names = None,
    known_in_advance: Names = None,
) -> Solution:
    """Search for a script that meets `goal` on a CSV file or a folder. docs/solve.md has the options."""
    if not goal.strip():
        raise HarnessError('The goal is empty. Say what to predict, as in "Predict the price of each house".')
    options = {
        "goal": goal.strip(),
        "target": target,
        "metric": metric and get_metric(metric).name,
        "train": train,
        "test": test,
        "id_column": id_column,
        "time_column": time_column,
        "time_format": time_format,
        "positive": None if positive is None else str(positive),
        "drop": drop,
        "keep": keep,
        "known_in_advance": known_in_advance,
    }
    if known_in_advance is not None and not known_in_advance:
        options["known_in_advance"] = "none"
    request = Request.check({key: value for key, value in options.items() if value})
    path = Path(data).expanduser().resolve()
    files = Data(path, users_files(path))
    digests = {name: file_hash(files.root / name) for name in files.files}
    identity = {"options": request.identity(), "files": digests}
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    folder = OutFolder(Path(out or f"solutions/{name_of(path)}-{digest[:8]}").expanduser().resolve())
    is_format_1 = predates_gate(folder.prepared)
    base = _settings(overrides, agent="aide" if is_format_1 else "paced")
    with folder.own(identity):
        setup = _stored_or_new_setup(files, request, base, folder, identity)
        del files  # The tables are no longer needed in memory.
        task = setup.task | {"source": str(path), "root": str(folder.prepared)}
        settings = base.but(task=task, results_dir=str(folder.runs))
        if is_format_1:
            setup.notes.extend(_review_format_1(settings, request, folder))
        show(account.decisions(setup), setup.notes)
        return _deliver(settings, request, setup, _search(settings, folder), folder)


def _settings(overrides: Sequence[str], agent: str) -> Settings:
    """With a stand-in for the task, so that a slip in them is found before anything is paid for."""
    stand_in = {"id": "unknown", "description": "Unknown.", "targets": ["unknown"], "metric": "rmse"}
    defaults = {"task": register(stand_in), "agent": agent, "variant": "full"}
    return settings_for("solve", defaults, overrides)


def _review_format_1(settings: Settings, request: Request, out: OutFolder) -> list[str]:
    """Its leaks. It starts no search: defaults have changed, so the same command would be paid for again."""
    run, leaks = folder_of(settings), former_leaks(Definition.from_config(settings.task), request)
    if run.finished or (run.path.exists() and not leaks):
        return [f"An earlier version made this set-up, and it leaks. {leak}" for leak in leaks]
    made = f"An earlier version made {out.path}, and its files stay."
    raise HarnessError(" ".join([made, *leaks, "Choose another --out for a new search."]))


def _stored_or_new_setup(
    data: Data, request: Request, base: Settings, out: OutFolder, identity: dict[str, Any]
) -> Setup:
    stored = out.read().get("setup")
    if stored and out.prepared.exists():
        return Setup(**stored | {"plan": Plan(**stored["plan"])})
    plan = Planner(data, request, proposal(base, out.calls, data, request)).plan()
    with replacing_folder(out.prepared) as new:
        setup = set_up(data, request, plan, new)
    out.update(request=identity, setup=asdict(setup))
    return setup


def _search(settings: Settings, out: OutFolder) -> RunFolder:
    run = announce(settings)
    if out.calls.exists():  # The run's ledger starts with the set-up call, so that budget.usd covers it.
        write_once(run.calls_file, partial(shutil.copyfile, out.calls))
    with show_run(settings) as watch:
        logged_run(settings, watch=watch)
    return run


def _deliver(settings: Settings, request: Request, setup: Setup, run: RunFolder, out: OutFolder) -> Solution:
    result, task = run.result(), Definition.from_config(settings.task)
    script, table, tree, report = (out.path / name for name in DELIVERED)
    out.make_room(result.id)
    write_once(tree, partial(shutil.copyfile, run.tree_file))
    write_once(report, partial(account.write_report, settings, request.goal, setup, run))
    if not result.valid_submission:
        raise HarnessError(
            f"No valid solution: {result.nodes} scripts were tried, and none worked. {report} says why. "
            f"The search was stopped by: {result.stopped_by}. A larger budget starts a new one."
        )
    predictions = fill_form(task, run.submission_file)
    write_once(table, partial(write_table, predictions))
    code = run.solution_file.read_text("utf-8") if run.solution_file.exists() else ""
    write_once(script, partial(Path.write_text, data=code, encoding="utf-8"))
    copy_once(out.path / "input", partial(shutil.copytree, task.public))
    notes = ["The offline coder wrote these scripts, not a language model."] if result.offline else []
    show(account.scores(result, setup) | {"delivered in": f"{out.path}: {', '.join(DELIVERED)}"}, notes)
    return Solution(
        code=code,
        predictions=predictions,
        validation_score=result.validation_score,
        test_score=result.score,
        plan=setup.plan,
        notes=setup.notes,
        result=result.plain(),
        folder=out.path,
        script_path=script,
        predictions_path=table,
        tree_path=tree,
        report_path=report,
    )
