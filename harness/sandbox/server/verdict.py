"""Why a script failed, and whose fault that is. The machine's faults are raised as OSError."""

import re
import signal
from dataclasses import dataclass, field

from . import shortages, usage
from .ending import Ending
from .messages import Job

_TELLS_OF_A_KILL = re.compile(r"SIGKILL|Killed|signal 9")


@dataclass(frozen=True)
class Fault:
    error: str
    failure: str = "error"  # A value of the harness's `Failure`.
    error_lines: list[int] = field(default_factory=list)


@dataclass
class Observed:
    status: int | None = None  # Negative for a signal. None if the supervisor stopped it.
    breach: Fault | None = None
    peak_memory: int = 0
    memory_kills: int = 0
    output: str = ""
    scored: bool = False


class Starved(OSError):
    """The kernel killed a script that kept to its share of memory."""


def out_of_time(job: Job) -> Fault:
    limit = round(job.timeout, 1)
    return Fault(f"TimeoutError: the {job.noun} exceeded its time limit of {limit:g} seconds", "timeout")


def out_of_memory(job: Job) -> Fault:
    limit = job.memory / 2**30
    return Fault(f"MemoryError: the {job.noun} exceeded its memory limit of {limit:.3g} GB", "memory")


def out_of_disk(job: Job) -> Fault:
    limit = job.disk / 2**30
    return Fault(f"DiskFullError: the {job.noun} exceeded its disk limit of {limit:.3g} GB", "disk")


def judge(job: Job, seen: Observed, ending: Ending) -> Fault | None:
    if refusal := ending.refusal():
        raise OSError(refusal)
    if seen.breach:
        return seen.breach
    if seen.peak_memory > job.memory:
        return out_of_memory(job)
    fault = _own_fault(job, seen, ending)
    complaint = f"{seen.output}\n{fault.error}" if fault else ""
    if place := shortages.full_disk(job, complaint):
        return _blame_for_disk(job, place)
    if seen.memory_kills and _TELLS_OF_A_KILL.search(complaint):
        return _blame_for_memory(job, seen)
    shortages.check_spares(complaint)
    return fault


def _own_fault(job: Job, seen: Observed, ending: Ending) -> Fault | None:
    finished, error, lines = ending.outcome()
    if error:
        return Fault(error, "memory" if error.partition(":")[0] == "MemoryError" else "error", lines)
    if seen.status and seen.status < 0:
        return Fault(f"CrashError: the {job.noun} was ended by {_signal(-seen.status)}")
    abrupt = not finished and job.command is None
    if seen.status or (abrupt and not seen.scored):
        how = ", abruptly, as by os._exit()" if abrupt else ""
        return Fault(f"ExitError: the {job.noun} exited with status {seen.status}{how}")
    return None


def _blame_for_disk(job: Job, place: str) -> Fault:
    if usage.disk(job) < shortages.fair_room(job):
        raise OSError(f"the disk or quota that holds {place} is full. Make room, then resume.")
    return Fault(f"DiskFullError: the {job.noun} filled the disk", "disk")


def _blame_for_memory(job: Job, seen: Observed) -> Fault:
    if seen.peak_memory < shortages.fair_memory(job):
        raise Starved("the machine is short of memory. Run fewer jobs at once, or lower sandbox.memory_gb.")
    return Fault(f"MemoryError: the {job.noun} used up the machine's memory", "memory")


def _signal(number: int) -> str:
    try:
        return f"{signal.Signals(number).name} ({signal.strsignal(number)})"
    except ValueError:
        return f"signal {number}"
