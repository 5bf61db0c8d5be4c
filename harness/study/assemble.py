"""Wiring a runner to its task, and turning its outcome into a result."""

import asyncio
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.common.errors import HarnessError
from harness.common.files import write_json
from harness.llm.ledger import Ledger
from harness.llm.model import Model
from harness.record.budget import Budget
from harness.record.folder import RunFolder
from harness.record.journal import Journal
from harness.sandbox import Sandbox
from harness.search.lab import Lab
from harness.search.runner import Runner
from harness.search.state import State
from harness.study.parts import Parts
from harness.study.settings import Settings
from harness.tasks.seam import Grader
from harness.tasks.workshop import Workshop


def assemble(settings: Settings, parts: Parts, sandbox: Sandbox, model: Model, folder: RunFolder) -> Runner:
    task = settings.source.task(settings.terms)
    budget = Budget(settings.budget.steps, settings.budget.seconds, settings.budget.usd)
    journal = Journal(task.lower_is_better, folder.journal_file)
    ledger = Ledger(model, budget, settings.retry, folder.calls_file, settings.workers)
    workshop = Workshop(sandbox, folder.scratch, journal, budget, settings.seed, folder.kept)
    runner, interventions = parts
    runner.attach(Lab(task, State(journal, budget, settings.seed), ledger, workshop), interventions)
    return runner


async def conclude(settings: Settings, runner: Runner, grader: Grader, folder: RunFolder) -> dict[str, Any]:
    """Write the final answer and grade it: the first time that the private answers are read.

    Returns the result's fields that the search has decided.
    """
    lab, nodes = runner.lab, runner.journal.nodes
    members = {nodes[step]: weight for step, weight in runner.choose().items()}
    answer = validation_score = None
    if members:  # which loses any that cannot be run now
        validation_score = await lab.task.deliver(members, lab.workshop, folder)
        answer = settings.source.answer(folder)
    seconds = runner.budget.elapsed  # Grading is no part of the run.
    earlier = folder.sibling(settings.seed, settings.extends).test_scores() if settings.extends else {}
    await asyncio.to_thread(_grade_nodes, runner, grader, folder, earlier)
    grade = await asyncio.to_thread(graded, grader, answer)

    weights = {node.step: weight for node, weight in members.items()}
    blend = {str(step): weight for step, weight in weights.items()}
    acted = {}
    for hook in runner.hooks:
        acted[hook.name] = sum(hook.name in node.notes for node in nodes)
    return {
        **grade,
        "known_leaks": settings.source.known_leaks(),
        "best_step": max(weights, key=weights.__getitem__, default=None),
        "validation_score": validation_score,
        "blend": blend if len(blend) > 1 else None,
        "nodes": len(nodes),
        "valid_nodes": len(runner.journal.valid),
        "acted": acted,
        "seconds": seconds,
        "script_seconds": sum(node.script_seconds for node in nodes),
        **lab.ledger.totals(),
        "isolation": lab.sandbox.isolation,
        "cores": lab.sandbox.cores * lab.sandbox.slots,
        "gpus": lab.sandbox.gpus,
        "version": version("mle-harness"),
        "libraries": lab.sandbox.libraries,
        "broken_libraries": lab.sandbox.broken_libraries,
        "finished_at": datetime.now(UTC).isoformat(),
    }


def _grade_nodes(runner: Runner, grader: Grader, folder: RunFolder, earlier: dict[int, float]) -> None:
    scores = dict(earlier)
    for node in runner.journal.valid:
        answer = runner.lab.task.answer_of(node, runner.lab.workshop)
        if answer and node.step not in scores and (score := grader.grade(answer)["score"]) is not None:
            scores[node.step] = score
    write_json(folder.test_scores_file, scores)


def graded(grader: Grader, answer: Path | None) -> dict[str, Any]:
    """The result's fields that come from the grader."""
    grade = grader.grade(answer)
    if answer and not grade["valid_submission"] and grade.get("status") != "failed_test":
        raise HarnessError(f"An answer that passed its checks cannot be graded now: {grade['reason']}")
    return {
        "valid_submission": grade["valid_submission"],
        "score": grade["score"],
        "medal": grade["medal"],
        "grade": grade,
    }
