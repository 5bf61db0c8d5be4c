"""One step of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.record.failure import Failure

Outcome = Literal["valid", "buggy", "censored", "exploratory"]


@dataclass(eq=False)
class Node:
    step: int = -1  # position in the journal, so the order of finishing
    parent: int | None = None
    operator: str = "draft"
    ticket: int = 0  # order of starting; names the node's folder, calls and random streams
    plan: str = ""
    code: str = ""
    command: str = ""  # what an agent with a shell ran; `code` is then that of its answer, if known
    output: str = ""
    summary: str = ""
    exploratory: bool = False  # a command that went well and left no new answer: neither buggy nor valid
    is_buggy: bool = False  # it failed, and has no valid answer
    failure: Failure | None = None  # why, for code to read
    error: str | None = None  # why, for people and models, as "Type: message"
    error_line: int | None = None  # the line of the script that raised it
    validation_score: float | None = None
    readings: list[float] = field(default_factory=list)  # a program's score is the mean of these runs
    bonus: float = 0.0  # added to the score when the search compares nodes, never for the final choice
    reward_bonus: float = 0.0  # the same for agents that search by reward
    dead_end: bool = False
    notes: dict[str, Any] = field(default_factory=dict)  # what each intervention did here, by its name
    added: dict[str, dict[str, str]] = field(default_factory=dict)  # the prompt's sections that each one set
    progress: float = 0.0  # used fraction of the budget when the node started
    elapsed: float = 0.0  # the run's clock when it finished
    script_seconds: float = 0.0
    cost_usd: float | None = 0.0
    calls: list[int] = field(default_factory=list)  # its lines in calls.jsonl, from 0

    @property
    def is_valid(self) -> bool:
        """It has an answer of its own. One from a workspace may have no validation score."""
        return not self.is_buggy and not self.exploratory

    @property
    def censored(self) -> bool:
        """Cut off by the run's deadline, so it says nothing of the agent and is in no rate of bugs."""
        return self.failure is Failure.DEADLINE

    @property
    def outcome(self) -> Outcome:
        if self.is_buggy:
            return "censored" if self.censored else "buggy"
        return "exploratory" if self.exploratory else "valid"

    def fail(self, error: str, traceback_lines: Sequence[int] = (), failure: Failure = Failure.ERROR) -> None:
        self.is_buggy = True
        self.failure = failure
        self.error = error
        self.error_line = traceback_lines[-1] if traceback_lines else None
        self.validation_score = None
