"""Scripts and commands in, executions out."""

import asyncio
import math
import shlex
import signal
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal, Self

from harness.common.errors import HarnessError
from harness.record.failure import Failure
from harness.sandbox.copies import Copies
from harness.sandbox.execution import Execution
from harness.sandbox.process import ForkServer, SandboxError, ShortOfMemoryError
from harness.sandbox.project import Changes, Project
from harness.sandbox.relay import Relay
from harness.sandbox.server import score
from harness.sandbox.server.folders import remove
from harness.sandbox.server.messages import SCORE_MARK, SCRIPT, Job
from harness.sandbox.server.view import inside
from harness.sandbox.settings import Limits
from harness.sandbox.turns import Turns

_GB = 2**30
_IMPORT_SECONDS = 300
_CUT_OFF = "TimeoutError: the run's time ran out before this could finish"
_TOO_LATE = Execution(error=_CUT_OFF.replace("finish", "start"), failure=Failure.DEADLINE)

Work = Callable[[Job, float | None], Awaitable[Execution]]


class Sandbox:
    """Starts its fork server at once. `isolation` and the libraries are known after `ready()`."""

    isolation: str
    libraries: dict[str, str]  # name: version
    broken_libraries: dict[str, str]  # name: why it cannot be imported

    def __init__(
        self,
        limits: Limits,
        *,
        isolation: Literal["required", "preferred", "none"] = "required",
        python: str | None = None,
        hidden: Sequence[Path] = (),
        workers: int = 1,
        total_cores: int | None = None,
        mechanisms: Sequence[Literal["namespaces", "landlock"]] = ("namespaces", "landlock"),
    ) -> None:
        if isolation not in ("required", "preferred", "none"):
            raise HarnessError(f"sandbox.isolation must be required, preferred or none, not {isolation!r}.")
        self.limits = limits
        turns = self.turns = Turns(limits, workers, total_cores)
        self.cores, self.slots, self.gpus = turns.cores, turns.slots, turns.gpus
        self._hidden = [Path(path).resolve() for path in hidden]
        self._required = isolation == "required"
        self._ready = False
        self._starting = lru_cache(1)(lambda loop: asyncio.Lock())  # A sandbox may outlive an event loop.
        tried = () if isolation == "none" else mechanisms
        with _as_the_worlds_failure():
            self._server = ForkServer(python, self.slots * turns.lanes, self.cores, tried, hidden)
        self.models = self._server.weights.names

    async def ready(self) -> None:
        async with self._starting(asyncio.get_running_loop()):
            if not self._ready:
                await self._introduce()
                self._ready = True

    async def run(
        self,
        code: str,
        folder: Path,
        input_dir: Path,
        *,
        timeout: float | None = None,
        deadline: float | None = None,
        log: Path | None = None,
    ) -> Execution:
        """Run `code` in a new `folder`. `deadline`, a `time.monotonic()` value, also caps the wait."""

        async def attempt() -> Execution:
            _lay_out(Path(folder).absolute(), code)
            job = self._job(folder, input_dir, timeout, log)
            return await self._in_turn(self._execute, job, deadline)

        with _as_the_worlds_failure():
            return await _twice_if_killed(attempt)

    async def command(
        self,
        command: str | Sequence[str],
        folder: Path,
        input_dir: Path | None = None,
        *,
        timeout: float | None = None,
        deadline: float | None = None,
        log: Path | None = None,
        env: Mapping[str, str] | None = None,
        reads: Sequence[Path] = (),
        temp: Path | None = None,
        relay: Relay | None = None,
        project: Project | None = None,
        metric: str | None = None,
        kept_output: int = 5000,
    ) -> Execution:
        """Run a line of bash, or a list of arguments, in `folder`, which lasts as the command leaves it.

        With a `project` it runs in a copy of that, and `folder` is emptied to take the files that it wrote.
        `temp` is a home and temporary folder that lasts. `metric` names the line that holds the score.
        """
        with _as_the_worlds_failure():
            for place in filter(None, (folder, temp)):
                Path(place).mkdir(parents=True, exist_ok=True)
            job = replace(
                self._job(folder, input_dir, timeout, log),
                command=command if isinstance(command, str) else shlex.join(command),
                env=dict(env or {}),
                reads=[self._readable(path) for path in reads],
                hidden=[str(path) for path in self._hidden],
                temp=str(Path(temp).resolve()) if temp else "",
                relay=str(relay.path) if relay else None,
                relay_port=relay.port if relay else 0,
                mark=score.named(metric) if metric else SCORE_MARK,
                kept_output=kept_output,
            )
            if project is None:
                return await self._in_turn(self._execute, job, deadline)
            in_a_copy = partial(self._in_a_copy, project)
            return await _twice_if_killed(partial(self._in_turn, in_a_copy, job, deadline))

    def close(self) -> None:
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _introduce(self) -> None:
        about = await self._server.about()
        if self._required and about["isolation"] == "none":
            raise HarnessError(
                f"This system offers no way to isolate scripts ({'; '.join(about['refusals'])}). "
                "Pass sandbox=none to run model-written code anyway, with access to your files and network."
            )
        self.isolation = about["isolation"]
        self._prefix = Path(about["prefix"]).resolve()
        self._copies = Copies(self._server.scratch, self.isolation, self._execute)
        self.libraries, self.broken_libraries = dict(about["versions"]), dict(about["broken"])
        for name, code in about["untried"].items():
            with _as_the_worlds_failure(), tempfile.TemporaryDirectory() as place:
                _lay_out(Path(place), code)
                trial = await self._execute(self._job(Path(place), None, _IMPORT_SECONDS))
            if trial.error:
                self.broken_libraries[name] = trial.error
            else:
                self.libraries[name] = trial.output.split()[-1]

    def _job(
        self, folder: Path, input_dir: Path | None, timeout: float | None, log: Path | None = None
    ) -> Job:
        if input_dir and not Path(input_dir).is_dir():
            raise HarnessError(f"The scripts' input, {input_dir}, is not a folder.")
        if log:
            Path(log).parent.mkdir(parents=True, exist_ok=True)
        return Job(
            folder=str(Path(folder).resolve()),
            input=str(Path(input_dir).resolve()) if input_dir else "",
            timeout=self.limits.timeout if timeout is None else timeout,
            memory=int(self.limits.memory_gb * _GB),
            disk=int(self.limits.disk_gb * _GB),
            log=str(Path(log).absolute()) if log else None,
            has_gpus=bool(self.gpus),
        )

    def _readable(self, given: Path) -> str:
        path = Path(given).expanduser().absolute()
        if not path.exists():
            raise HarnessError(f"A command is to read {path}, which does not exist.")
        if inside(path.resolve(), self._hidden):
            raise HarnessError(f"A command may not read {path}: it lies among the answers or the results.")
        self._keep_private(path.resolve())
        return str(path)

    def _keep_private(self, path: Path) -> None:
        if inside(self._server.scratch, [path]):
            raise HarnessError(f"A command may not read all of {path}, which holds other commands' files.")

    async def _in_turn(self, work: Work, job: Job, deadline: float | None) -> Execution:
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(None if deadline is None else deadline - time.monotonic()):
                    await self.ready()
                    await stack.enter_async_context(self.turns.take())
            except TimeoutError:
                return _TOO_LATE
            return await work(job, deadline)

    async def _in_a_copy(self, project: Project, job: Job, deadline: float | None) -> Execution:
        changes = Changes.of(project, self._hidden, self._prefix)
        folder, linked = Path(job.folder), changes.linked()
        for path in (changes.root, *linked):
            self._keep_private(path)
        if inside(changes.root, [folder]) or job.input:
            raise ValueError("A project's command needs a folder of its own, and takes no input folder.")
        remove(folder)
        folder.mkdir()
        job = replace(
            job,
            project=str(changes.root),
            reads=[*job.reads, *map(str, linked)],
            hidden=[str(path) for path in changes.concealed],
        )
        async with self._copies.of(changes, job) as in_the_copy:
            return await self._execute(in_the_copy, deadline)

    async def _execute(self, job: Job, deadline: float | None = None) -> Execution:
        left = math.inf if deadline is None else deadline - time.monotonic()
        if left <= 0:
            return _TOO_LATE
        async with self.turns.take() as (cores, gpus):
            own = {} if self.limits.gpus is None else {"CUDA_VISIBLE_DEVICES": ",".join(gpus)}
            reply = await self._server.run(
                replace(job, cores=cores, timeout=min(job.timeout, left), env=job.env | own)
            )
        execution = Execution(failure=Failure(reply.pop("failure", Failure.ERROR)), **reply)
        if execution.failure is Failure.TIMEOUT and left < job.timeout:
            return replace(execution, error=_CUT_OFF, failure=Failure.DEADLINE)
        return execution


async def _twice_if_killed(attempt: Callable[[], Awaitable[Execution]]) -> Execution:
    """A kill from outside, such as the kernel's when memory is short, earns a second try."""
    with suppress(ShortOfMemoryError):
        execution = await attempt()
        if execution.status != -signal.SIGKILL or execution.failure is not Failure.ERROR:
            return execution
    return await attempt()


@contextmanager
def _as_the_worlds_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SandboxError(f"The sandbox could not run a script: {error}") from error


def _lay_out(folder: Path, code: str) -> None:
    remove(folder)
    for name in ("working", "submission"):
        (folder / name).mkdir(parents=True)
    (folder / SCRIPT).write_text(code, encoding="utf-8", errors="replace")
