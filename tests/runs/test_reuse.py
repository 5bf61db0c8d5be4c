"""A stored run is reused only if it is what the command would produce, and never paid for twice unasked."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from scripted_server import ScriptedServer, failure
from support import lines_of, results_in, step_of

from harness import prompts
from harness.app.config import compose, register
from harness.report.build import report
from harness.study.fingerprints import edits
from harness.study.matching import same_settings
from harness.tasks.tabular.definition import load_definition
from harness.tasks.tabular.preparation.preparing import prepare

RELEASED = Path(__file__).with_name("released")  # Written by the first release. Never regenerate it.
PART = """
from harness.search.seams import Intervention
from my_words import ADVICE

class Mine(Intervention):
    def __init__(self, notes=None):
        pass

    def advise(self, node, prompt):
        prompt.request["Mine"] = ADVICE
"""


@pytest.fixture
def edit_prompt(tmp_path, monkeypatch):
    (tmp_path / "prompts").mkdir()
    monkeypatch.setattr(
        prompts._loader, "searchpath", [str(tmp_path / "prompts"), *prompts._loader.searchpath]
    )
    yield lambda name, text: (tmp_path / "prompts" / name).write_text(text)
    prompts._templates.cache.clear()


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """As a new process would find it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("my_part", "my_words"):
            sys.modules.pop(name, None)

    def write(name, text):
        (tmp_path / name).write_text(text)
        sys.path_importer_cache.pop(str(tmp_path), None)
        forget()

    yield write
    forget()


def break_off(study, model, *more):
    """Leaves a run with one of its two nodes."""
    model.trouble = lambda request: step_of(request) == 1 and failure(500, "down")
    assert study("budget.steps=2", "retry.attempts=1", *more, check=False).code
    model.trouble = lambda request: None
    model.requests.clear()


def test_an_edited_prompt_stops_the_command_until_the_user_chooses(study, model, results, edit_prompt):
    study()
    edit_prompt("edits.md", "This run never used it.")
    study()
    edit_prompt("rules.md", "New rules.")
    for sweeping in ([], ["-m"]):
        stopped = study(*sweeping, check=False)
        assert (
            stopped.code and "prompt rules.md has changed" in stopped.err and "on_change=keep" in stopped.err
        )
        assert "test roc_auc" not in stopped.out
    assert "prompt rules.md has changed" in study("on_change=keep").err and model.steps == [0]

    study("on_change=rerun")
    study("on_change=rerun")
    study()
    assert model.steps == [0, 0] and "New rules." in model.requests[-1].text
    one, other = (result["fingerprints"] for result in results_in(results))
    assert {name for name in one if one[name] != other.get(name, one[name])} == {"prompt rules.md"}
    assert report([results], results / "report", figures=False).tables["runs"].data.arm.nunique() == 2


def test_a_run_resumed_across_an_edit_says_so(study, model, results, edit_prompt):
    break_off(study, model)
    edit_prompt("rules.md", "New rules.")
    assert "rules.md" in study("budget.steps=2", check=False).err and model.steps == []
    study("budget.steps=2", "on_change=keep")
    (result,) = results_in(results)
    assert model.steps == [1] and result["fingerprints"]["prompt rules.md"].count("+") == 1


@pytest.mark.parametrize("edited", ["my_part.py", "my_words.py", "notes.md"])
def test_a_users_own_files_are_kept_and_their_edits_noticed(
    study, model, results, tmp_path, write_module, edited
):
    files = {"my_part.py": PART, "my_words.py": "ADVICE = 'Be bold.'\n", "notes.md": "Notes."}
    for name, text in files.items():
        write_module(name, text)
    mine = ["+variant.mine._target_=my_part.Mine", f"+variant.mine.notes={tmp_path}/notes.md"]
    study(*mine)
    assert {path.name: path.read_text() for path in results.glob("*/*/*/*/source/*")} == files
    write_module(edited, files[edited] + "\nEDITED = True\n")
    assert f"{edited} has changed" in study(*mine, check=False).err
    write_module(edited, files[edited])
    study(*mine)
    assert model.steps == [0]


def test_of_a_command_only_absolute_paths_are_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("mine.py", "solution.py"):
        (tmp_path / name).write_text("pass")
    command = f"agent.command='python {tmp_path}/mine.py solution.py'"
    unrecorded = edits(compose(["task=breast-cancer", "agent=command", command]), {})
    assert [name for name in unrecorded if name.startswith("file")] == [f"file {tmp_path}/mine.py"]


