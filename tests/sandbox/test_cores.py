import asyncio
import os
import sys
import uuid

import pytest

from harness.sandbox import Execution, Limits, available_cores
from harness.sandbox.cores import cgroup_quotas, claim
from harness.sandbox.turns import Turns, divide

two_cores = pytest.mark.skipif(available_cores() < 2 or sys.platform != "linux", reason="needs two cores")


@pytest.mark.parametrize(
    ("cores", "workers", "total", "expected"),
    [
        (None, 1, None, (8, 1)),
        (None, 3, None, (2, 4)),
        (None, 20, None, (1, 8)),
        (None, 2, 4, (2, 2)),
        (3, 4, None, (3, 2)),
        (22, 1, 99, (8, 1)),
    ],
)
def test_cores_are_divided_into_slots(monkeypatch, cores, workers, total, expected):
    monkeypatch.setattr("harness.sandbox.turns.available_cores", lambda: 8)
    assert divide(Limits(cores=cores), workers, total, gpus=0) == expected


def test_quotas_of_both_cgroup_versions_and_of_parents(tmp_path):
    files = {
        "cgroup": "0::/job/step\n3:cpu,cpuacct:/box\n2:memory:/job\n",
        "job/cpu.max": "250000 100000\n",
        "job/step/cpu.max": "max 100000\n",
        "cpu/cpu.cfs_quota_us": "-1\n",
        "cpu/cpu.cfs_period_us": "100000\n",
        "cpu/box/cpu.cfs_quota_us": "50000\n",
        "cpu/box/cpu.cfs_period_us": "100000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_quotas(tmp_path / "cgroup", tmp_path)) == [3, 1]


@two_cores
def test_processes_take_free_cores_first_and_never_wait(harness_process):
    registry, allowed = uuid.uuid4().hex, os.sched_getaffinity(0)
    other = harness_process(f"""
        import time
        from harness.sandbox.cores import claim
        with claim(1, {registry!r}) as cores:
            print(*cores, flush=True)
            time.sleep(100)
    """)
    taken = int(other.stdout.readline())
    with claim(len(allowed) - 1, registry) as rest, claim(len(allowed), registry) as shared:
        assert set(rest) == allowed - {taken}
        assert set(shared) == allowed


@two_cores
def test_libraries_use_the_scripts_share_of_the_cores(ml_on_one_core):
    counts = ml_on_one_core.prints("""
        import joblib, lightgbm, os, threadpoolctl, xgboost, numpy as np
        X = np.random.rand(999, 9)
        for n_jobs in (None, -1):
            lightgbm.LGBMRegressor(n_jobs=n_jobs, n_estimators=2, verbose=-1).fit(X, X[:, 0])
            xgboost.XGBRegressor(n_jobs=n_jobs, n_estimators=2).fit(X, X[:, 0])
        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        threads = len(os.listdir("/proc/self/task"))
        print({len(os.sched_getaffinity(0)), joblib.effective_n_jobs(-1), threads, *pools})
        assert joblib.Parallel(n_jobs=2)(joblib.delayed(abs)(x) for x in (-1, -2)) == [1, 2]
    """)
    assert counts == "{1}"


@two_cores
def test_scripts_run_side_by_side_up_to_the_number_of_slots(new_node):
    node = new_node(workers=3, total_cores=2)
    code = """
        import os, time
        print(time.monotonic())
        open(f"input/{os.getpid()}.started", "w").close()
        while len(os.listdir("input")) < 3: time.sleep(0.01)
        print(time.monotonic())
    """

    async def three():
        return await asyncio.gather(*(node.start(code, name) for name in "abc"))

    first, second, third = sorted([float(t) for t in each.output.split()] for each in asyncio.run(three()))
    assert second[0] < first[1]
    assert third[0] > min(first[1], second[1])


@two_cores
def test_scripts_in_one_turn_run_together_on_its_cores(new_node):
    node = new_node(total_cores=2)
    code = """
        import os, time
        open(f"input/{os.getpid()}.started", "w").close()
        while len(os.listdir("input")) < 3: time.sleep(0.01)
        print(sorted(os.sched_getaffinity(0)))
    """

    async def two():
        async with node.sandbox.turns.take() as (cores, _):
            return cores, await asyncio.gather(*(node.start(code, name) for name in "ab"))

    cores, executions = asyncio.run(two())
    assert [each.output.strip() for each in executions] == [str(sorted(cores))] * 2


def test_processor_time_counts_that_of_processes_left_behind(node):
    execution = node.run("""
        import os, time
        reading, writing = os.pipe()
        if not os.fork():
            while time.process_time() < 0.2: pass
            os.write(writing, b"!")
            time.sleep(100)
        os.read(reading, 1)
    """)
    assert execution.cpu_seconds >= 0.2 and execution.peak_memory > 2**20


@pytest.mark.parametrize(
    ("cpu_seconds", "eighths", "error", "room"),
    [
        (10, 1, None, 4),
        (30, 1, None, 3),
        (75, 1, None, 1),
        (10, 2.5, None, 2),
        (10, 7, None, 1),
        (10, 1, "E", 1),
        (0, 0, None, 4),
    ],
)
def test_room_beside_a_script_follows_its_cores_and_memory(monkeypatch, cpu_seconds, eighths, error, room):
    monkeypatch.setattr("harness.sandbox.turns.available_cores", lambda: 8)
    used = Execution(error=error, seconds=10, cpu_seconds=cpu_seconds, peak_memory=eighths * 2**27)
    assert Turns(Limits(memory_gb=1, gpus=0), 1, None).room_for(used) == room
