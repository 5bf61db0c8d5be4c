"""One run, from its settings to its result. Calling it again resumes it, or returns that result."""

import asyncio
import shutil
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from harness.common.errors import HarnessError
from harness.common.text import printable
from harness.common.waiting import complete
from harness.llm.model import Model
from harness.record.folder import RunFolder
from harness.record.result import Result
from harness.sandbox import Sandbox
from harness.study import fingerprints
from harness.study.identity import announce, folder_of, header, settle
from harness.study.parts import Parts, make_arm, make_model, make_sandbox
from harness.study.publishing import Publisher, Watcher
from harness.study.settings import Settings
from harness.tasks.seam import Grader

if TYPE_CHECKING:
    from harness.search.runner import Runner


def run(settings: Settings, cores: int | None = None, watch: Watcher | None = None) -> Result:
    """`cores` is the share of the machine that a launcher gives this run."""
    if settings.study.dry_run:
        raise HarnessError("study.dry_run=true works only with the command `harness run`. Nothing was run.")
    settings.source.prepare()
    settle([settings])
    folder = folder_of(settings)
    if folder.finished:
        return folder.result()
    settings.source.require_fit()
    # The sandbox comes first: its libraries load while ours do.
    with make_sandbox(settings, cores) as sandbox:
        return complete(_run(settings, sandbox, watch))


async def _run(settings: Settings, sandbox: Sandbox, watch: Watcher | None) -> Result:
    model = make_model(settings)
    try:
        runner, _ = parts = make_arm(settings)  # bad settings leave no folder behind
        runner.prepare(settings.sandbox.python)
        folder = announce(settings)
        with folder.own():
            if not folder.finished:
                await _work(settings, parts, sandbox, model, folder, watch)
    finally:
        await model.close()
    return folder.result()


async def _work(
    settings: Settings, parts: Parts, sandbox: Sandbox, model: Model, folder: RunFolder, watch: Watcher | None
) -> None:
    from harness.report.tree import write_tree
    from harness.study.assemble import assemble, conclude

    with fingerprints.recording(settings, folder) as used:
        who = _open(settings, folder, used)
        grader = settings.source.grader(settings.sandbox)
        runner = assemble(settings, parts, sandbox, model, folder)
        await sandbox.ready()
        for name, error in sandbox.broken_libraries.items():
            warning = f"warning: {name} is installed, but scripts cannot import it: {error}"
            print(printable(warning), file=sys.stderr)
        cleared = not folder.scratch.exists()  # as it is once a run has finished
        await runner.start(folder.nodes())
        if cleared and runner.journal.valid:
            raise HarnessError(folder.result_removed)
        with Publisher(runner, folder, used, watch):
            await _try_the_start(runner, grader)
            stopped_by = await runner.run()
        outcome = await conclude(settings, runner, grader, folder)
    result = Result(**who, **outcome, status="finished", stopped_by=stopped_by, fingerprints=used)
    write_tree(folder, result)
    folder.write_result(result)
    if not settings.keep_nodes:
        shutil.rmtree(folder.scratch, ignore_errors=True)


async def _try_the_start(runner: "Runner", grader: Grader) -> None:
    """A grader that cannot score the task's own starting point is refused before the search."""
    await runner.measure_start()
    start = runner.journal.start
    if start is None or len(runner.journal) > 1:
        return
    if answer := runner.lab.task.answer_of(start, runner.lab.workshop):
        elapsed = runner.budget.elapsed
        grade = await asyncio.to_thread(grader.grade, answer)
        runner.budget.elapsed = elapsed
        if grade["score"] is None:
            raise HarnessError(f"The untouched project gives no test score. {grade['reason']}")


def _open(settings: Settings, folder: RunFolder, used: dict[str, str]) -> dict[str, Any]:
    """Says who the run is. It may have been begun with another port or price, or by an earlier version."""
    who = header(settings, folder).plain()
    who["started_at"] = folder.state().started_at or datetime.now(UTC).isoformat()
    folder.write_config(settings.without_secrets())
    folder.update(**who, fingerprints=used)
    for log in folder.logs():  # of scripts that a kill cut short
        log.unlink()
    return who
