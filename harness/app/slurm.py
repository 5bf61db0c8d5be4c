"""Slurm through Hydra's submitit launcher, within what the site allows."""

import math
import re
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from hydra.core.singleton import Singleton
from omegaconf import DictConfig

from harness.common.errors import HarnessError
from harness.study.settings import Settings

STOCK = {"timeout_min": 60, "max_num_timeout": 0}
SPARE_MINUTES = 30  # start-up, waits for the model, blending and grading
STINT_MINUTES = 240  # of a run with no time budget; it is requeued if it needs more
MOST_REQUEUES = 20
STOCK_ARRAY_SIZE = 1001
POLL_SECONDS = 2.0
ROOM_SECONDS = 60.0  # between tries of a queue that is full


def size_jobs(config: DictConfig, runs: list[Settings], gpus: int) -> None:
    launcher = config.hydra.launcher
    if gpus and not any(launcher[name] for name in ("gpus_per_node", "gpus_per_task", "gres")):
        launcher.gpus_per_node = gpus
    if is_stock(config, "timeout_min"):
        wanted = max(map(_job_minutes, runs))
        launcher.timeout_min = min(wanted, _partition_minutes(launcher.partition) or wanted)
    if is_stock(config, "max_num_timeout"):
        launcher.max_num_timeout = MOST_REQUEUES
        launcher.additional_parameters.setdefault("requeue", True)


def is_stock(config: DictConfig, name: str) -> bool:
    typed = any(f".{name}=" in override for override in config.hydra.overrides.hydra)
    return not typed and config.hydra.launcher[name] == STOCK[name]


def most_minutes(run: Settings) -> int:
    seconds = run.budget.seconds or (run.budget.steps or 0) * (run.sandbox.timeout + run.retry.timeout)
    return math.ceil(seconds * 1.1 / 60) + SPARE_MINUTES


def _job_minutes(run: Settings) -> int:
    """A requeued job does its last node again, so a stint must hold a script with room to spare."""
    if run.budget.seconds:
        return most_minutes(run)
    return min(most_minutes(run), max(STINT_MINUTES, math.ceil(2 * run.sandbox.timeout / 60)))


def submit_and_wait(launcher: Any, jobs: list[list[str]]) -> None:
    """Hydra's own `launch` makes one array, and keeps the jobs' ids to itself."""
    executor = _executor(launcher.params)
    state = Singleton.get_state()
    calls = [(job, "hydra.sweep.dir", number, f"job_{number}", state) for number, job in enumerate(jobs)]
    submitted: list[Any] = []
    try:
        _submit(executor, launcher, calls, submitted)
        print(f"Their logs are in {executor.folder.parent}. Ctrl-C cancels the jobs.", flush=True)
        _wait(submitted)
    except (KeyboardInterrupt, HarnessError):
        _cancel(submitted)
        raise


def _executor(params: dict[str, Any]) -> Any:
    import submitit
    from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

    options = dict(params)
    folder, requeues = options.pop("submitit_folder"), options.pop("max_num_timeout")
    try:
        executor = submitit.AutoExecutor(folder, cluster="slurm", slurm_max_num_timeout=requeues)
    except RuntimeError as error:
        raise HarnessError(str(error)) from None
    parameters = {}
    for name, value in options.items():
        prefix = "" if name in BaseQueueConf.__annotations__ else "slurm_"
        parameters[prefix + name] = value
    executor.update_parameters(**parameters)
    return executor


def _submit(executor: Any, launcher: Any, calls: list[Any], submitted: list[Any]) -> None:
    """A limit on a user's queued jobs shows only in a rejection. The rest then follow as room is made."""
    from submitit.core.utils import FailedJobError

    size = largest = _array_size()
    waited = False
    while len(submitted) < len(calls):
        array = calls[len(submitted) : len(submitted) + size]
        try:
            submitted += executor.map_array(launcher, *zip(*array, strict=True))
        except FailedJobError as error:
            queue_is_full = "MaxSubmit" in str(error) or "GrpSubmit" in str(error)
            if not queue_is_full or (len(array) == 1 and not submitted):
                raise HarnessError(
                    f"Slurm rejected the jobs: {str(error).strip()}\n"
                    "hydra.launcher.partition, .account, .timeout_min and .mem_gb change what they ask for."
                ) from None
            if len(array) == 1:
                if not waited:
                    print(
                        "Slurm takes no more of your jobs now. The rest follow as there is room.", flush=True
                    )
                waited = True
                time.sleep(ROOM_SECONDS)
            size = max(1, len(array) // 2)
        else:
            print(f"Submitted {len(array)} runs as Slurm job {_array_id(submitted[-1])}.", flush=True)
            size = min(2 * size, largest)


def _wait(jobs: list[Any]) -> None:
    for job in jobs:
        while not job.done():
            time.sleep(POLL_SECONDS)


def _cancel(jobs: list[Any]) -> None:
    ids = list(dict.fromkeys(map(_array_id, jobs)))
    if not ids:
        return
    if _ask("scancel", *ids) is None:
        print(f"The jobs are still running. To cancel them: scancel {' '.join(ids)}", file=sys.stderr)
    else:
        print(f"Cancelled Slurm job {', '.join(ids)}.", file=sys.stderr)


def _array_id(job: Any) -> str:
    return str(job.job_id).partition("_")[0]


def _array_size() -> int:
    site = _ask("scontrol", "show", "config") or ""
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", site)
    return max(1, min(map(int, limits), default=STOCK_ARRAY_SIZE))


def _partition_minutes(names: str | None) -> int | None:
    """The time limit of the named partitions, or of the default one."""
    limits = []
    for line in (_ask("scontrol", "--oneliner", "show", "partition") or "").splitlines():
        fields = dict(re.findall(r"(\w+)=(\S*)", line))
        chosen = fields.get("PartitionName") in names.split(",") if names else fields.get("Default") == "YES"
        limit = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", fields.get("MaxTime", ""))
        if chosen and limit:
            days, hours, minutes = (int(part or 0) for part in limit.groups())
            limits.append((24 * days + hours) * 60 + minutes)
    return min(limits, default=None)


def _ask(*command: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    return None
