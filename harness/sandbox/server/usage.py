"""The memory, processor time and disk space that a script really uses."""

import os
import resource
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from .messages import Job

_BLOCK = 4096


def cpu_seconds() -> float:
    """Of all the processes that have ended below this one."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def memory(resident: dict[int, int], matters_from: int) -> int:
    """Resident sizes are cheap to read but count shared pages many times, so they only raise suspicion."""
    if sum(resident.values()) < matters_from:
        return 0
    return sum(_share(pid, size) for pid, size in resident.items())


def _share(pid: int, resident: int) -> int:
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except PermissionError:
        return resident
    except OSError:
        return 0
    return sum(int(line.split()[1]) * 1024 for line in text.splitlines() if line.startswith("Pss:"))


def disk(job: Job, pids: Iterable[int] = (), give_up: threading.Event | None = None) -> int:
    sizes = {}
    for file in chain(_named(job), _deleted_but_open(pids)):
        if give_up and give_up.is_set():
            break
        sizes[file.st_dev, file.st_ino] = size_on_disk(file)
    return sum(sizes.values()) - job.given_bytes


def size_on_disk(file: os.stat_result) -> int:
    return max(file.st_size, file.st_blocks * 512, _BLOCK)


def free_space(job: Job) -> int:
    disks = [os.statvfs(job.folder), os.statvfs(job.temp)]
    return sum(each.f_bfree * each.f_frsize for each in disks)


def _named(job: Job) -> Iterator[os.stat_result]:
    pending = [job.folder, job.temp]
    for folder in pending:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)


def _deleted_but_open(pids: Iterable[int]) -> Iterator[os.stat_result]:
    for pid in pids:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                status = descriptor.stat()
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    yield status
