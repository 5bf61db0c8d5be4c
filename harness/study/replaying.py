"""Checking a finished run with no model: its recorded moves and replies are played again."""

import math
import tempfile
from collections import deque
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from statistics import stdev
from typing import Any

from harness.common.errors import HarnessError
from harness.common.waiting import complete
from harness.llm.model import Tools
from harness.record.budget import BudgetSpentError
from harness.record.call import Call, Message, Reply, read_calls
from harness.record.failure import Failure
from harness.record.folder import RunFolder
from harness.record.node import Node
from harness.record.result import Result
from harness.search.loop import Search
from harness.search.state import Move
from harness.study.assemble import assemble, conclude, graded
from harness.study.parts import make_arm, make_sandbox
from harness.study.settings import Settings

OF_THE_CLOCK = (Failure.TIMEOUT, Failure.DEADLINE)
DEVIATIONS = 6  # by which the score of a noisy program may differ


class Recording:
    """Gives back one node's replies, in order."""

    priced = True

    def __init__(self) -> None:
        self.calls: deque[Call] = deque()

    async def complete(self, messages: list[Message], role: str, tools: Tools = ()) -> Reply:
        if not self.calls or self.calls[0].role != role:
            raise BudgetSpentError  # the original did without this call
        return self.calls.popleft().reply()

    async def close(self) -> None:
        pass


def replay(folder: RunFolder) -> list[str]:
    """How a rerun differs from the record. The folder is only read."""
    settings, recorded = settings_on_same_data(folder), folder.result()
    with make_sandbox(settings, recorded.cores) as sandbox, tempfile.TemporaryDirectory() as place:
        recording, scratch = Recording(), RunFolder(Path(place))
        search = assemble(settings, make_arm(settings), sandbox, recording, scratch)
        if not isinstance(search, Search):
            raise HarnessError(f"Only tree searches can be replayed, and {settings.agent_name} is not one.")
        search.budget.steps = search.budget.seconds = search.budget.usd = None
        search.lab.workshop.format = recorded.format
        noise = _noise(folder)
        differences = complete(_replay_nodes(folder, search, recording, noise))
        grader = settings.source.grader(settings.sandbox)
        replayed = recorded.model_copy(update=complete(conclude(settings, search, grader, scratch)))
        names = ("score",) if noise else ("best_step", "score")
        return differences + _compare("result", recorded, replayed, names, noise)


def regrade(folder: RunFolder) -> tuple[Result, Result]:
    """The result before and after grading its answer with today's answers and leaderboard."""
    settings, before = settings_on_same_data(folder), folder.result()
    has_answer = before.valid_submission or before.grade.get("submission_exists")
    answer = settings.source.answer(folder) if has_answer else None
    after = before.model_copy(update=graded(settings.source.grader(settings.sandbox), answer))
    if _verdict(after) == _verdict(before):
        return before, before
    after.earlier_grades = [*before.earlier_grades, before.grade]
    if after.score != before.score and folder.test_scores_file.exists():  # They are by the former answers.
        folder.test_scores_file.rename(folder.earlier_test_scores(len(before.earlier_grades)))
    folder.write_result(after)
    return before, after


async def _replay_nodes(folder: RunFolder, search: Search, recording: Recording, noise: float) -> list[str]:
    await search.lab.sandbox.ready()
    await search.start()
    calls = [replace(call, messages=[]) for call in read_calls(folder.calls_file)]
    best_step = folder.result().best_step
    differences: list[str] = []
    for recorded in folder.nodes():
        if not recorded.code or recorded.failure in OF_THE_CLOCK:
            if recorded.step == best_step:  # it ran on all rows, and timed out on a fold
                await search.lab.task.execute(replace(recorded), search.lab.workshop)
            search.record(replace(recorded))
            continue
        recording.calls = deque(calls[line] for line in recorded.calls)
        node = await _replay_node(recorded, search, recording)
        if node.step != recorded.step:
            return [*differences, f"step {recorded.step}: the recorded replies give no script"]
        names = ("code", "is_buggy", "validation_score")
        differences += _compare(f"step {node.step}", recorded, node, names, noise)
    return differences


async def _replay_node(recorded: Node, search: Search, recording: Recording) -> Node:
    search.state.ticket = recorded.ticket
    written = any(call.role == "code" for call in recording.calls)
    move = Move(recorded.operator, search.journal.parent(recorded), code="" if written else recorded.code)
    node = search.begin(move)
    node.progress, node.notes = recorded.progress, deepcopy(recorded.notes)
    await search.expand(node)
    return node


def _noise(folder: RunFolder) -> float:
    """The widest spread among the repeated runs of a node."""
    return max((stdev(node.readings) for node in folder.nodes() if len(node.readings) > 1), default=0.0)


def _compare(
    where: str, recorded: object, replayed: object, names: tuple[str, ...], noise: float
) -> list[str]:
    differences = []
    for name in names:
        was, now = getattr(recorded, name), getattr(replayed, name)
        if not _same(was, now, noise):
            change = "differs" if name == "code" else f"was {was}, is now {now}"
            differences.append(f"{where}: {name} {change}")
    return differences


def _same(one: Any, other: Any, noise: float) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, abs_tol=DEVIATIONS * noise)
    return bool(one == other)


def _verdict(result: Result) -> dict[str, Any]:
    return {**result.grade, "created_at": None, "submission_path": None}


def settings_on_same_data(folder: RunFolder) -> Settings:
    settings = Settings.stored(folder.config())
    settings.source.prepare()
    source = settings.source.with_data(str(folder.result().data))
    if source is None:
        raise HarnessError(f"{settings.source.id} no longer has the data that {folder.path} was run on.")
    return settings.but(task=source.config())
