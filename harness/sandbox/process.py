"""The harness's end of the fork server: start it, give it jobs, stop it."""

import asyncio
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from harness.common.errors import HarnessError
from harness.sandbox.environment import clean_environment
from harness.sandbox.server.folders import remove
from harness.sandbox.server.messages import CANCEL, Job, Settings, encode, receive
from harness.sandbox.weights import Weights

_LONGEST_TEMP_PATH = 50  # The paths of `multiprocessing`'s sockets must fit in 104 bytes.


class SandboxError(HarnessError):
    """The sandbox failed, through no fault of the script."""


class ShortOfMemoryError(SandboxError):
    """The kernel killed a script that kept to its share of memory."""


class ForkServer:
    def __init__(
        self, python: str | None, slots: int, cores: int, mechanisms: Sequence[str], hidden: Sequence[Path]
    ) -> None:
        interpreter = _find(python or sys.executable)
        scratch = self.scratch = _new_scratch()
        self.weights = Weights(scratch / "weights", offline=bool(mechanisms))
        ours, theirs = zip(*(Pipe() for _ in range(1 + slots)), strict=True)
        self._greeting, *self._idle = ours
        greeting, *supervisors = (end.fileno() for end in theirs)
        landlock = importlib.util.find_spec("landlockpy")
        settings = Settings(
            greeting=greeting,
            supervisors=supervisors,
            scratch=str(scratch),
            mechanisms=list(mechanisms),
            hidden=[str(Path(path).absolute()) for path in hidden],
            readable=[str(path) for path in self.weights.readable],
            private=[str(Path("~").expanduser()), str(Path.cwd())],
            landlockpy=landlock.origin if landlock else None,
        )
        (scratch / "settings.json").write_bytes(encode(settings))
        self._process = subprocess.Popen(
            [interpreter, Path(__file__).parent / "server" / "launch.py"],
            cwd=scratch,
            env=clean_environment(interpreter, scratch, cores, own_python=python is None)
            | self.weights.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[greeting, *supervisors],
            start_new_session=True,
        )
        for end in theirs:
            end.close()
        self._stop = weakref.finalize(self, _stop, self._process, scratch, os.getpid())
        self._last_words = ""
        self._about: dict[str, Any] = {}

    async def about(self) -> dict[str, Any]:
        """The mechanism and the libraries, once they are imported."""
        if not self._about:
            await _readable(self._greeting)
            self._about = self._receive(self._greeting)
        return self._about

    async def run(self, job: Job) -> dict[str, Any]:
        """At most `slots` calls at a time. If cancelled, returns only when the script is gone."""
        supervisor = self._idle.pop(0)  # The one that has rested longest has its next process ready.
        try:
            _send(supervisor, job)
            await _readable(supervisor)
        except BaseException:
            _send(supervisor, CANCEL)
            with suppress(SandboxError):
                self._receive(supervisor)
            raise
        finally:
            self._idle.append(supervisor)
        return self._receive(supervisor)

    def _receive(self, connection: Connection) -> dict[str, Any]:
        reply: dict[str, Any] | None = receive(connection)
        if reply is None:
            self.close()
            raise SandboxError(f"The sandbox's fork server has stopped. {self._last_words}".strip())
        if "trouble" in reply:
            kind = ShortOfMemoryError if reply["starved"] else SandboxError
            raise kind(f"The sandbox could not run a script: {reply['trouble']}")
        return reply

    def close(self) -> None:
        self._last_words = self._stop() or self._last_words


def _find(python: str) -> Path:
    found = shutil.which(Path(python).expanduser())
    if found is None:
        raise HarnessError(f"The Python for solutions, {python}, is not an executable file.")
    return Path(found).absolute()


def _new_scratch() -> Path:
    parent = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP_PATH else "/tmp"
    scratch = Path(tempfile.mkdtemp(prefix="harness-", dir=parent)).resolve()
    (scratch / "lib").mkdir()
    return scratch


def _send(connection: Connection, message: object) -> None:
    with suppress(ConnectionError):  # The missing reply will tell.
        connection.send_bytes(encode(message))


async def _readable(connection: Connection) -> None:
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection.fileno(), arrived.set)
    try:
        await arrived.wait()
    finally:
        loop.remove_reader(connection.fileno())


def _stop(process: subprocess.Popen[bytes], scratch: Path, owner: int) -> str:
    if os.getpid() != owner:
        return ""
    try:
        printed, _ = process.communicate(b"stop", timeout=30)
    except subprocess.TimeoutExpired:
        process.kill()
        printed = b""
    remove(scratch)
    return printed.decode(errors="replace")[-2000:]
