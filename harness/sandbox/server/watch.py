"""One script, watched from start to end."""

import os
import select
import signal
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from typing import Any

from . import processes, script, shortages, usage, verdict
from .ending import Ending
from .isolation import Isolation
from .messages import Job, encode
from .output import Output

_SAMPLE_SECONDS = 0.1
_SAMPLING_SHARE = 0.02  # Of one core. Samples that take long are spaced out, by up to a second.
_NOTABLE_GROWTH = 0.01  # Of the disk limit.
_CHUNK = 2**16


class Watch:
    """Forks the script's process before the job is known, so that no job waits for the fork."""

    def __init__(self, isolation: Isolation, alarm: processes.Alarm) -> None:
        self._isolation, self._alarm = isolation, alarm
        self._ending = Ending()
        self._over = threading.Event()
        self._seen = verdict.Observed()
        self._most_resident = 0  # of all its processes, with shared pages counted in each
        self._printed, printing = os.pipe()
        theirs, self._channel = socket.socketpair()
        self._pid = processes.start(lambda: script.run(theirs, isolation, printing, self._ending))
        os.close(printing)
        theirs.close()
        os.set_blocking(self._printed, False)

    def run(self, job: Job, interrupts: list[int]) -> dict[str, Any]:
        self._job, seen = job, self._seen
        kills, room = shortages.memory_kills(), usage.free_space(job)
        cpu_before = usage.cpu_seconds()
        self._output = Output(job.mark, job.kept_output, job.log)
        with closing(self._output), self._channel, self._isolation.attend(job, self._channel):
            seconds = self._oversee(interrupts)
        # A workspace may hold too many files to count after every command.
        worth_counting = job.command is None or room - usage.free_space(job) > job.disk * _NOTABLE_GROWTH
        if not seen.breach and worth_counting and usage.disk(job) >= job.disk:
            seen.breach = verdict.out_of_disk(job)
        score = self._output.score.text
        seen.output, seen.scored = self._output.text(), score is not None
        seen.memory_kills = shortages.memory_kills() - kills
        fault = verdict.judge(job, seen, self._ending)
        reply = {"output": seen.output, "score": score, "seconds": seconds, "status": seen.status}
        reply["cpu_seconds"] = usage.cpu_seconds() - cpu_before
        reply["peak_memory"] = max(seen.peak_memory, self._most_resident)
        return reply | vars(fault) if fault else reply

    def abandon(self) -> None:
        """For a job that could not be started."""
        if not self._over.is_set():
            self._channel.close()
            self._kill()
            os.close(self._printed)

    def _oversee(self, interrupts: list[int]) -> float:
        began = time.monotonic()
        with suppress(OSError):  # The verdict will say why.
            self._channel.sendall(encode(self._job))
            self._channel.shutdown(socket.SHUT_WR)
        sampler = threading.Thread(target=self._sample)
        sampler.start()
        try:
            self._follow(began + self._job.timeout, interrupts)
            return time.monotonic() - began
        finally:
            self._kill()
            while self._read():
                pass
            os.close(self._printed)
            sampler.join()

    def _follow(self, deadline: float, interrupts: list[int]) -> None:
        watched = [self._printed, self._alarm.fileno(), *interrupts]
        while not self._seen.breach and self._seen.status is None:
            ready = select.select(watched, [], [], min(max(deadline - time.monotonic(), 0), 3600))[0]
            if self._printed in ready and not self._read():
                watched.remove(self._printed)
            if self._alarm.fileno() in ready:
                self._alarm.reset()
                self._reap()
            if set(interrupts) & set(ready):
                raise OSError("it was stopped while the script ran")
            if self._seen.status is None and time.monotonic() >= deadline:
                self._seen.breach = verdict.out_of_time(self._job)

    def _reap(self) -> None:
        while self._seen.status is None:
            pid, status, used = os.wait4(-1, os.WNOHANG)
            if pid == self._pid:
                self._seen.status = os.waitstatus_to_exitcode(status)
                self._note_memory(used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
            elif not pid:
                return

    def _kill(self) -> None:
        self._over.set()
        if self._seen.status is None:
            os.kill(self._pid, signal.SIGKILL)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        processes.kill_descendants()

    def _read(self) -> bool:
        try:
            data = os.read(self._printed, _CHUNK)
        except BlockingIOError:
            return False
        self._output.add(data)
        return bool(data)

    def _sample(self) -> None:
        """In a thread, so that measuring a million files does not hold up the time limit."""
        job, cost = self._job, 0.0
        while not self._over.wait(min(max(_SAMPLE_SECONDS, cost / _SAMPLING_SHARE), 1)):
            began = time.thread_time()
            resident = processes.descendants()
            self._most_resident = max(self._most_resident, sum(resident.values()))
            self._note_memory(usage.memory(resident, shortages.fair_memory(job)))
            if self._seen.peak_memory > job.memory:
                self._stop_for(verdict.out_of_memory(job))
            elif usage.disk(job, resident, give_up=self._over) >= job.disk:
                self._stop_for(verdict.out_of_disk(job))
            cost = time.thread_time() - began

    def _note_memory(self, used: int) -> None:
        self._seen.peak_memory = max(self._seen.peak_memory, used)

    def _stop_for(self, breach: verdict.Fault) -> None:
        self._seen.breach = self._seen.breach or breach
        self._alarm.ring()
