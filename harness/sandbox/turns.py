"""A run's share of the machine: what each script gets, and how many may run at once."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import lru_cache

import psutil

from harness.common.errors import HarnessError
from harness.sandbox.cores import available_cores, claim, claim_gpus
from harness.sandbox.execution import Execution
from harness.sandbox.gpus import available_gpus
from harness.sandbox.settings import Limits

_MOST_IN_A_TURN = 4
_SHARING_SLACK = 1.15  # by which scripts in one turn may together want more cores than it has
_MEMORY_MARGIN = 1.5

Devices = tuple[list[int], list[str]]  # cores and GPUs


class Turns:
    def __init__(self, limits: Limits, workers: int, total_cores: int | None) -> None:
        self._limits = limits
        self._gpus = [] if limits.gpus == 0 else available_gpus()
        self.gpus = [gpu.name for gpu in self._gpus[: limits.gpus]]  # those of one script
        self.cores, self.slots = divide(limits, workers, total_cores, len(self._gpus))
        self.lanes = 1 if self.gpus else min(self.cores, _MOST_IN_A_TURN)  # scripts in one turn, at most
        self._held: ContextVar[Devices | None] = ContextVar("held", default=None)
        # A sandbox may outlive an event loop; asyncio's locks may not.
        self._free_slots = lru_cache(1)(lambda loop: asyncio.Semaphore(self.slots))

    @asynccontextmanager
    async def take(self) -> AsyncIterator[Devices]:
        """One script's cores and GPUs. All that is started within a turn shares them, up to `room_for`."""
        if held := self._held.get():
            yield held
            return
        devices = [gpu.id for gpu in self._gpus]
        async with self._free_slots(asyncio.get_running_loop()):
            with claim(self.cores) as cores, claim_gpus(self._limits.gpus or 0, devices) as gpus:
                token = self._held.set((cores, gpus))
                try:
                    yield cores, gpus
                finally:
                    self._held.reset(token)

    def room_for(self, execution: Execution) -> int:
        """How many runs like this one fit into one script's cores and memory."""
        memory = min(self._limits.memory_gb * 2**30, psutil.virtual_memory().total)
        cores_used = execution.cpu_seconds / (execution.seconds or math.inf) / self.cores
        memory_used = execution.peak_memory / memory
        share = max(cores_used / _SHARING_SLACK, memory_used * _MEMORY_MARGIN, 1 / self.lanes)
        return 1 if execution.error else max(1, int(1 / share))


def divide(limits: Limits, workers: int, total_cores: int | None, gpus: int) -> tuple[int, int]:
    """Each script's cores, and how many scripts run at once."""
    available = available_cores()
    total = min(total_cores or available, available)
    most = gpus // limits.gpus if limits.gpus else total
    if not most:
        raise HarnessError(
            f"sandbox.gpus is {limits.gpus}, but nvidia-smi and CUDA_VISIBLE_DEVICES offer {gpus} here."
        )
    cores = min(math.ceil(limits.cores), total) if limits.cores else total // min(workers, total, most)
    return cores, min(total // cores, most)
