"""The workspace of a program task: the project without its hidden paths."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from harness.prompts import render
from harness.record.node import Node
from harness.sandbox import Sandbox
from harness.tasks.program import contents
from harness.tasks.program.definition import Program
from harness.tasks.program.editable import LARGEST, EditFiles
from harness.tasks.workshop import Workshop
from harness.tasks.workspace import Workspace

Measure = Callable[[Node, Workshop], Awaitable[float]]


class WorkingCopy(Workspace):
    measured = True

    def __init__(
        self, folder: Path, program: Program, files: EditFiles, secrets: list[Path], measure: Measure
    ) -> None:
        super().__init__(folder, files.names)
        self.program, self.files, self.secrets, self.measure = program, files, secrets, measure
        for path in (program.root, *contents.linked(program.root), *program.outside):
            if not any(map(path.is_relative_to, secrets)):  # the sandbox masks those that lie inside
                self.reads.append(path)

    def lay_out(self) -> None:
        contents.copy(self.program.root, self.folder, without=self.secrets, always=self.files.names)

    def instructions(self, sandbox: Sandbox) -> dict[str, str]:
        return {"Rules": render("program_rules.md", program=self.program, sandbox=sandbox, in_workspace=True)}

    def code(self) -> str:
        texts = {name: self.read(name, LARGEST).decode(errors="replace") for name in self.files.names}
        return self.files.join(texts)

    async def judge(self, node: Node, workshop: Workshop) -> None:
        node.validation_score = await self.measure(node, workshop)
