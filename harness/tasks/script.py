"""Tasks that are answered by one Python script, which reads `input/` and writes a submission."""

import ast
import asyncio
import shutil
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

from harness.common.files import replacing, write_text
from harness.prompts import constant, fenced, render
from harness.prompts.edits import apply_edits
from harness.prompts.replies import number, parse, plan_and_script
from harness.record.failure import Failure, NodeError
from harness.record.folder import RunFolder
from harness.record.node import Node
from harness.sandbox import Sandbox
from harness.tasks.preview import full_preview
from harness.tasks.script_workspace import ScriptWorkspace
from harness.tasks.seam import Task, Terms
from harness.tasks.workshop import SUBMISSION, Workshop


@dataclass(frozen=True)
class Sample:
    """A small copy of the public folder, on which a script fails sooner."""

    folder: Path
    targets: tuple[str, ...]
    typical: bool  # False if taking few rows may have changed a column's type, or made it constant


class ScriptTask(Task):
    terms: Terms
    description: str

    @abstractmethod
    def check(self, submission: Path) -> None:
        """Raise a NodeError if the file would not be graded. Its message must not quote the answers."""

    def sample(self, folder: Path, large_rows: int, rows: int) -> Sample | None:
        """None if the data cannot be cut, or is too small for that to pay."""
        return None

    def full_preview(self) -> str:
        return full_preview(self.public, self.description)

    def instructions(self, sandbox: Sandbox) -> dict[str, str]:
        return {
            "Role": constant("competitor.md"),
            "Rules": render("rules.md", limits=sandbox.limits, cores=sandbox.cores),
            "Exploration": "" if self.terms.allow_eda else constant("no_exploration.md"),
            "Validation": constant("validation.md", folds=self.terms.cv_folds),
        }

    def workspace(self, folder: Path) -> ScriptWorkspace:
        return ScriptWorkspace(folder, self, self.check)

    def show(self, code: str) -> str:
        return fenced(code, "python")

    def reply_format(self) -> str:
        return constant("reply.md")

    def read_reply(self, reply: str, parent: Node | None) -> tuple[str, str] | None:
        return plan_and_script(reply)

    def edit_format(self) -> str:
        return constant("edits.md")

    def read_edits(self, reply: str, parent: Node | None) -> tuple[str, str] | None:
        return apply_edits(parent.code if parent else "", reply) or plan_and_script(reply)

    def fingerprint(self, code: str) -> str:
        tree = parse(code)
        return ast.dump(tree) if tree else code

    async def execute(self, node: Node, workshop: Workshop) -> float | None:
        execution = await workshop.run(node.code, node, "submission", self.public)
        node.output = execution.output
        if execution.error:
            node.fail(execution.error, execution.error_lines, execution.failure)
            return number(execution.score)
        try:
            await asyncio.to_thread(self.check, existing(workshop.submission(node)))
        except NodeError as error:
            node.fail(str(error), failure=error.failure)
        return number(execution.score)

    async def deliver(
        self, members: dict[Node, float], workshop: Workshop, folder: RunFolder
    ) -> float | None:
        (node,) = members
        with replacing(folder.submission_file) as scratch:
            shutil.copyfile(workshop.submission(node), scratch)
        write_text(folder.solution_file, node.code)
        return node.validation_score


def existing(submission: Path) -> Path:
    if not submission.exists():
        raise NodeError(
            f"InvalidSubmissionError: the script wrote no file {SUBMISSION}", Failure.NO_SUBMISSION
        )
    return submission


def invalid(reason: object) -> NodeError:
    return NodeError(f"InvalidSubmissionError: {reason}", Failure.INVALID_SUBMISSION)
