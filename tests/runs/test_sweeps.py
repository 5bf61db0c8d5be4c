import json
import re

import pytest
import yaml
from scripted_server import failure
from support import results_in, step_of

from harness.analysis.stats import seeds_needed
from harness.study.stopping import stopped
from harness.tasks.catalog import load_task

THOMPSON = ["variant=baseline,thompson", "variant.thompson.backtrack_threshold=2,3"]


def test_a_variants_setting_is_swept_beside_baseline_and_seed_by_seed(study, results):
    study("-m", "seed=0,1", *THOMPSON)
    in_order = sorted(results_in(results), key=lambda result: result["started_at"])
    threshold = "variant.thompson.backtrack_threshold"
    assert [(run["seed"], run["arm_settings"].get(threshold)) for run in in_order] == [
        (seed, value) for seed in (0, 1) for value in (None, 2, 3)
    ]


@pytest.mark.parametrize("typed", ["variant.thompson.windw=2,3", "variant.tompson.window=2"])
def test_a_misspelt_setting_is_still_refused(study, results, typed):
    done = study("-m", "variant=baseline,thompson", typed, check=False)
    assert "Did you mean 'variant.thompson.window'" in done.err and not results.exists()


def test_cfg_job_shows_each_run_of_a_seed(study, results):
    shown = list(yaml.safe_load_all(study("-m", *THOMPSON, "seed=0,1", "--cfg", "job").out))
    parts = [config["variant"].get("thompson", {}) for config in shown]
    assert [part.get("backtrack_threshold") for part in parts] == [None, 2, 3] and not results.exists()


def test_a_task_that_only_the_catalog_knows_can_be_named(study, results, monkeypatch):
    monkeypatch.setattr("harness.app.config.load_task", lambda name: load_task("breast-cancer"))
    study("task=known-to-the-catalog")
    assert "1 finished" in study("-m", "task=also-known,breast-cancer").out


def test_two_of_six_jobs_fail(study, cli, model, results):
    model.trouble = lambda request: request.body["seed"] in (1, 4) and failure(500, "down")
    done = study("-m", "seed=range(6)", "+llm.params.seed=${seed}", "retry.attempts=1", check=False)
    assert done.code and [result["seed"] for result in results_in(results)] == [0, 2, 3, 5]
    for seed in (1, 4):
        assert f"seed={seed}: The model server is not answering" in done.err
    assert "4 finished, 0 running, 2 failed" in cli("status", results).out


@pytest.mark.parametrize("served", [0, 1])
def test_a_refusal_stops_the_sweep_with_one_message(study, model, results, served):
    model.trouble = lambda _: len(model.requests) > served and failure(429, "Pay up", "insufficient_quota")
    done = study("-m", "seed=range(4)", check=False)
    assert done.code and (done.out + done.err).count("Pay up") == 1
    assert len(model.requests) == served + 1 and results_in(results) == []


def test_a_sweep_names_every_unprepared_task_before_it_starts(study, results):
    done = study("-m", "task=titanic,abalone,cat-in-the-dat", check=False)
    assert "harness prepare titanic" in done.err and "harness prepare cat-in-the-dat" in done.err
    assert not results.exists()


def test_a_sweep_stores_no_password_of_a_url(study, model, results):
    study("-m", f"llm.base_url='{model.url.replace('//', '//me:hunter2@')}'")
    assert results_in(results)
    assert not any(b"hunter2" in path.read_bytes() for path in results.rglob("*") if path.is_file())


def test_a_run_that_the_rule_stops_is_no_failure_and_is_not_left_waiting(
    study, cli, model, results, monkeypatch
):
    monkeypatch.setattr("harness.app.job.stopped", lambda settings: "Decided." if settings.seed else None)
    sweep = ["-m", "variant=baseline,debug", "seed=range(3)", "study.stop=sequential"]
    assert "4 were not needed" in study(*sweep).out and model.steps == [0, 0]
    assert "2 finished, 0 running, 0 failed, 0 waiting" in cli("status", results).out
    monkeypatch.setattr("harness.app.job.stopped", stopped)  # by which the comparison is open again
    assert "4 to do" in study(*sweep).out and len(model.steps) > 2


@pytest.mark.parametrize(("slip", "said"), [("seed=range(0)", "has no runs"), ("~agent", "Name an agent")])
def test_a_sweep_of_nothing_is_refused(study, slip, said):
    assert said in study("-m", slip, check=False).err


def test_a_sweep_may_have_no_parameters_for_its_model(study):
    assert "1 of 1 runs are finished" in study("-m", "llm.params=null").out


def test_status_counts_an_extensions_money_once(study, cli, results):
    study("llm.price.input=10", "llm.price.output=100")
    cli("extend", results, "budget.steps=3")
    assert "Spent: $0.06" in cli("status", results).out


def test_results_record_the_gpus_and_a_broken_library(study, results, fake_sandbox, monkeypatch):
    async def ready(sandbox):
        sandbox.broken_libraries = {"torch": "OSError: no libcudart"}

    monkeypatch.setattr(fake_sandbox, "ready", ready)
    assert "torch is installed, but scripts cannot import it" in study("sandbox.gpus=1").err
    (result,) = results_in(results)
    assert (result["gpus"], list(result["broken_libraries"])) == (["A fake GPU"], ["torch"])


def test_a_dry_run_calls_nothing_and_writes_nothing(study, model, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    out = study("-m", *THOMPSON, "seed=0,1", "study.dry_run=true", "mlflow.enabled=true").out
    assert "new      breast-cancer aide thompson seed=1 variant.thompson.backtrack_threshold=3\n" in out
    assert "6 runs: 0 finished" in out and "1 runs" in study("study.dry_run=true").out
    assert model.requests == [] and list(tmp_path.iterdir()) == []


def test_a_dry_run_estimates_time_money_and_the_detectable_effect(study, model, results):
    study("-m", "seed=0,1")
    for path, score in zip(sorted(results.rglob("result.json")), (0.7, 0.9), strict=True):
        path.write_text(
            json.dumps(json.loads(path.read_text()) | {"score": score, "seconds": 60, "cost_usd": 0.5})
        )
    seeds = seeds_needed(1.0)
    sweep = ["-m", "variant=baseline,debug", f"seed=range({seeds})", "study.dry_run=true"]
    out = study(*sweep).out
    assert seeds == 17 and "34 runs: 2 finished" in out and "about 32.0 min of search, $16.00" in out
    assert 0.97 < float(re.search(r"([\d.]+) if it holds on every task", out)[1]) <= 1
    assert "breast-cancer: 0.14 in roc_auc" in out
    assert "about 1.1 h of search, $34.00" in study(*sweep, "budget.steps=100", "budget.usd=1").out
    assert [step_of(request) for request in model.requests] == [None, 0, 0]
