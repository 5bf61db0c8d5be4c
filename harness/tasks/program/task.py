"""A program task, as a runner sees it."""

import os
import shutil
from functools import cached_property
from pathlib import Path

from harness.common.files import write_text
from harness.prompts import render
from harness.record.failure import NodeError
from harness.record.folder import RunFolder
from harness.record.journal import Journal
from harness.record.node import Node
from harness.sandbox import Sandbox, remove
from harness.tasks.program import measuring
from harness.tasks.program.answer import Answer
from harness.tasks.program.changes import changed
from harness.tasks.program.definition import Program
from harness.tasks.program.editable import EditFiles
from harness.tasks.program.overview import overview
from harness.tasks.program.working_copy import WorkingCopy
from harness.tasks.seam import Task
from harness.tasks.workshop import Workshop
from harness.tasks.workspace import Workspace

LARGEST_KEPT = 2**26  # bytes that a run wrote, which are kept although no final `test` needs them


class ProgramTask(Task):
    def __init__(self, program: Program, secrets: list[Path]) -> None:
        self.program, self.secrets = program, secrets
        self.id, self.metric, self.lower_is_better = program.id, program.metric, program.sign < 0
        self.offers, self.public = frozenset(), program.root
        self.files = EditFiles.read(program.root, program.edit)
        self.starting_point = self.files.start
        self.text = render("program_task.md", program=program)
        self.preview = ""  # the overview is a standing section, since many searches never draft

    def instructions(self, sandbox: Sandbox) -> dict[str, str]:
        sections = {
            "Rules": render("program_rules.md", program=self.program, sandbox=sandbox, in_workspace=False),
            "Project": self._overview,
        }
        if "python" not in self.program.run and not any(name.endswith(".py") for name in self.files.names):
            sections["Installed libraries"] = ""
        return sections

    @cached_property
    def _overview(self) -> str:
        return overview(self.program, self.files, self.secrets)

    def show(self, code: str) -> str:
        return self.files.show(code) if code else ""

    def reply_format(self) -> str:
        return render("program_reply.md", names=self.files.names, edits_first=False)

    def edit_format(self) -> str:
        return render("program_reply.md", names=self.files.names, edits_first=True)

    def read_reply(self, reply: str, parent: Node | None) -> tuple[str, str] | None:
        code = parent.code if parent and parent.code else self.files.start
        found = changed(self.files.split(code), reply)
        if found is None:
            return None
        plan, texts = found
        return plan, self.files.join(texts)

    def workspace(self, folder: Path) -> Workspace:
        return WorkingCopy(folder, self.program, self.files, self.secrets, self.measure)

    async def execute(self, node: Node, workshop: Workshop) -> float | None:
        try:
            score = await self.measure(node, workshop, left=workshop.left(node))
        except NodeError as error:
            node.fail(str(error), failure=error.failure)
            return None
        if self.program.score:  # else it is the code's own claim, which a review may reject
            node.validation_score = score
        return score

    async def measure(self, node: Node, workshop: Workshop, left: Path | None = None) -> float:
        """What the first run wrote is linked into `left`, and kept if `test` is to grade it."""
        answer, is_kept = _answer_in(workshop, node), False
        try:
            score = await measuring.Measuring(self.program, self.files, workshop).node(node, answer.product)
            if self.program.test:
                is_kept = node.operator == "start" or answer.product.size() <= LARGEST_KEPT
            return score
        finally:
            if left and answer.product.names():
                shutil.copytree(answer.product.files, left, copy_function=os.link)
            if not is_kept:
                remove(answer.folder)

    def answer_of(self, node: Node, workshop: Workshop) -> Path | None:
        folder = _answer_in(workshop, node).folder
        return folder if folder.exists() else None

    def closing_seconds(self, journal: Journal, seconds: float) -> float:
        return measuring.closing_seconds(self.program, journal, seconds)

    async def deliver(
        self, members: dict[Node, float], workshop: Workshop, folder: RunFolder
    ) -> float | None:
        """Unless fresh runs bear the search out, the start takes the members' place."""
        answer = Answer(folder.answer)
        remove(answer.folder)
        chosen = max(members, key=members.__getitem__)
        verdict = await measuring.Measuring(self.program, self.files, workshop).verdict(chosen, answer)
        node = workshop.journal.nodes[verdict.step if verdict.improved else 0]
        members.clear()
        members[node] = 1.0
        answer.store(verdict, self.files.written(node.code))
        if not verdict.improved:
            remove(answer.product.folder)
        for product in (answer.product, answer.start_product):
            if not self.program.test and product.size() > LARGEST_KEPT:
                remove(product.folder)
        write_text(folder.patch_file, self.files.patch(node.code))
        return node.validation_score


def _answer_in(workshop: Workshop, node: Node) -> Answer:
    return Answer(workshop.folder(node) / "answer")
