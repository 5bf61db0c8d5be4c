"""Makes a fork of the server behave like `python solution.py`."""

import atexit
import builtins
import gc
import importlib.machinery
import io
import json
import os
import resource
import signal
import socket
import sys
import tempfile
import threading
import traceback
import types
from contextlib import suppress
from pathlib import Path

from . import command, kernel, processes
from .ending import Ending
from .isolation import Isolation
from .messages import SCRIPT, Job


def run(channel: socket.socket, isolation: Isolation, output: int, ending: Ending) -> None:
    """Waits for its job, which comes through `channel`."""
    try:
        _detach(output, channel.fileno())
        isolation.anticipate()
        with channel, channel.makefile("rb") as orders:
            job = Job(**json.load(orders))
            _limit(job)
            job = isolation.confine(job, channel)
        _move_in(job)
    except Exception as refusal:
        return ending.refuse(refusal)
    ending.begin()
    if job.command is not None:
        command.become(job.command, job)
    _become_main(Path(job.folder))
    pid = os.getpid()
    status, error, lines = _execute()
    if os.getpid() == pid:
        ending.end(error, lines)
    try:
        _shut_down()
    finally:
        os._exit(status)


def _detach(output: int, kept: int) -> None:
    os.setsid()
    processes.die_with_parent()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (output, 1), (output, 2)):
        os.dup2(source, target)
    processes.close_all_but(kept)


def _limit(job: Job) -> None:
    if job.cores:
        os.sched_setaffinity(0, job.cores)
    for kind, most in ((resource.RLIMIT_FSIZE, job.disk), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # The system's own limit is lower already.
            resource.setrlimit(kind, (most, most))
    with suppress(OSError):  # If the machine runs out of memory, the kernel takes a script, not the harness.
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")


def _move_in(job: Job) -> None:
    os.chdir(job.folder)
    os.environ.update(HOME=job.temp, TMPDIR=job.temp, JOBLIB_TEMP_FOLDER=job.temp)
    os.environ.update(job.env)
    tempfile.tempdir = None


def _become_main(folder: Path) -> None:
    main = types.ModuleType("__main__")
    path = str(folder / SCRIPT)
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    main.__annotations__ = {}
    sys.modules["__main__"] = sys.modules["__mp_main__"] = main
    sys.argv, sys.orig_argv = [SCRIPT], [sys.executable, SCRIPT]
    sys.path.insert(0, str(folder))
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()


def _execute() -> tuple[int, str, list[int]]:
    try:
        code = compile(Path(SCRIPT).read_bytes(), SCRIPT, "exec", dont_inherit=True)
        exec(code, vars(sys.modules["__main__"]))
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return (leaving.code or 0) & 0xFF, "", []
        print(leaving.code, file=sys.stderr)
        return 1, f"ExitError: the script exited with status 1: {leaving.code}", _lines(leaving)
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        with suppress(Exception, SystemExit):
            sys.excepthook(type(error), error, error.__traceback__)
        return 1, _describe(error), _lines(error)
    return 0, "", []


def _describe(error: BaseException) -> str:
    message = ""
    with suppress(Exception):
        message = str(error.msg if isinstance(error, SyntaxError) else error).strip()
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return f"{name}: {message}" if message else name


def _lines(error: BaseException) -> list[int]:
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 0))
    return [line for file, line in places if file == SCRIPT and line]


def _shut_down() -> None:
    """What the interpreter does on exit, but for taking the libraries apart, which is slow."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    _flush_files()
    for name in ("__main__", "__mp_main__"):
        sys.modules.pop(name, None)
    gc.collect()
    _flush_files()
    kernel.libc.fflush(None)


def _flush_files() -> None:
    """The server's own objects are frozen, so this visits only the script's."""
    any_file = io.IOBase.__mro__[1]
    for each in gc.get_objects():
        if issubclass(type(each), any_file):
            with suppress(Exception):
                each.flush()
