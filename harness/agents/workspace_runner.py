"""What agents with a shell share: a workspace that lasts, and a node for each answer that appears in it."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from harness.common.files import write_text
from harness.llm.ledger import total
from harness.prompts import render
from harness.record.failure import NodeError
from harness.record.node import Node
from harness.sandbox import Execution, remove
from harness.search.runner import Runner
from harness.search.seams import Weights
from harness.search.state import Move
from harness.search.writing import machine
from harness.tasks.workshop import Workshop

INSTRUCTIONS = "instructions.md"
SOLUTION_LINE = re.compile(r'File "[^"]*\bsolution\.py", line (\d+)')


class WorkspaceRunner(Runner):
    async def start(self, stored: Iterable[Node] = ()) -> None:
        self.place = self.lab.workshop.scratch / "agent"
        self.workspace = self.lab.task.workspace(self.place / "workspace")
        self.stamp_file = self.place / "stamp"  # of the journal's answer; `_lay_out` writes it last
        self.attempt: Node | None = None  # the latest node that was more than a look around
        self.charged_calls = 0
        await super().start(stored)

    async def run(self) -> str:
        if not self.stamp_file.exists():
            await asyncio.to_thread(self._lay_out)
        self.stamp = self.stamp_file.read_text()
        await self.measure_start()
        return await self.work()

    @abstractmethod
    async def work(self) -> str:
        """As `run`, once the workspace is there."""

    def choose(self) -> Weights:
        if not self.journal.valid:
            return {}
        node = self.journal.best if self.workspace.measured else self.journal.valid[-1]
        assert node
        return {node.step: 1.0}

    def sections(self) -> dict[str, str]:
        """What any agent is told of the task and the machine, by title."""
        sandbox = self.lab.sandbox
        return {
            "Task": self.lab.task.text,
            **self.workspace.instructions(sandbox),
            "Limits": render("workspace_limits.md", limits=sandbox.limits, cores=sandbox.cores),
            "Installed libraries": ", ".join(self.lab.libraries),
            "Machine": machine(self.lab),
        }

    def next_node(self, operator: str) -> Node:
        return self.begin(Move(operator, self.attempt))

    async def execute(self, command: str, **options: Any) -> Execution:
        options["reads"] = [*self.workspace.reads, *options.get("reads", ())]
        folder, data = self.workspace.folder, self.workspace.data
        return await self.lab.sandbox.command(command, folder, data, temp=self.place / "home", **options)

    def has_new_answer(self) -> bool:
        return self.workspace.stamp() not in ("", self.stamp)

    async def keep_answer(self, node: Node) -> None:
        self.stamp = self.workspace.stamp()
        await asyncio.to_thread(self.workspace.keep, node, self.lab.workshop)

    async def judge(self, node: Node, workshop: Workshop) -> None:
        """Make the node valid or buggy by the answer that it has kept, and put the verdict in its summary."""
        printed, node.output = node.output, ""
        try:
            await self.workspace.judge(node, workshop)
        except NodeError as error:
            node.fail(str(error), failure=error.failure)
        node.output = "\n\n".join(filter(None, [printed, node.output]))
        node.summary = render("workspace_verdict.md", node=node, measured=self.workspace.measured)

    def record(self, node: Node) -> None:
        """A node pays for all calls since the one before it, so that a kill leaves none unaccounted for."""
        ledger = self.lab.ledger
        node.calls = list(range(self.charged_calls, ledger.calls))
        node.cost_usd = total([0.0, *ledger.costs[self.charged_calls :]])
        super().record(node)
        if node.summary:
            write_text(self.stamp_file, self.stamp)

    def observe(self, node: Node) -> None:
        self.charged_calls += len(node.calls)
        if not node.exploratory:
            self.attempt = node
        super().observe(node)

    def _lay_out(self) -> None:
        remove(self.workspace.folder)
        self.workspace.folder.mkdir(parents=True)
        self.workspace.lay_out()
        write_text(self.stamp_file, self.workspace.stamp())


def transcript(execution: Execution) -> str:
    """What a command printed, and how it ended if that was not well."""
    if execution.error is None:
        return execution.output
    ending = f"exit status {execution.status}" if execution.status else execution.error
    return f"{execution.output.rstrip()}\n[{ending}]".lstrip("\n")


def fail_as(node: Node, execution: Execution) -> None:
    lines = [int(line) for line in SOLUTION_LINE.findall(execution.output)]
    node.fail(execution.command_error, lines, execution.failure)
