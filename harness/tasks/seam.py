"""What every kind of task provides. A runner gets the Task; the source and its grader stay with the study."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

from pydantic import Field

from harness.common.checking import Checked, Count
from harness.record.folder import RunFolder
from harness.record.journal import Journal
from harness.record.node import Node
from harness.record.result import Grade
from harness.sandbox import Sandbox, SandboxSettings
from harness.tasks.workshop import Workshop
from harness.tasks.workspace import Workspace


class Capability(StrEnum):
    """What a task or a runner offers, and a part may need. The text completes "It needs ..."."""

    SCRIPTS = "a task that is answered by a Python script"
    TABLE = "a task on one labelled table"
    METRIC = "a metric that the harness can compute"
    PROMPTS = "an agent whose prompts the harness writes"
    TREE = "an agent that searches a tree"
    RERUNS = "`known_in_advance`, or an agent whose scripts can be rerun to see that they read no later row"


class Splitting(Checked):
    """The labelled rows on which nodes are scored from outside."""

    folds: int = Field(default=5, ge=2)
    enough_rows: Count = 20_000  # folds are used until this many rows are held out


@dataclass(frozen=True)
class Terms:
    """The settings that say how answers are to be validated."""

    cv_folds: int = 5
    allow_eda: bool = False
    heldout: Splitting = field(default_factory=Splitting)


class Task(ABC):
    """What the agent is shown, what an answer is, and how one is run and checked. It is all public."""

    id: str
    metric: str
    lower_is_better: bool
    offers: frozenset[Capability]
    public: Path
    text: str  # the task, as prompts state it
    preview: str  # of the files in `public`
    starting_point: str | None = None  # code that is measured first, as the root

    @abstractmethod
    def instructions(self, sandbox: Sandbox) -> dict[str, str]:
        """The prompt's sections on what an answer must do, by title."""

    @abstractmethod
    def show(self, code: str) -> str:
        """A node's code, as Markdown."""

    @abstractmethod
    def reply_format(self) -> str:
        """What `read_reply` expects, said to the model."""

    @abstractmethod
    def read_reply(self, reply: str, parent: Node | None) -> tuple[str, str] | None:
        """The plan and the code, or None if the reply holds no code. An EditError says what is wrong."""

    def edit_format(self) -> str:
        """What `read_edits` expects: a shorter way to change the parent's code."""
        return self.reply_format()

    def read_edits(self, reply: str, parent: Node | None) -> tuple[str, str] | None:
        return self.read_reply(reply, parent)

    def fingerprint(self, code: str) -> str:
        """Equal for code that is sure to do the same."""
        return code

    def full_preview(self) -> str:
        """The preview with nothing important cut for the sake of length."""
        return self.preview

    @abstractmethod
    async def execute(self, node: Node, workshop: Workshop) -> float | None:
        """Run the node's code, and set its output or fail it. Returns the score that it printed."""

    @abstractmethod
    def workspace(self, folder: Path) -> Workspace:
        """Where an agent with a shell answers it."""

    @abstractmethod
    async def deliver(
        self, members: dict[Node, float], workshop: Workshop, folder: RunFolder
    ) -> float | None:
        """Write the final answer, given each node's share of it. Returns its validation score."""

    def closing_seconds(self, journal: Journal, seconds: float) -> float:
        """How much of a budget of so many seconds `deliver` will need."""
        return 0.0

    def answer_of(self, node: Node, workshop: Workshop) -> Path | None:
        """The node's own answer, if it left one that the grader can take as it is."""
        path = workshop.submission(node)
        return path if path.exists() else None


class Grader(Protocol):
    def grade(self, answer: Path | None) -> Grade:
        """None is a run with no answer. A fault of the grader's own is a HarnessError."""


@dataclass(frozen=True)
class About:
    """What `harness tasks` says of one."""

    description: str
    data: str  # where it comes from
    prepared: bool = True
    checked: str = "-"  # against the real files
    medals: str | None = None  # whose leaderboard gives them
    why_no_medals: str | None = None
    knows_direction: bool = True


class TaskSource(Protocol):
    """All of a task, its answers included. Making one is cheap: `prepare` does the work."""

    id: str
    offers: frozenset[Capability]
    needs: frozenset[Capability]

    @property
    def metric(self) -> str: ...

    @property
    def lower_is_better(self) -> bool: ...

    def config(self) -> dict[str, Any]:
        """The fields that define it, as plain data."""

    def about(self) -> About: ...

    def bring_in(self, files: Path | None, leaderboard: Path | None, force: bool) -> Iterator[str]:
        """`harness prepare`, with the user's own files if any. Yields the lines to tell them."""

    def prepare(self) -> None:
        """Have its data ready, or say what to do."""

    def data_hash(self) -> str:
        """Changes whenever what the agent is given does."""

    def with_data(self, data_hash: str) -> "TaskSource | None":
        """The task on the data that a stored run had, if that is still there."""
        return self if self.data_hash() == data_hash else None

    def known_leaks(self) -> list[str]:
        return []

    def require_fit(self) -> None:
        """Refuse data that may serve its stored runs, but no further search."""
        return

    def secret_paths(self) -> list[Path]:
        """What no script may read."""

    def task(self, terms: Terms) -> Task: ...

    def grader(self, sandbox: SandboxSettings) -> Grader:
        """Made before the search, so that a bad leaderboard is refused before anything is paid for."""

    def answer(self, folder: RunFolder) -> Path:
        """The file of a run that its grader takes."""


def prepared_lines(name: str, folder: Path, notes: list[str] | None) -> list[str]:
    """`notes` is None if there was nothing to do."""
    if notes is None:
        return [f"{name}: already prepared in {folder}"]
    return [f"{name}: prepared in {folder}", *(f"  note: {note}" for note in notes)]
