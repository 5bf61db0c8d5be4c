"""How a script or a command went."""

from dataclasses import dataclass, field

from harness.record.failure import Failure
from harness.record.signatures import printed_errors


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

    @property
    def command_error(self) -> str:
        """An exit status would make all errors look alike, so a command's last words name its error."""
        last_words = self.output.strip().rpartition("\n")[2][:300]
        if self.failure is not Failure.ERROR or not last_words or (self.status or 0) < 0:
            return str(self.error)
        return [f"ExitError: {last_words}", *printed_errors(self.output)][-1]
