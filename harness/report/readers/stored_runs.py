"""Run folders, and their copies in MLflow."""

import json
from pathlib import Path
from typing import Any

from harness.common.text import printable
from harness.record.folder import RunFolder, parse
from harness.record.result import Result, Standing
from harness.report.records import Run, node_rows

LIMITS = {"steps": "{:g} steps", "seconds": "{:g} s", "usd": "${:g}"}
OF_A_STANDING = {"id", "data", "status", "reason", "progress", "extends", "started_at", "model", "offline"}
OF_A_STANDING |= {"metric", "lower_is_better", "validation_score", "seconds", "cost_usd"}
OF_A_STANDING |= {"conditions", "arm_settings", "fingerprints"}
OF_A_RESULT = {"medal", "best_step", "known_leaks", "acted"}
OF_A_RESULT |= {"prompt_tokens", "cached_tokens", "completion_tokens"}
OF_A_GRADE = {"above_median", "exceeds_pct", "teams", "complexity"}
OF_A_GRADE |= {"scaled_score", "reference", "self_reported"}


def read_folder(path: Path) -> list[Run]:
    folder = RunFolder(path)
    run = _run(folder.state(), str(path))
    run.is_copy = not folder.standing_file.exists()
    _add_files(run, folder)
    return [run]


def read_mlflow(uri: str) -> list[Run]:
    from harness.tracking.store import read_runs

    runs = []
    for logged in read_runs(uri):
        source = f"MLflow run {logged.get('id')}"
        result = parse(logged, Result, source)
        run = _run(result, source)
        run.is_copy = True
        for place in (logged["folder"], logged["artifacts"]):
            if place and _holds(RunFolder(Path(place)), result):
                _add_files(run, RunFolder(Path(place)))
                break
        runs.append(run)
    return runs


def _holds(folder: RunFolder, result: Result) -> bool:
    if not folder.finished:
        return False
    stored = folder.result()
    return (stored.id, stored.seconds) == (result.id, result.seconds)


def _run(state: Standing, source: str) -> Run:
    copied = {name: getattr(state, name) for name in OF_A_STANDING}
    run = Run(source, state.task, state.agent, state.variant, state.seed, node_count=state.nodes, **copied)
    run.reason = run.reason and printable(run.reason)
    limits = [text.format(state.budget[name]) for name, text in LIMITS.items() if state.budget.get(name)]
    run.budget = ", ".join(limits) or None
    if isinstance(state, Result):
        _add_result(run, state)
    return run


def _add_result(run: Run, result: Result) -> None:
    for name in OF_A_RESULT:
        setattr(run, name, getattr(result, name))
    for name in OF_A_GRADE:
        setattr(run, name, result.grade.get(name))
    run.valid = result.valid_submission
    run.score = result.score if run.valid else None
    run.is_blend = bool(result.blend)
    run.medal_source = result.grade.get("leaderboard")
    run.usage = _usage(result)
    run.machine = {"actual isolation": result.isolation, "actual GPUs": ", ".join(result.gpus) or None}
    if result.budget.get("seconds"):  # Otherwise cores do not decide how far a run gets.
        run.machine["actual cores"] = result.cores


def _add_files(run: Run, folder: RunFolder) -> None:
    run.folder = folder
    if folder.tree_file.is_file():
        run.tree = folder.tree_file
    if folder.journal_file.is_file() or run.node_count == 0:
        run.nodes = node_rows(folder.nodes(), folder.test_scores())
    if folder.judgement_file.is_file():
        run.judgement = json.loads(folder.judgement_file.read_bytes())


def _usage(result: Result) -> dict[str, dict[str, Any]]:
    if result.script_seconds is None:
        return {}
    usage: dict[str, dict[str, Any]] = {
        "scripts": {"calls": 0, "cost_usd": 0, "seconds": result.script_seconds}
    }
    for role, use in result.usage.items():
        usage[f"model: {role}"] = use
    usage["retries"] = {"calls": 0, "cost_usd": 0, "seconds": result.waited_seconds}
    return usage
