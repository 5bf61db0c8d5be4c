"""How a script or a command went."""

from dataclasses import dataclass, field

from harness.record.failure import Failure


@dataclass(frozen=True)
class Execution:
    output: str = ""
    error: str | None = None  # as "Type: message"
    failure: Failure = Failure.ERROR  # the error's kind
    error_lines: list[int] = field(default_factory=list)
    score: str | None = None  # text that `float` takes, "nan" and "inf" included
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # of all its processes
    peak_memory: int = 0  # in bytes; pages that its processes share may count several times
    status: int | None = None  # the exit status; negative for a signal; None if a limit stopped it
