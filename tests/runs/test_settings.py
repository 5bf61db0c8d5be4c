import itertools

import pytest
import yaml

from harness.app.config import compose
from harness.common.errors import HarnessError
from harness.common.files import shipped
from harness.study.identity import folder_of, header
from harness.study.parts import make_arm, make_model


def settings(*overrides):
    found = compose(["task=breast-cancer", *overrides])
    found.source.prepare()
    return found


def run_id(found):
    return folder_of(found).path.name.rpartition("-")[2]


def options(group):
    return sorted(path.stem for path in (shipped("conf") / group).glob("*.yaml"))


def test_every_agent_and_variant_can_be_made():
    for name in options("agent"):
        found = settings(f"agent={name}", *["agent.command=ls"] * (name == "command"))
        assert found.agent_name == name and (name == "automl" or make_arm(found))
    for name in options("variant"):
        found = settings(f"variant={name}")
        assert found.label == name
        assert bool(make_arm(found)[1]) == (name not in ("baseline", "more_drafts"))


def test_the_order_of_variants_does_not_matter():
    found = [
        settings(f"variant=[{','.join(names)}]") for names in itertools.permutations(["hpo", "eda", "debug"])
    ]
    assert {(one.label, run_id(one)) for one in found} == {("debug+eda+hpo", run_id(found[0]))}
    assert run_id(settings("variant=[]")) == run_id(settings("variant=baseline"))


def test_a_changed_setting_is_a_new_run_unless_it_cannot_change_the_result():
    changes = "seed=1 workers=2 budget.steps=21 agent.debug_prob=0.6 llm.model=x +llm.params.temperature=0 review=printed"
    changes += " sandbox.timeout=5 sandbox=none variant=lean llm.api=responses task.description=other cores=1 llm.judge_params={}"
    ids = [run_id(settings(change)) for change in changes.split()] + [run_id(settings())]
    assert len(set(ids)) == len(ids)
    same = ["results_dir=elsewhere", "retry.attempts=2", "mlflow.experiment=x", "sandbox.timeout=3600.0"]
    same += ["llm.stream=false", "llm.price.input=3", "on_change=keep", "study.alpha=0.01"]
    assert run_id(settings(*same)) == run_id(settings())


def test_a_users_task_file_keeps_its_text(tmp_path):
    text = r"Costs ${price} or \${oc.env:HOME}"
    (tmp_path / "mine.yaml").write_text(
        yaml.safe_dump({"description": text, "targets": ["y"], "metric": "rmse"})
    )
    task = compose([f"task={tmp_path}/mine.yaml"]).source.definition
    assert (task.id, task.description) == ("mine", text)


def test_a_password_in_a_url_is_not_stored():
    found = settings("llm.base_url='http://me:hunter2@127.0.0.1:1/v1'")
    assert "hunter2" not in str(header(found, folder_of(found)))
    assert run_id(found) == run_id(settings("llm.base_url=http://127.0.0.1:1/v1"))


@pytest.mark.parametrize(
    "override",
    [
        "workers=0",
        "seed=x",
        "seed=null",
        "budget.steps=1.5",
        "budget.steps=null",
        "budget.usd=-1",
        "review=no",
        "agent.name=a/b",
        "allow_eda=no",
        "mlflow.enabled=off",
        "retry.first_wait=soon",
        "+budget.minutes=3",
        "+sandbox.memory=3",
    ],
)
def test_bad_settings_are_named(override):
    with pytest.raises(HarnessError, match=override.partition("=")[0].split(".")[-1]):
        settings(override)


@pytest.mark.parametrize(
    "overrides",
    [
        "agent.num_drafts=null",
        "agent=ml_master agent.tune_drafts=no",
        "agent=ml_master agent.tree.min_gain=small",
        "agent=mlevolve agent.blend_size=0",
        "variant=eda variant.eda.columns=-1",
        "variant=thompson variant.thompson.backtrack_threshold=0",
        "llm.fault_rate=half",
        "+agent.num_draft=3",
    ],
)
def test_bad_settings_of_a_part_are_named_before_the_search(overrides):
    found = settings("llm=offline", *overrides.split())
    with pytest.raises(HarnessError, match=overrides.rpartition(".")[2].partition("=")[0]):
        make_arm(found), make_model(found)


@pytest.mark.parametrize(
    ("override", "meant"),
    [("+cv_fold=1", "cv_folds"), ("+budget.step=1", "steps"), ("+agent.num_draft=1", "num_drafts")],
)
def test_an_unknown_setting_is_refused_with_the_nearest_name(override, meant):
    with pytest.raises(HarnessError, match=f"Did you mean '{meant}'"):
        make_arm(settings(override))


def test_own_values_can_be_interpolated():
    assert run_id(settings("+vars.size=3", "budget.steps=${vars.size}")) == run_id(settings("budget.steps=3"))


def test_a_part_that_lacks_what_it_needs_is_refused_before_the_run():
    outside = compose(["task=abalone", "task.metric=external", "+task.direction=minimize", "variant=verify"])
    with pytest.raises(
        HarnessError, match=r"verify cannot work .* needs a metric that the harness can compute"
    ):
        make_arm(outside)


def test_an_agent_that_could_read_later_test_rows_unseen_is_refused():
    dated = ["task=bike-sharing-demand", "agent=shell"]
    with pytest.raises(HarnessError, match="known_in_advance"):
        make_arm(compose(dated))
    assert make_arm(compose([*dated, "+task.known_in_advance=[season,holiday]"]))
    assert make_arm(compose([dated[0], "agent=autogluon"]))


def test_the_papers_presets_set_aide_and_the_more_drafts_control_overrides_them():
    plain, wide = (
        settings("+experiment=thompson_aide", f"variant={name}").agent for name in ("baseline", "more_drafts")
    )
    names = ("num_drafts", "debug_prob", "max_debug_depth")
    assert ([plain[name] for name in names], [wide[name] for name in names]) == ([5, 1, 20], [20, 1, 5])
