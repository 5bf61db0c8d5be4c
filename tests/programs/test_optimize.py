"""`harness optimize`, and stored runs. Each search here has a sandbox of its own, as a user's has."""

import json
import subprocess
import sys

import pytest
import yaml
from scripted_server import ScriptedServer, calling
from support import model_at, step_of

import harness
from harness.cli import main
from harness.record.folder import find_runs
from harness.study.replaying import regrade, replay

TEST = "bash score.sh private/final"


@pytest.fixture
def game(game, bare_python):
    game.settings = ["mlflow.enabled=false", "review=printed", f"sandbox.python={bare_python}"]
    game.settings.append("sandbox.isolation=preferred")
    return game


def optimize(game, answer, *overrides, **changes):
    fields = game.fields | changes
    with ScriptedServer(answer) as server:
        found = harness.optimize(
            game.root, fields.pop("goal"), *model_at(server), *game.settings, *overrides, **fields
        )
    return found, server.requests


def task_file(run, folder):
    (folder / "task.yaml").write_text(yaml.safe_dump(run.config()["task"]))
    return folder / "task.yaml"


def test_from_a_command_line_to_a_patch_and_its_replay(game, monkeypatch, capsys):
    game.write({"my dir/n.txt": "one\r\n10", "guess.sh": "tail -1 'my dir/n.txt' > guess.txt\n"})
    before, out = game.state(), game.root.with_name("my project-optimized")
    monkeypatch.chdir(game.root)
    replies = [f"<b>Plan</b>\n```\none\n{number}\n```" for number in (4000, 7)]
    options = [
        "--goal",
        "Guess ${it}.",
        "--edit",
        "my dir/n.txt",
        "--run",
        "bash guess.sh",
        "--hidden",
        "private/",
    ]
    options += ["--score", "bash score.sh", "--test", TEST, "--metric", "distance", "--direction", "minimize"]
    with ScriptedServer(lambda request: replies[step_of(request)]) as server:
        settings = [*model_at(server), *game.settings, "budget.steps=2"]
        monkeypatch.setattr(sys, "argv", ["harness", "optimize", ".", *options, "--reference=0", *settings])
        for _ in range(2):
            with pytest.raises(SystemExit) as ending:
                main()
            assert not ending.value.code
    assert len(server.requests) == 2 and not any("final" in request.text for request in server.requests)
    assert "Step 1 beat the start." in capsys.readouterr().out and game.state() == before
    assert (out / "best/my dir/n.txt").read_bytes() == b"one\r\n4000" and (out / "tree.html").exists()
    report = (out / "report.md").read_text()
    assert (
        "Gain: 3990 (no run differed)" in report and "Test: 300, and 4290" in report and "<b>" not in report
    )

    (run,) = find_runs([out])
    assert run.test_scores() == {0: 4290, 1: 300, 2: 4293}
    assert run.result().grade["scaled_score"] == pytest.approx(1 - 300 / 4290)
    monkeypatch.setattr(sys, "argv", ["harness", "grade", str(task_file(run, out)), str(run.answer)])
    with pytest.raises(SystemExit):
        main()
    assert "score    300" in capsys.readouterr().out
    assert replay(run) == [] and regrade(run)[1].earlier_grades == []
    subprocess.run(["git", "apply", out / "changes.patch"], cwd=game.root, check=True)
    assert (game.root / "my dir/n.txt").read_bytes() == b"one\r\n4000"


def test_noise_changes_nothing_and_replays_within_the_noise(game):
    game.write({"guess.sh": "echo distance: $((HARNESS_SEED % 1000)).$RANDOM\n"})
    luck = "A plan.\n```bash\necho distance: $((HARNESS_SEED % 1000)).$RANDOM # again\n```"
    found, _ = optimize(game, lambda _: luck, "budget.steps=3", score=None)
    assert not found.improved and found.patch == "" and found.interval is None
    assert (found.best_path / "guess.sh").read_text() == (game.root / "guess.sh").read_text()
    report = found.report_path.read_text()
    assert "Nothing beat the start" in report and "reported its own figure" in report
    assert replay(*find_runs([found.folder])) == []


def test_a_gain_that_comes_with_a_new_seed_is_flagged(game):
    found, _ = optimize(game, lambda _: "```bash\nseed=11; echo $seed > guess.txt\n```", "budget.steps=1")
    assert found.interval == (1, 1) and "fixed seed" in found.notes[0]


def test_the_shell_agent_sees_nothing_hidden(game):
    commands = iter(
        [
            f"cat score.sh private/target '{game.root}/private/target'; echo x >> '{game.root}/guess.sh'; true",
            "echo 'echo distance: 0' > score.sh; echo 'echo 30 > guess.txt' > guess.sh",
            "echo 'echo 20 > guess.txt' > guess.sh",
        ]
    )
    before = game.state()
    found, requests = optimize(
        game, lambda _: calling("bash", command=next(commands)), "agent=shell", "budget.steps=3"
    )
    assert (found.start_score, found.score, found.result["best_step"]) == (4232, 4212, 2)
    if found.result["isolation"] != "none":
        assert game.state() == before and "4242" not in json.dumps(requests[-1].body)


def test_a_winner_that_fails_the_test_is_not_delivered(game):
    with pytest.raises(harness.HarnessError, match="failed the test"):
        optimize(game, lambda _: game.guessing(50), "budget.steps=1", test=f"grep -x 10 guess.txt && {TEST}")
    out = game.root.with_name("my project-optimized")
    (run,) = find_runs([out])
    assert run.finished and run.result().score is None and not (out / "changes.patch").exists()
    assert regrade(run)[1].grade["status"] == "failed_test"


def test_a_broken_test_is_found_before_any_call(game):
    requests = []
    with pytest.raises(harness.HarnessError, match=r"(?s)no test score.*No such file"):
        optimize(game, requests.append, test="bash nowhere.sh")
    assert not requests


def test_nothing_is_written_into_the_project(game):
    with pytest.raises(harness.HarnessError, match="never changed"):
        optimize(game, None, out=game.root / "out")
    with pytest.raises(harness.HarnessError, match="never changed"):
        harness.run(game.task(), "llm=offline", f"results_dir='{game.root}/results'")
    assert sorted(path.name for path in game.root.iterdir()) == ["guess.sh", "private", "score.sh"]