def test_other_data_is_neither_reused_nor_paid_for_unasked(study, model, results, tmp_path):
    task = load_definition("breast-cancer").but(root=tmp_path / "prepared")
    prepare(task)
    own = f"task={register(task.to_config())}"
    break_off(study, model, own)
    train = task.public / "train.csv"
    train.write_text("".join(train.read_text().splitlines(keepends=True)[:-1]))
    assert "data or definition has changed" in study(own, "budget.steps=2", check=False).err
    assert "cannot be resumed" in study(own, "budget.steps=2", "on_change=keep", check=False).err
    study(own, "budget.steps=2", "on_change=rerun")
    assert model.steps == [0, 1] and len(list(results.rglob("run.json"))) == 2


def test_a_corrected_price_or_another_port_is_the_same_run(study, model, results):
    break_off(study, model, "llm.price.input=1", "llm.price.output=1")
    with ScriptedServer(model.answer) as moved:
        again = [f"llm.base_url={moved.url.replace('127.0.0.1', 'localhost')}", "llm.stream=false"]
        study("budget.steps=2", *again, "llm.price.input=2", "llm.price.output=2")
    study("budget.steps=2", "llm.breakpoints=true")
    (result,) = results_in(results)
    assert list(map(step_of, moved.requests)) == [1] and model.requests == []
    assert not {"llm.stream", "llm.breakpoints"} & result["conditions"].keys()


def test_another_server_is_a_change_and_two_in_a_sweep_are_refused(study, model):
    other = model.url.replace("/v1", "/other/v1")
    assert "differ only in llm.base_url" in study("-m", f"llm.base_url={model.url},{other}", check=False).err
    study()
    assert (
        "server was localhost/v1, and is now localhost/other/v1"
        in study(f"llm.base_url={other}", check=False).err
    )
    assert model.steps == [0]


def test_runs_of_the_first_release_are_never_paid_for_again_unasked(study, model, results):
    shutil.copytree(RELEASED / "results", results)
    (finished,) = results.rglob("result.json")
    stored = finished.read_bytes()
    command = ["budget.steps=2", "variant=debug"]
    reused = study(*command, "seed=0")
    assert "earlier version" in reused.err and str(finished.parent) in reused.out
    for more in (["seed=1"], ["-m", "seed=0,2"]):
        assert "earlier version" in study(*command, *more, check=False).err
    assert model.requests == []

    study("-m", *command, "seed=0,1", "on_change=keep")
    assert model.steps == [1] and finished.read_bytes() == stored
    _, resumed = results_in(results)
    assert (resumed["id"], resumed["nodes"], resumed["fingerprints"]["format"]) == ("9b13fd9140fe", 2, "1+2")


@pytest.mark.parametrize("line", lines_of(RELEASED / "settings.jsonl"), ids=lambda line: line["override"])
def test_the_first_releases_commands_still_mean_the_same_runs(line):
    """If this fails, a changed default would have users pay for their stored runs again."""
    today = compose(["task=breast-cancer", line["override"]]).without_secrets()
    assert same_settings(line["config"], today)


def test_a_setting_that_came_with_an_upgrade_is_a_change_and_no_new_run(study, model, results):
    """Verify's `race` is off in the class, and on in the YAML file."""
    verify = ["variant=verify", "heldout.folds=2"]
    study(*verify, "~variant.verify.race")
    assert "variant.verify.race is a new setting" in study(*verify, check=False).err
    study(*verify, "variant.verify.race=null")
    both = study("-m", *verify, "variant.verify.race=null,1.0", "on_change=keep", check=False)
    assert "would both keep" in both.err and model.steps == [0]
    study(*verify, "variant.verify.race=2.5")
    assert model.steps == [0, 0]


def test_a_setting_that_a_stored_run_lacks_had_its_default():
    today = compose(["task=breast-cancer", "variant=thompson"]).without_secrets()

    def but(section, **changes):
        config = json.loads(json.dumps(today))
        part = config["variant"]["thompson"] if section == "thompson" else config[section]
        part.update(changes)
        for key in [key for key, value in changes.items() if value is ...]:
            del part[key]
        return config

    assert same_settings(but("thompson", window=...), today)
    assert same_settings(but("thompson", since_removed=1), today)
    assert same_settings(but("heldout", folds=...), today)
    assert not same_settings(but("thompson", window=...), but("thompson", window=7))
    assert not same_settings(today, but("thompson", window=None))
    assert not same_settings(but("sandbox", gpus=...), but("sandbox", gpus=1))
    assert not same_settings(today, but("llm", params={"temperature": 0}))


def test_a_value_that_only_another_agent_ships_is_the_users_own(study, results):
    study()
    study("+agent.draft_share=0.25")
    assert len(results_in(results)) == 2
