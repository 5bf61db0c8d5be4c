"""Where nodes are run: the sandbox, the run's clock, and a folder for what each node leaves."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.record.budget import Budget
from harness.record.formats import FORMAT
from harness.record.journal import Journal
from harness.record.node import Node
from harness.sandbox import Execution, Sandbox, plain_file, remove

SUBMISSION = Path("submission", "submission.csv")  # as a script sees it
PROBABILITIES = Path("submission", "probabilities.csv")  # which it may leave for a blend


@dataclass
class Workshop:
    sandbox: Sandbox
    scratch: Path
    journal: Journal
    budget: Budget
    seed: int = 0
    kept: Path | None = None  # outlasts the run, unlike `scratch`
    format: int = FORMAT  # of the run, which is older in some replays
    runs_per_node: int = 1  # the most times that one script is run, folds included
    shares_cores: bool = False  # its folds run side by side, where the first has left room for that
    first_timeouts: dict[int, float] = field(default_factory=dict)  # for a script's first run, by ticket
    room: dict[tuple[int, str], int] = field(default_factory=dict)  # `Turns.room_for`, by ticket and name

    async def run(
        self, code: str, node: Node, name: str, data: Path, timeout: float | None = None
    ) -> Execution:
        """Run a script on a data folder, at the node's expense. Its submission is kept as `name`."""
        folder = self.folder(node) / f"{name}.run"
        if timeout is None:
            timeout = self.first_timeouts.pop(node.ticket, None)
        else:  # It is only a trial, and the first real run is still to come.
            timeout = min(timeout, self.first_timeouts.get(node.ticket, timeout))
        with self.log(node, name) as log:
            execution = await self.sandbox.run(
                code, folder, data, timeout=timeout, deadline=self.budget.deadline, log=log
            )
        node.script_seconds += execution.seconds
        if self.shares_cores:
            self.room[node.ticket, name] = self.sandbox.turns.room_for(execution)
        # The submission comes last, as it is the sign that this run is complete.
        places = {PROBABILITIES: self.probabilities(node, name), SUBMISSION: self.submission(node, name)}
        for file, place in places.items():
            written = folder / file
            if written.is_file() and not written.is_symlink() and not written.parent.is_symlink():
                written.replace(place)
        if name == "submission" and folder.is_dir() and not self.left(node).exists():
            self.left(node).parent.mkdir(exist_ok=True)
            folder.rename(self.left(node))
        else:
            await asyncio.to_thread(remove, folder)
        return execution

    def seconds_for(self, node: Node) -> float:
        """The time that its script's first run will have."""
        return self.first_timeouts.get(node.ticket, self.sandbox.limits.timeout)

    def left(self, node: Node) -> Path:
        """What the node's code wrote, links and pipes included. It lasts until the node is recorded."""
        return self.scratch / "left" / str(node.ticket)

    def file(self, node: Node, name: str) -> Path | None:
        """A file that the node's code left, such as `working/importances.csv`, if it is safe to read."""
        return plain_file(self.left(node), name)

    def keep(self, node: Node, name: str) -> Path | None:
        """Copy such a file to where it outlasts the run."""
        source = self.file(node, name)
        if source is None:
            return None
        target = self._kept(node) / source.relative_to(self.left(node).resolve())
        target.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(source, target)

    async def tidy(self, node: Node) -> None:
        if self.left(node).exists():
            await asyncio.to_thread(remove, self.left(node))

    @contextmanager
    def log(self, node: Node, name: str = "command") -> Iterator[Path]:
        """The sandbox's `log`, which `harness status` shows for as long as the work lasts."""
        path = self.folder(node) / f"{name}.log"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def folder(self, node: Node) -> Path:
        return self.scratch / str(node.ticket)

    def submission(self, node: Node, name: str = "submission") -> Path:
        return self.folder(node) / f"{name}.csv"

    def probabilities(self, node: Node, name: str = "submission") -> Path:
        return self.folder(node) / f"{name}.probabilities.csv"

    def clear(self, node: Node) -> None:
        """Give a starting node an empty folder, whatever a killed run left there."""
        for folder in (self.folder(node), self.left(node), self._kept(node)):
            if folder.exists():
                remove(folder)
        self.folder(node).mkdir(parents=True, exist_ok=True)

    def share_results(self, source: Node, node: Node) -> None:
        self.folder(source).mkdir(parents=True, exist_ok=True)  # an extended run starts without it
        shutil.copytree(self.folder(source), self.folder(node), dirs_exist_ok=True)

    def _kept(self, node: Node) -> Path:
        return (self.kept or self.scratch / "kept") / str(node.ticket)
