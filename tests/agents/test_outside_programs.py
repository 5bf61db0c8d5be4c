"""The ready-made arms' real programs, against a scripted server. It says nothing about language models.

Opt-in, as it installs them: HARNESS_TEST_PROGRAMS=1 HARNESS_TEST_DATA=DIR pytest tests/agents/test_outside_programs.py
"""

import ast
import itertools
import json
import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from scripted_server import ScriptedServer, calling, completion
from support import block, harness, model_at, results_in

from harness.llm.apis.shapes import ITEMS

pytestmark = pytest.mark.skipif(
    not os.environ.get("HARNESS_TEST_PROGRAMS"), reason="HARNESS_TEST_PROGRAMS is not set"
)

SCRIPT = """import pandas as pd

train, test = pd.read_csv("input/train.csv"), pd.read_csv("input/test.csv")
spending = ["RoomService", "FoodCourt", "ShoppingMall", "Spa", "VRDeck"]
limit = {limit}
score = ((train[spending].sum(axis=1) <= limit) == train["Transported"]).mean()
print(f"VALIDATION_SCORE={{score:.6f}}")
test["Transported"] = test[spending].sum(axis=1) <= limit
test[["PassengerId", "Transported"]].to_csv("submission/submission.csv", index=False)
"""
SHELLS = {"bash": "command", "Bash": "command", "terminal": "command", "exec_command": "cmd"}


def model(limits):
    """Writes a script for each limit, in whatever way the request offers, and reviews by the printed score."""
    scripts = (SCRIPT.format(limit=limit) for limit in itertools.cycle(limits))

    def answer(request):
        tools = {tool["function"]["name"]: tool["function"] for tool in request.tools}
        if "submit_review" in tools or '"is_bug"' in request.text:
            return review(request, tools)
        shell = next((name for name in SHELLS if name in tools), None)
        in_javascript = "tools.exec_command" in json.dumps(request.body)  # as Codex asks of OpenAI's models
        if shell is None and not in_javascript:
            return block(next(scripts))
        if not any(message["role"] == "tool" for message in request.messages):
            command = f"cat > solution.py <<'END'\n{SCRIPT.format(limit=0)}END\npython solution.py"
        elif "COMPLETE_TASK_AND_SUBMIT" in request.text:
            command = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        else:
            return "Done."
        if shell is None:
            source = f"text(await tools.exec_command({json.dumps({'cmd': command, 'yield_time_ms': 30000})}))"
            call = {"type": "custom_tool_call", "id": "1", "call_id": "1", "name": "exec", "input": source}
            return completion(None, **{ITEMS: [call]})
        others = dict.fromkeys(tools[shell]["parameters"].get("required", ()), "Train")
        return calling(shell, **others | {SHELLS[shell]: command})

    return answer


def review(request, tools):
    scores = re.findall(r"VALIDATION_SCORE=(\d\.\d+)", request.text)
    verdict = {"is_bug": not scores, "summary": "It ran.", "lower_is_better": False}
    verdict["metric"] = float(scores[-1]) if scores else None
    return calling("submit_review", **verdict) if tools else json.dumps(verdict)


@pytest.fixture(scope="module")
def sweep(shared_data, tmp_path_factory):
    harness("prepare", "spaceship-titanic", "--from", shared_data / "kaggle" / "spaceship-titanic")

    def run(limits, *overrides):
        results = tmp_path_factory.mktemp("results")
        prices = ["llm.price.input=1", "llm.price.output=10"]
        with ScriptedServer(model(limits)) as server:
            options = ["task=spaceship-titanic", f"results_dir={results}", "mlflow.enabled=false", *overrides]
            command = [sys.executable, "-m", "harness", "run", "-m", *model_at(server), *prices, *options]
            subprocess.run(command, check=True)  # with no time limit, as it may have to install
        return results

    return run


@pytest.mark.parametrize(
    ("agents", "server"),
    [
        ("aide,shell,aideml,mini_swe,opencode,codex", []),
        ("claude_code,openhands", []),
        ("shell,aideml,mini_swe,opencode,codex,openhands", ["llm.model=gpt-6.1-terra", "llm.api=responses"]),
    ],
)
def test_one_sweep_gives_one_report_with_scores_calls_and_costs(sweep, agents, server):
    results = sweep([0], f"agent={agents}", "budget.steps=6", *server)
    runs = results_in(results)
    assert sorted(run["agent"] for run in runs) == sorted(agents.split(","))
    for run in runs:
        calls = sum(role["calls"] for role in run["usage"].values())
        assert run["valid_submission"] and run["score"] == runs[0]["score"] > 0.7, run["agent"]
        assert calls >= 2 and run["cost_usd"] == pytest.approx(0.002 * calls), run["agent"]
    harness("report", results, "--out", results / "report")
    reported = pd.read_csv(results / "report" / "runs.csv")
    assert len(reported) == len(runs) and (reported[["score", "cost_usd"]] > 0).all(axis=None)
    assert pd.read_csv(results / "report" / "spending.csv").query("calls >= 2").arm.nunique() == len(runs)


def test_aideml_and_our_aide_choose_the_same_script(sweep):
    limits = [3000, "unknown", 900, 2000, "1 / 0", 300, 5000, "300.0", "[", 1500, 700, 4000]
    ours = sweep(limits, "agent=aide", f"budget.steps={len(limits)}")
    theirs = sweep(limits, "agent=aideml", f"budget.steps={2 * len(limits)}")
    scripts = [next(results.rglob("best_solution.py")).read_text() for results in (ours, theirs)]
    assert [ast.dump(ast.parse(script)) for script in scripts] == [
        ast.dump(ast.parse(SCRIPT.format(limit=300)))
    ] * 2
    assert results_in(ours)[0]["score"] == results_in(theirs)[0]["score"]


@pytest.mark.parametrize("agent", ["autogluon", "h2o"])
def test_automl_programs_need_no_model(sweep, agent):
    (run,) = results_in(sweep([], f"agent={agent}", "budget.seconds=240", "agent.env.SEARCH_SHARE=0.4"))
    assert run["score"] > 0.75 and run["model"] == "none" and not run["usage"]


def test_autogluon_predicts_amounts_within_a_short_budget(sweep):
    (run,) = results_in(sweep([], "agent=autogluon", "budget.seconds=30", "task=abalone"))
    assert run["score"] < 2.4
