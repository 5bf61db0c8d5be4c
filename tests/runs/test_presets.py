from importlib.util import find_spec

import pytest
from support import results_in

from harness.app.config import hydra_app
from harness.app.grid import Grid
from harness.app.launchers import size_launcher
from harness.app.readiness import describe
from harness.tasks.listing import shipped_definitions

SIZES = {
    "debug_consultant": (9, 4, 10),
    "hpo": (9, 8, 10),
    "thompson_aide": (9, 3, 10),
    "thompson_mlevolve": (9, 2, 10),
    "adversarial_eda": (9, 4, 10),
    "weco_kaggle_lite": (16, 1, 3),
    "search_vs_shell": (9, 4, 10),
    "aide_vs_one_shot": (4, 2, 3),
}


def planned(*overrides):
    with hydra_app() as app:
        grid = Grid(app, "config", list(overrides))
        return grid.config, [job.settings for job in grid.jobs()]


@pytest.mark.parametrize("name", SIZES)
def test_tasks_arms_and_seeds(name):
    config, runs = planned(f"+experiment={name}", "task=abalone")
    every_task = {task.strip() for task in config.hydra.sweeper.params.task.split(",")}
    assert every_task <= shipped_definitions().keys()
    arms, seeds = {(run.agent_name, run.label) for run in runs}, {run.seed for run in runs}
    assert (len(every_task), len(arms), len(seeds)) == SIZES[name] and len(runs) == len(arms) * len(seeds)
    assert all(map(make_sense, runs))


def make_sense(run):
    return run.budget.seconds and run.budget.usd


def test_the_plan_states_the_most_time_and_money():
    _, runs = planned("+experiment=thompson_mlevolve", "task=abalone")
    assert describe(20, 10, runs[:10], 4).splitlines() == [
        "20 runs: 10 finished, 10 to do.",
        "Time: at most 20.0 h of search in all; 6.0 h with 4 at a time.",
        "Money: at most $250.00.",
    ]


@pytest.mark.parametrize(("memory_gb", "expected"), [(7, (8, 2)), (15, (4, 4))])
def test_joblib_is_sized_to_cores_and_memory(monkeypatch, memory_gb, expected):
    monkeypatch.setattr("harness.app.launchers.available_cores", lambda: 16)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 64 * 2**30}))
    sized = planned(
        "task=abalone", "hydra/launcher=joblib", "sandbox.cores=2", f"sandbox.memory_gb={memory_gb}"
    )
    size = size_launcher(*sized)
    assert (size.at_once, size.cores) == expected


def test_launchers_ask_for_gpus_and_share_them_out(monkeypatch):
    monkeypatch.setattr("harness.app.launchers.available_cores", lambda: 64)
    monkeypatch.setattr("harness.app.launchers.available_gpus", lambda: ["gpu"] * 8)
    each_four = ["task=abalone", "workers=2", "sandbox.gpus=2", "sandbox.memory_gb=0.01"]
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 64 * 2**30}))
    assert size_launcher(*planned(*each_four, "hydra/launcher=joblib")).at_once == 2
    if find_spec("ray"):
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        config, runs = planned(*each_four, "hydra/launcher=ray")  # which does not start Ray
        size_launcher(config, runs)
        assert config.hydra.launcher.ray.remote == {"num_gpus": 4, "num_cpus": 2}


def test_slurm_jobs_ask_for_what_a_run_needs(monkeypatch):
    monkeypatch.setattr("harness.app.slurm._ask", lambda *command: None)
    pytest.importorskip("submitit")
    config, runs = planned("+experiment=hpo", "task=abalone", "variant=hpo", "hydra/launcher=submitit_slurm")
    size_launcher(config, runs)
    launcher = config.hydra.launcher
    assert (launcher.cpus_per_task, launcher.mem_gb) == (22, 97) and 120 < launcher.timeout_min < 180


def test_a_preset_can_be_rehearsed_judged_and_reported(cli, tmp_path, fake_sandbox):
    small = [
        "task=breast-cancer",
        "agent=aide",
        "seed=0",
        "budget.steps=2",
        "cv_folds=1",
        "mlflow.enabled=false",
    ]
    out = cli(
        "run",
        "+experiment=adversarial_eda",
        "llm=offline",
        "llm.credulity=1",
        *small,
        f"results_dir={tmp_path}",
    )
    assert "2 runs: 0 finished, 2 to do." in out.out and "Money: none" in out.out
    assert [result["offline"] for result in results_in(tmp_path)] == [True, True]
    judged = cli("judge", tmp_path).out
    assert (
        "baseline seed=0: no to every question" in judged
        and "eda seed=0: acknowledged, changed_features" in judged
    )
    assert "offline" in cli("report", tmp_path).out.lower()
    assert list((tmp_path / "report").rglob("eda*.csv"))
