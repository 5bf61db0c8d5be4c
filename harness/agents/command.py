"""Any program as an agent. It runs once, in the sandbox, and reaches the model through the gateway."""

import asyncio
import tempfile
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from harness.agents.installing import Packages
from harness.agents.workspace_runner import INSTRUCTIONS, WorkspaceRunner, fail_as, transcript
from harness.common.checking import Text
from harness.common.errors import HarnessError
from harness.prompts import render
from harness.record.budget import Budget
from harness.record.failure import Failure
from harness.record.node import Node
from harness.sandbox import Execution, Relay
from harness.search.prompt import markdown
from harness.tasks.seam import Capability

LAUNCHER = ".launcher.py"
LOOK_SECONDS = 0.2
KEPT_OUTPUT = 20_000
MOST_MEASURED = 3
NO_SUCH_COMMAND = (126, 127)  # as bash's exit status
NO_LIMIT = 1e9


class Command(WorkspaceRunner):
    def __init__(
        self,
        command: Text | None = None,
        reads: Annotated[list[str], Field()] | None = None,
        env: Annotated[dict[str, str | int | float], Field()] | None = None,
        install: Packages | None = None,
        launcher: str | None = None,
        needs: Sequence[str] = (),
        namespaces: bool = False,
        row_by_row: bool = False,
    ) -> None:
        if not command:
            raise HarnessError(
                """agent=command needs a program, as in "agent.command='python /abs/mine.py'"."""
            )
        self.command, self.env, self.install, self.launcher = command, env or {}, install, launcher
        self.reads = [Path(path).expanduser() for path in reads or ()]
        self.needs = frozenset(Capability[name] for name in needs)
        if row_by_row:  # It predicts each test row from that row alone, so no later one can leak.
            self.offers = frozenset({Capability.RERUNS})
        self.namespaces = namespaces  # it listens on a port or opens a terminal, which Landlock forbids
        self.unmeasured: deque[Node] = deque(maxlen=MOST_MEASURED)
        self.submitted = False
        self.program: Path | None = None  # where `install` went

    def prepare(self, python: str | None) -> None:
        for path in self.reads:
            if not path.is_absolute() or not path.exists():
                raise HarnessError(f"agent.reads needs absolute paths that exist, and {path} is not one.")
        if self.install:
            self.program = self.install.install(python)

    async def start(self, stored: Iterable[Node] = ()) -> None:
        sandbox = self.lab.sandbox
        if sandbox.isolation == "none" and getattr(sandbox.limits, "isolation", None) == "required":
            raise HarnessError(
                "This system offers no way to isolate a program. "
                "Pass sandbox=none to run it anyway, with access to your files and network."
            )
        if self.namespaces and sandbox.isolation == "landlock":
            raise HarnessError(
                "This program needs a system with user namespaces. This one has only Landlock."
            )
        await super().start(stored)
        self.log = self.place / "output.log"
        self._count_calls_as_steps()

    async def work(self) -> str:
        from harness.llm.gateway import Gateway  # aiohttp is slow to import

        if self.journal.nodes and self.journal.nodes[-1].operator == "exit":
            return self.budget.reached or "agent"
        self.model_seconds = self.lab.ledger.totals()["model_seconds"]
        validate = partial(self.workspace.check_upload, workshop=self.lab.workshop)
        with tempfile.TemporaryDirectory(dir="/tmp") as place:  # a socket's path must be short
            async with Gateway(self.lab.ledger, Path(place, "gateway"), validate) as self.gateway:
                execution = await self._attend()
        did_nothing = not (self.lab.ledger.calls or self.submitted)
        if execution.status in NO_SUCH_COMMAND and did_nothing:
            raise HarnessError(f"agent.command could not be started: {execution.output.strip()[-500:]}")
        timed_out = execution.error and execution.failure is Failure.TIMEOUT
        reason = self.budget.reached or ("seconds" if timed_out else "agent")
        await self._measure_last_answers()
        node = self.next_node("exit")
        node.command, node.output = self.command, transcript(execution)
        if execution.error and reason == "agent":
            fail_as(node, execution)
        node.exploratory = not node.is_buggy
        self.record(node)
        return reason

    def next_node(self, operator: str) -> Node:
        node = super().next_node(operator)
        self.gateway.ticket = self.state.ticket
        self._count_calls_as_steps()
        return node

    def record(self, node: Node) -> None:
        """The program's own time is what it did not spend waiting for the model."""
        if node.operator != "start":
            model_seconds = self.lab.ledger.totals()["model_seconds"]
            since = self.journal.nodes[-1].elapsed if self.journal.nodes else 0.0
            node.script_seconds = max(0.0, self.budget.elapsed - since - model_seconds + self.model_seconds)
            self.model_seconds = model_seconds
        super().record(node)

    def _count_calls_as_steps(self) -> None:
        self.budget.steps_used = self.lab.ledger.calls

    async def _attend(self) -> Execution:
        """Run the program, and collect its answers as they appear."""
        self.gateway.ticket = self.state.ticket
        program = asyncio.create_task(self._launch())
        guard = asyncio.create_task(self._stop_in_time(program))
        try:
            seen = ""
            while not program.done():
                await asyncio.wait([program], timeout=LOOK_SECONDS)
                before, seen = seen, self.workspace.stamp()
                await self._collect(settled=seen == before)
            await self._collect(settled=True)
        finally:
            program.cancel()
            guard.cancel()
            await asyncio.gather(program, guard, return_exceptions=True)
        return Execution(self._last_output()) if program.cancelled() else program.result()

    async def _stop_in_time(self, program: asyncio.Task[Execution]) -> None:
        """The deadline moves when the provider keeps a call waiting."""
        while not self.gateway.stopped.is_set() and self.budget.seconds_left != 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.gateway.stopped.wait(), self.budget.seconds_left)
        program.cancel()

    async def _launch(self) -> Execution:
        timeout = NO_LIMIT if self.budget.seconds else self.lab.sandbox.limits.timeout
        seconds = max(1, int(self.budget.seconds_left or timeout))
        calls = self.budget.steps and self.budget.steps - self.budget.steps_used
        resumed = self.log.exists()
        terms = render(
            "command_terms.md", seconds=seconds, calls=calls, resumed=resumed, workspace=self.workspace
        )
        self.workspace.write(INSTRUCTIONS, markdown(self.sections() | {"Budget": terms}))
        if self.launcher:
            self.workspace.write(LAUNCHER, render(self.launcher, task=self.lab.task))
        relay = Relay(self.gateway.socket)
        return await self.execute(
            self.command,
            timeout=timeout,
            env=self._environment(relay, seconds, calls),
            reads=[*self.reads, *filter(None, [self.program])],
            relay=relay,
            log=self.log,
            kept_output=KEPT_OUTPUT,
        )

    def _environment(self, relay: Relay, seconds: int, calls: int | None) -> dict[str, str]:
        variables = {
            "OPENAI_BASE_URL": f"{relay.url}/v1",
            "OPENAI_API_KEY": self.gateway.token,
            "ANTHROPIC_BASE_URL": relay.url,
            "ANTHROPIC_API_KEY": self.gateway.token,
            "VALIDATE_URL": f"{relay.url}/validate",
            "HARNESS_MODEL": self.gateway.model_name,
            "HARNESS_JUDGE_MODEL": getattr(self.lab.ledger.model, "judge", self.gateway.model_name),
            "HARNESS_API": getattr(self.lab.ledger.model, "api_for_tools", "chat"),
            "HARNESS_SEED": self.state.seed,
            "HARNESS_PROGRAM": self.program or "",
            "TIME_LIMIT_SECS": seconds,
            "COMMAND_LIMIT_SECS": int(self.lab.sandbox.limits.timeout),
            "CALL_LIMIT": calls or "",
        }
        return {name: str(value) for name, value in (variables | self.env).items()}

    async def _collect(self, settled: bool) -> None:
        """An answer that has only just changed may be half written, so it counts only if it is valid."""
        if not self.has_new_answer() or (self.workspace.measured and not settled):
            return
        self.submitted = True
        earlier, node = self.stamp, self.next_node("submission")
        await self.keep_answer(node)
        if self.workspace.measured:  # that needs the cores which the program holds
            self.unmeasured.appendleft(node)
            return
        await self.judge(node, self.lab.workshop)
        if node.is_valid or settled:
            self.record(node)
        else:
            self.stamp = earlier
            self.lab.workshop.clear(node)

    async def _measure_last_answers(self) -> None:
        """From the last one back, until one is valid. Like grading, this is not on the run's clock."""
        for node in self.unmeasured:
            elapsed = self.budget.elapsed
            await self.judge(node, replace(self.lab.workshop, budget=Budget()))
            self.budget.elapsed = elapsed
            self.record(node)
            if node.is_valid:
                return

    def _last_output(self) -> str:
        if not self.log.exists():
            return ""
        return self.log.read_bytes()[-KEPT_OUTPUT:].decode(errors="replace")
