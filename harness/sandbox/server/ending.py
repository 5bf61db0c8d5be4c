"""What a script's process tells its supervisor, in shared memory, which no script closes by accident."""

import json
import mmap

_LONGEST_ERROR = 2000
_MOST_LINES = 100


class Ending:
    def __init__(self) -> None:
        self._refusal, self._ending = mmap.mmap(-1, 2**16), mmap.mmap(-1, 2**16)

    def refuse(self, error: Exception) -> None:
        self._refusal.write(str(error)[:_LONGEST_ERROR].encode(errors="replace") or b"unknown cause")

    def begin(self) -> None:
        """From here on the process is the script's, and cannot put the blame on the sandbox."""
        self._refusal.close()

    def end(self, error: str, lines: list[int]) -> None:
        self._ending.write(json.dumps([error[:_LONGEST_ERROR], lines[-_MOST_LINES:]]).encode())

    def refusal(self) -> str:
        return self._refusal[: self._refusal.find(b"\0")].decode()

    def outcome(self) -> tuple[bool, str, list[int]]:
        """Whether the script came to an end at all, its error, and the lines that led there."""
        try:
            error, lines = json.loads(self._ending[: self._ending.find(b"\0")])
            return True, str(error).encode(errors="replace").decode(), [int(line) for line in lines]
        except (ValueError, TypeError):
            return False, "", []
