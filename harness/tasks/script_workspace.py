"""The workspace of a task whose answer is a submission file."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from harness.prompts import render
from harness.record.failure import NodeError
from harness.record.node import Node
from harness.sandbox import Sandbox
from harness.tasks.seam import Task
from harness.tasks.workshop import SUBMISSION, Workshop
from harness.tasks.workspace import Workspace

SOLUTION = "solution.py"
LONGEST_SOLUTION = 200_000  # bytes
LARGEST_SUBMISSION = 2**32


class ScriptWorkspace(Workspace):
    def __init__(self, folder: Path, task: Task, check: Callable[[Path], None]) -> None:
        super().__init__(folder, [str(SUBMISSION)], task.public)
        self.task, self.check = task, check

    def lay_out(self) -> None:
        for name in ("working", SUBMISSION.parent):
            (self.folder / name).mkdir()

    def instructions(self, sandbox: Sandbox) -> dict[str, str]:
        for_scripts = self.task.instructions(sandbox)
        return {
            "Rules": render("workspace_rules.md"),
            "Exploration": for_scripts["Exploration"],
            "Validation": for_scripts["Validation"],
            "Data": self.task.preview,
        }

    def code(self) -> str:
        return self.read(SOLUTION, LONGEST_SOLUTION).decode(errors="replace")

    def keep(self, node: Node, workshop: Workshop) -> None:
        super().keep(node, workshop)
        workshop.submission(node).write_bytes(self.read(str(SUBMISSION), LARGEST_SUBMISSION))

    async def judge(self, node: Node, workshop: Workshop) -> None:
        await asyncio.to_thread(self.check, workshop.submission(node))

    async def check_upload(self, content: bytes, workshop: Workshop) -> str:
        upload = workshop.scratch / "upload.csv"
        upload.write_bytes(content)
        try:
            await asyncio.to_thread(self.check, upload)
        except NodeError as error:
            return f"Submission invalid! {error}"  # both verdicts start as MLE-bench's do
        return "Submission is valid."
