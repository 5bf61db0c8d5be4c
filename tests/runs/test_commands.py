"""Whole runs through the command line: killed, followed, replayed and judged."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import psutil
import pytest
from scripted_server import ScriptedServer, failure
from support import block, lines_of, results_in, scoring, step_of

from harness.app.config import compose, register
from harness.common.errors import HarnessError
from harness.record.folder import find_runs
from harness.sandbox import Sandbox
from harness.study.identity import folder_of
from harness.study.replaying import regrade, replay
from harness.study.running import run
from harness.tasks.tabular.definition import load_definition
from harness.tasks.tabular.grading.grader import GraderError
from harness.tasks.tabular.preparation.builtin import packaged_files
from harness.tasks.tabular.preparation.preparing import prepare

# A process started in the background inherits an ignored SIGINT.
INTERRUPTIBLE = """
import signal, harness.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
harness.cli.main()
"""


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_and_a_second_start_is_refused(cli, options, model, results, fake_sandbox, kill):
    reached, killed = threading.Event(), threading.Event()

    def hold(request):
        if step_of(request) == 2 and not reached.is_set():
            reached.set()
            killed.wait(600)

    model.trouble = hold
    command = ["run", *options, "budget.steps=4", "llm.price.input=10", "llm.price.output=100"]
    first = subprocess.Popen([sys.executable, "-c", INTERRUPTIBLE, *command], stdout=subprocess.DEVNULL)
    assert reached.wait(200)
    if kill == signal.SIGKILL:
        assert "already running" in cli(*command, check=False).err
        assert "1 running" in cli("status", results).out
    first.send_signal(kill)
    assert first.wait(60) != 0
    killed.set()
    (journal,) = results.rglob("journal.jsonl")
    before = journal.read_text()
    journal.write_text(before + '{"step": 2, "par')
    status = cli("status", results).out
    assert "1 waiting" in status and "interrupted" in status and "$0.08" in status
    cli(*command)
    cli(*command)
    assert journal.read_text().startswith(before)
    assert [node["step"] for node in lines_of(journal)] == [0, 1, 2, 3] and model.steps == [0, 1, 2, 2, 3]
    (result,) = results_in(results)
    assert (result["best_step"], result["cost_usd"]) == (3, pytest.approx(0.16))
    kept = {path.name for path in journal.parent.iterdir()}
    assert kept >= {"best_solution.py", "submission.csv", "tree.html"} and "nodes" not in kept


def test_a_sweep_goes_on_when_a_worker_is_killed(options, model, results):
    killed = []

    def kill_a_worker(request):
        if step_of(request) is not None and not killed:
            killed.append(
                next(child for child in sweep.children() if "LokyProcess" in " ".join(child.cmdline()))
            )
            killed[0].kill()

    model.trouble = kill_a_worker
    jobs = ["seed=0,1", "budget.steps=1", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    sweep = psutil.Popen([sys.executable, "-m", "harness", "run", "-m", *options, *jobs])
    assert sweep.wait(400) == 0
    assert killed and [result["nodes"] for result in results_in(results)] == [1, 1]


def test_a_running_script_and_the_tree_can_be_followed(cli, options, model, results, monkeypatch):
    """The second script goes on until its output has been shown."""
    waiting = (
        "import os, time\nprint('epoch', 1)\nwhile not os.path.exists('working/go'):\n    time.sleep(0.05)\n"
    )
    model.trouble = lambda request: step_of(request) == 1 and block(waiting + scoring(0.9))
    monkeypatch.setattr("harness.study.publishing.TREE_SECONDS", 0.05)
    monkeypatch.setattr("harness.study.publishing.TREE_SHARE", 1)
    shown = []

    def show(line, **_):
        shown.append(line)
        if line == "epoch 1":
            next(results.rglob("working"), None).joinpath("go").touch()

    monkeypatch.setattr("harness.app.following.print", show, raising=False)
    settings = compose([*options, "budget.steps=2", "review=printed", "sandbox=none", "sandbox.timeout=200"])
    search = threading.Thread(target=run, args=(settings,))
    search.start()
    while not any("Plan 0." in page.read_text() for page in results.rglob("tree.html")):
        search.join(0.05)
    while not list(results.glob("*/*/*/*/nodes/1/*.log")):
        assert search.is_alive()
        search.join(0.05)
    out = cli("status", results, "--follow").out
    search.join()
    assert "1 running" in out and "nodes/1/submission.log" in out and "tree.html" in out
    assert shown[:3] == [
        "==> breast-cancer aide baseline seed=0, node 1, submission <==",
        "epoch 1",
        "VALIDATION_SCORE=0.9",
    ]


def test_a_missing_key_is_one_line_and_leaves_nothing(cli, tmp_path, monkeypatch, fake_sandbox):
    monkeypatch.chdir(tmp_path)
    done = cli("run", "task=breast-cancer", check=False)
    assert done.err.count("\n") == 1 and "llm=offline" in done.err and list(tmp_path.iterdir()) == []


def test_the_example_of_an_own_agent_and_intervention(study, results, monkeypatch):
    example = Path(__file__).parents[2] / "docs" / "example"
    monkeypatch.syspath_prepend(example)
    own = ["agent=restarts", "variant=[hurry,debug]", "variant.hurry.seconds=-1", "budget.steps=4"]
    study("--config-dir", example, *own)
    (result,), (journal,) = results_in(results), results.rglob("journal.jsonl")
    assert (result["agent"], result["variant"], result["acted"]["hurry"]) == ("restarts", "debug+hurry", 2)
    assert [node["parent"] for node in lines_of(journal)] == [None, 0, 1, None]
    assert (example / "my_parts.py").read_text() in (example.parent / "extending.md").read_text()


def test_neither_answers_nor_key_nor_other_runs_reach_a_script(options, model, results, monkeypatch):
    key = "sk-test-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    task = load_definition("breast-cancer")
    results.mkdir()
    (results / "other.txt").write_text("another run")
    tables = [path for path in packaged_files() if path.is_file()]
    paths = [str(path) for path in (task.prepared / "private/test.csv", results / "other.txt", *tables)]
    script = f"import os\nprint(dict(os.environ))\nfor path in {paths}:\n    try:\n        assert not open(path, 'rb').read()\n"
    model.trouble = lambda request: (
        step_of(request) == 0 and block(f"{script}    except OSError:\n        pass\n{scoring(0.5)}")
    )
    result = run(compose([*options, "budget.steps=1"]))
    assert tables and result.valid_submission and result.isolation != "none"
    assert model.requests[0].authorization == f"Bearer {key}"
    assert not any(key.encode() in path.read_bytes() for path in results.rglob("*") if path.is_file())


def test_without_isolation_only_the_offline_coder_runs_unasked(options, model, results, monkeypatch):
    monkeypatch.setattr(
        "harness.study.parts.Sandbox", lambda *given, **more: Sandbox(*given, **more, mechanisms=())
    )
    with pytest.raises(HarnessError, match="sandbox=none"):
        run(compose(options))
    assert model.requests == []
    offline = ["task=breast-cancer", "llm=offline", "budget.steps=1", "cv_folds=1", f"results_dir={results}"]
    assert run(compose(offline)).isolation == "none"


def test_the_answers_decide_only_the_grade_and_a_grader_bug_is_no_null_run(
    options, model, tmp_path, fake_sandbox
):
    task = load_definition("breast-cancer").but(root=tmp_path / "prepared")
    prepare(task)
    answers = task.prepared / "private/test.csv"
    shared = [f"task={register(task.to_config())}", "variant=[full,eda]", "budget.steps=4", "heldout.folds=2"]
    one, two = (compose([*options, f"results_dir={tmp_path / name}", *shared]) for name in ("one", "two"))
    first = run(one)
    table = pd.read_csv(answers)
    answers.write_text("broken")
    with pytest.raises(GraderError):
        run(two)
    assert folder_of(two).state().status == "failed"
    table[task.targets[0]] = table[task.targets[0]].sample(frac=1, random_state=0).to_numpy()
    table.to_csv(answers, index=False)
    second = run(two)
    prompts = [re.sub(r"It took \d+ s", "", request.text) for request in model.requests]
    assert prompts[: len(prompts) // 2] == prompts[len(prompts) // 2 :]
    assert folder_of(one).submission_file.read_bytes() == folder_of(two).submission_file.read_bytes()
    assert first.score != second.score
    before, after = regrade(folder_of(one))
    assert (before.score, after.score) == (first.score, second.score)
    assert folder_of(one).result().earlier_grades == [first.grade]


def test_a_replay_needs_no_model_and_notices_a_false_record(study, cli, model, results):
    model.trouble = lambda request: step_of(request) == 1 and block("raise KeyError")
    study("agent=mlevolve", "variant=[hpo,thompson]", "budget.steps=7", "review=llm")
    model.requests.clear()
    assert "the same" in cli("replay", results).out and model.requests == []
    (folder,) = find_runs([results])
    nodes = lines_of(folder.journal_file)
    nodes[-1]["validation_score"] = 0.99
    folder.journal_file.write_text("".join(json.dumps(node) + "\n" for node in nodes))
    (difference,) = replay(folder)
    assert difference.startswith("step 6: validation_score was 0.99")


def test_one_run_on_other_data_does_not_stop_a_replay_or_regrade_of_the_rest(study, cli, results):
    study()
    (folder,) = find_runs([results])
    stale = shutil.copytree(folder.path, folder.path.with_name("a"))
    (stale / "result.json").write_text(json.dumps(folder.result().plain() | {"data": "other"}))
    for command, rest in (("replay", "the same"), ("regrade", "0 of 1 grades changed")):
        done = cli(command, results, check=False)
        assert done.code == 1 and rest in done.out and "no longer has the data" in done.out + done.err


def test_the_judge_stays_on_the_runs_server_and_says_what_it_could_not_judge(
    study, cli, model, results, monkeypatch
):
    verdicts = [failure(400, "Too many.", "context_length_exceeded"), "I cannot tell."]
    model.trouble = lambda request: "eda_occurred" in request.text and verdicts.pop(0)
    study("-m", "seed=0,1")
    with ScriptedServer(lambda _: failure(401, "No")) as default:
        monkeypatch.setenv("OPENAI_BASE_URL", default.url)
        done = cli("judge", results, "llm.model=other", check=False)
    assert default.requests == [] and model.requests[-1].body["model"] == "other"
    assert done.code == 1 and "seed=0: PromptTooLongError" in done.err
    assert "seed=1: 3 of 3 answers could not be read" in done.out


def test_a_run_whose_result_was_removed_says_how_to_do_it_again(study, results):
    study()
    (folder,) = find_runs([results])
    folder.result_file.unlink()
    assert folder.state().status == "waiting"
    assert "To do the run again, delete" in study(check=False).err


def test_the_judge_is_the_runs_own_model_unless_another_is_named(study, cli, model, results):
    study("llm.judge_model=their-judge")
    cli("judge", results, "llm.stream=false")
    assert model.requests[-1].body["model"] == "their-judge" and not model.requests[-1].body.get("stream")


def test_a_changed_grade_sets_aside_the_nodes_test_scores(study, cli, results):
    study()
    (folder,) = find_runs([results])
    scores = folder.test_scores_file.read_text()
    cli("regrade", results)
    assert folder.test_scores()
    result = folder.result()
    folder.write_result(result.model_copy(update={"score": 0.1, "grade": result.grade | {"score": 0.1}}))
    cli("regrade", results)
    assert not folder.test_scores() and folder.earlier_test_scores(0).read_text() == scores
