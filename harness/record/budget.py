"""What a run may spend, and what it has spent."""

import time
from dataclasses import dataclass, field


class BudgetSpentError(Exception):
    """There is no time or money for the call that was asked for."""


@dataclass
class Budget:
    steps: int | None = None
    seconds: float | None = None
    usd: float | None = None
    steps_used: int = 0
    usd_used: float = 0.0
    out_of_money: bool = False  # a call was refused, so the search is over
    kept_back: float = 0.0  # of `seconds`, for the task's work after the search
    _origin: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    @elapsed.setter
    def elapsed(self, seconds: float) -> None:
        self._origin = time.monotonic() - seconds

    @property
    def deadline(self) -> float | None:
        """The end of the run on the clock of `time.monotonic`."""
        return None if self.seconds is None else self._origin + self.seconds - self.kept_back

    @property
    def seconds_left(self) -> float | None:
        return None if self.seconds is None else max(0.0, self.seconds - self.kept_back - self.elapsed)

    def used(self) -> dict[str, float]:
        """The used fraction of each limit."""
        amounts = {
            "steps": (self.steps_used, self.steps),
            "seconds": (self.elapsed, self.seconds and self.seconds - self.kept_back),
            "usd": (self.usd if self.out_of_money else self.usd_used, self.usd),
        }
        return {name: (used or 0) / limit for name, (used, limit) in amounts.items() if limit}

    @property
    def progress(self) -> float:
        return min(1.0, max(self.used().values(), default=0.0))

    @property
    def reached(self) -> str | None:
        """The name of a limit that has been reached."""
        used = self.used()
        return next((name for name in ("usd", "seconds", "steps") if used.get(name, 0) >= 1), None)
