import json

import pytest
from scripted_server import failure
from support import lines_of, results_in, step_of

from harness.record.folder import find_runs
from harness.report.build import report
from harness.study.extending import extensions


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def by_steps(results):
    return {result["budget"]["steps"]: result for result in results_in(results)}


def folder_with(results, result):
    return next(results.rglob(f"seed0-{result['id']}"))


def test_an_extension_pays_only_for_the_new_steps_and_leaves_the_shorter_run_whole(
    study, cli, model, results
):
    study("budget.steps=2")
    shorter = folder_with(results, by_steps(results)[2])
    before = contents(shorter)
    cli("extend", results, "budget.steps=3")
    cli("extend", results, "budget.steps=5")
    assert "No finished run" in cli("extend", results, "budget.steps=5").out
    found = by_steps(results)
    assert model.steps == [0, 1, 2, 3, 4] and contents(shorter) == before
    assert (found[3]["extends"], found[5]["extends"]) == (found[2]["id"], found[3]["id"])
    longest = folder_with(results, found[5])
    assert lines_of(longest / "journal.jsonl")[:2] == lines_of(shorter / "journal.jsonl")
    assert list(json.loads((longest / "test_scores.json").read_text())) == list("01234")
    arms = report(results, figures=False).tables["runs"].data
    assert arms.arm.is_unique and sorted(arms.nodes) == [2, 3, 5]


def test_an_extension_is_not_taken_for_a_run_that_knew_its_budget(study, cli, model, results):
    study()
    cli("extend", results, "budget.steps=2")
    study("budget.steps=2")
    assert model.steps == [0, 1, 0, 1]


@pytest.mark.parametrize("arm", ["variant=baseline", "agent=mlevolve", "variant=full"])
def test_the_answer_can_still_be_an_earlier_node(study, cli, model, results, arm):
    study("budget.steps=3", "workers=1", "heldout.folds=2", arm)
    model.trouble = lambda request: "```python\nraise KeyError\n```"
    cli("extend", results, "budget.steps=4")
    found = by_steps(results)
    assert found[4]["nodes"] == 4 and found[4]["score"] == found[3]["score"] is not None


def test_no_private_score_reaches_the_longer_search_and_an_outage_is_resumed(study, cli, model, results):
    study("budget.steps=2")
    model.trouble = lambda request: failure(500, "Down") if step_of(request) == 3 else None
    assert cli("extend", results, "budget.steps=4", "retry.attempts=1", check=False).code == 1
    (scores,) = results.rglob("test_scores.json")  # of the shorter run alone
    for score in json.loads(scores.read_text()).values():
        assert not any(str(score) in request.text for request in model.requests)
    model.trouble = lambda request: None
    cli("extend", results, "budget.steps=4")
    assert model.steps == [0, 1, 2, 3, 3] and by_steps(results)[4]["nodes"] == 4


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("agent.num_drafts=1", "cannot change"),
        ("budget.step=9", "Did you mean 'steps'"),
        ("budget.steps", "needs a value"),
    ],
)
def test_only_the_budget_can_change(study, cli, results, change, said):
    study()
    assert said in cli("extend", results, change, check=False).err and len(results_in(results)) == 1


def test_a_run_that_another_limit_ended_stays_in_the_longer_study_for_free(study, cli, model, results):
    study("budget.steps=5", "budget.usd=0.05", "llm.price.input=10", "llm.price.output=100")
    cli("extend", results, "budget.steps=9")
    found = by_steps(results)
    assert (found[9]["stopped_by"], found[9]["score"], model.steps) == ("usd", found[5]["score"], [0, 1])


def test_a_models_settings_pass_over_the_runs_that_have_none(study, cli, results):
    study("-m", "agent=aide,one_shot")
    for folder in find_runs([results / "breast-cancer/one_shot"]):
        folder.write_config(folder.config() | {"llm": None})
    longer = extensions(
        find_runs([results]), {"budget.steps": 9, "llm.judge_price.input": 1, "on_change": "keep"}
    )
    models = {settings.agent_name: settings.llm for settings in longer.values()}
    assert models["one_shot"] is None and models["aide"]["judge_price"]["input"] == 1
    assert "cannot be read" in cli("extend", results, "budget.steps=[3", check=False).err
