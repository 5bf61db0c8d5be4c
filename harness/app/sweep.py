"""A sweep: the checks and the plan, the launch of what is left, and the failures after it."""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.types import HydraContext

from harness.app import readiness
from harness.app.grid import Grid, Job
from harness.app.job import logging_to_mlflow, sweep_job
from harness.app.launchers import is_cluster, launch, size_launcher
from harness.app.progress import show_sweep
from harness.common.errors import HarnessError
from harness.record.folder import RunFolder
from harness.record.result import Standing
from harness.study.identity import announce, folder_of, settle
from harness.study.matching import essence
from harness.study.settings import Settings
from harness.study.stopping import fix_rule, needless


def sweep(grid: Grid) -> None:
    config, jobs = grid.config, grid.jobs()
    runs = [job.settings for job in jobs]
    if not runs:
        raise HarnessError("This sweep has no runs, as one of its lists or ranges is empty.")
    if any(settings.study.dry_run for settings in runs):
        from harness.app.rehearsal import dry_run

        print(dry_run(runs, size_launcher(config, runs).at_once))
        return
    readiness.prepare(runs)
    if note := settle(runs):
        print(note, file=sys.stderr)
    by_folder = _by_folder(jobs)
    runs = [job.settings for job in by_folder.values()]
    unneeded = needless(runs[0])
    left = {path: job for path, job in by_folder.items() if _is_left(RunFolder(path), path in unneeded)}
    readiness.check([job.settings for job in left.values()], is_cluster(config))
    fix_rule(runs)
    halt = Path(config.hydra.sweep.dir).absolute() / "halted.txt"
    with logging_to_mlflow({path: job.settings for path, job in by_folder.items()}):
        _launch(grid, runs, sum(RunFolder(path).finished for path in by_folder), left, halt)
    _conclude([RunFolder(path).state() for path in by_folder], halt)
    print(f"Tables and figures: harness report {runs[0].results}")


def _by_folder(jobs: list[Job]) -> dict[Path, Job]:
    by_folder: dict[Path, Job] = {}
    for job in jobs:
        first = by_folder.setdefault(folder_of(job.settings).path, job)
        if first is job:
            continue
        if (first.settings.llm or {}).get("base_url") != (job.settings.llm or {}).get("base_url"):
            raise HarnessError(
                "Two runs differ only in llm.base_url, so results could not tell them apart. "
                "Give their models different names, or each server a results_dir."
            )
        if _defining(first.settings) != _defining(job.settings):
            raise HarnessError(
                f"Two runs of this sweep would both keep {folder_of(job.settings).path}. Use on_change=rerun."
            )
    return by_folder


def _defining(settings: Settings) -> object:
    return essence(settings.model_dump()), settings.source.data_hash()


def _is_left(folder: RunFolder, is_needless: bool) -> bool:
    if folder.finished:
        return False
    if not folder.standing_file.exists():
        return True
    status = folder.state().status
    return status != "running" and not (status == "stopped" and is_needless)


def _launch(grid: Grid, runs: list[Settings], finished: int, left: dict[Path, Job], halt: Path) -> None:
    config, todo = grid.config, [job.settings for job in left.values()]
    if not todo:
        print(readiness.describe(len(runs), finished, todo, None))
        return
    size = size_launcher(config, runs)
    print(readiness.describe(len(runs), finished, todo, size.at_once), flush=True)
    if size.note:
        print(size.note, flush=True)
    halt.parent.mkdir(parents=True, exist_ok=True)
    halt.unlink(missing_ok=True)
    folders = [announce(settings) for settings in todo]
    for folder in folders:
        if folder.state().status in ("failed", "stopped"):
            folder.update(status="waiting", reason=None)
    callbacks = Callbacks(config)
    callbacks.on_multirun_start(config=config, config_name=grid.name)
    task = partial(sweep_job, cwd=Path.cwd(), cores=size.cores, halt=halt)
    with show_sweep(folders, len(runs)):
        context = HydraContext(grid.app.config_loader, callbacks)
        launch(config, context, task, [job.overrides for job in left.values()])
    callbacks.on_multirun_end(config=config, config_name=grid.name)


def _conclude(states: list[Standing], halt: Path) -> None:
    counts = Counter(state.status for state in states)
    print(f"{counts['finished']} of {len(states)} runs are finished.")
    if counts["stopped"]:
        print(f"{counts['stopped']} were not needed, by the study's stopping rule.")
    if halt.exists():
        raise HarnessError(f"{halt.read_text()} The rest of the sweep was not started.")
    unfinished = [state for state in states if state.status not in ("finished", "stopped")]
    for state in unfinished:
        why = "Another process is running it." if state.status == "running" else state.reason
        print(f"{state.status}: {state.name}: {why or 'It did not start.'}", file=sys.stderr)
    if unfinished:
        raise HarnessError(f"{len(unfinished)} runs are unfinished. The same command resumes them.")
