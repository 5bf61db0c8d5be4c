import json

import pytest
from support import block, predicting, results_in, step_of

from harness.analysis.sequential import standings
from harness.record.rule import Rule
from harness.report.build import report

SWEEP = ("-m", "study.stop=sequential", "seed=range(8)")
ADVISED = "logarithmic scales"  # only in the prompts of hpo_prompt


@pytest.fixture
def tuning_helps(model):
    def answer(request):
        sign = "+" if ADVISED in request.text else "-"
        return None if step_of(request) is None else block(predicting(f"{sign}t.iloc[:, 21]"))

    model.trouble = answer


def seeds_of(results, variant):
    return sorted(result["seed"] for result in results_in(results) if result["variant"] == variant)


def test_each_arm_stops_when_it_knows_and_the_control_goes_on_while_one_needs_it(
    study, model, results, tuning_helps
):
    sweep = (*SWEEP, "variant=baseline,hpo_prompt,debug")
    study(*sweep)
    tied, helped = standings(Rule.of(results), results)
    assert (tied.ending, helped.ending) == ("hopeless", "better")
    assert seeds_of(results, "debug") == list(range(tied.seeds))
    assert seeds_of(results, "hpo_prompt") == list(range(helped.seeds))
    assert seeds_of(results, "baseline") == list(range(max(tied.seeds, helped.seeds))) != list(range(8))
    assert tied.seeds != helped.seeds
    made = report(results, figures=False)
    stopping = made.tables["stopping"].data.set_index("variant")
    assert stopping.saved_runs.to_dict() == {"debug": 8 - tied.seeds, "hpo_prompt": 8 - helped.seeds}
    compared = made.tables["comparisons"].data.set_index("variant").loc["hpo_prompt"]
    assert (compared.verdict, compared.p_holm) == ("better", helped.p_value)
    assert any("few seeds" in warning for warning in made.warnings) and "missing" not in made.tables
    calls = len(model.requests)
    assert "0 to do" in study(*sweep).out and len(model.requests) == calls
    assert "was fixed for other runs" in study(*sweep, "study.alpha=0.2", check=False).err


def test_a_report_on_a_part_of_the_runs_does_not_take_the_whole_studys_verdict(study, results, tuning_helps):
    study(*SWEEP, "variant=baseline,hpo_prompt")
    whole = report(results, figures=False)
    part = report(sorted(results.glob("*/*/*/seed[01]-*")), results / "part", figures=False)
    assert list(whole.tables["comparisons"].data.verdict) == ["better"]
    assert list(part.tables["comparisons"].data.verdict) == ["unclear"]
    assert list(part.tables["stopping"].data.saved_runs) == list(whole.tables["stopping"].data.saved_runs)
    assert any("lacks runs" in warning for warning in part.warnings)
    assert "Seeds were not fixed in advance" in part.findings[0].details


def test_the_rule_is_stored_before_the_first_run(study, model, results):
    seen = []
    model.trouble = lambda request: step_of(request) is not None and seen.append(Rule.of(results))
    study("-m", "study.stop=sequential", "seed=range(3)", "variant=baseline,debug")
    assert seen[0].boundary.seeds == 3
    assert json.loads((results / "stopping-rule.json").read_text())["comparisons"][0]["arm"] == "aide/debug"


@pytest.mark.parametrize(
    ("design", "said"),
    [
        (["variant=debug,eda", "seed=range(3)"], "needs the control"),
        (["variant=baseline,debug"], "at least 3 seeds"),
    ],
)
def test_a_design_that_cannot_stop_is_refused(study, model, design, said):
    assert said in study("-m", "study.stop=sequential", *design, check=False).err and model.steps == []
