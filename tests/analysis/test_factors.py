from itertools import product

import pytest
from report.made_up import analysed, records

from harness.common.errors import HarnessError

LOW, HIGH = [1, 2, 3, 4], [5, 6, 7, 8]
THRESHOLD = "variant.thompson.backtrack_threshold"


def effects(study):
    table = study.tables["factors"].astype({"by": object}).fillna({"by": ""})
    return {(row.factor, row.level, row.by): row for row in table.itertuples()}


def test_an_intervention_that_helps_one_agent_and_hurts_another():
    scores = {("a", "baseline"): LOW, ("a", "x"): HIGH, ("b", "baseline"): HIGH, ("b", "x"): LOW}
    found = effects(analysed(*(records(scores[a, v], task, v, a) for a, v in scores for task in "st")))
    assert (found["variant", "x", ""].estimate, found["variant", "x", ""].verdict) == (0.5, "unclear")
    crossing = found["variant", "x", "agent"]
    assert (crossing.at_level, crossing.at_reference, crossing.verdict) == (0, 1, "depends")


@pytest.mark.parametrize("both", ["a+b", "both"])
def test_crossed_interventions_are_each_a_factor(both):
    scores = {"baseline": LOW, "a": HIGH, "b": LOW, both: HIGH}
    settings = {"variant.both.includes": ["a", "b"]}
    found = effects(analysed(*(records(s, variant=v, arm_settings=settings) for v, s in scores.items())))
    estimates = {key: row.estimate for key, row in found.items()}
    assert estimates == {("a", "on", ""): 1, ("b", "on", ""): 0.5, ("a", "on", "b"): 0}


def test_compare_matches_all_else_and_takes_the_least_number_as_control():
    arms = [
        records(
            LOW, variant=variant, model=model, conditions={"budget.steps": steps, "llm.params.top": model}
        )
        for variant, model, steps in product(["baseline", "x"], ["big", "small"], [100, 20])
    ]
    by_budget = analysed(*arms, compare="budget.steps")
    assert len(by_budget.controls) == 4
    unequal = by_budget.tables["conditions"]  # Only the effect of the model is mixed with something.
    assert list(unequal.setting) == ["llm.params.top"] * 4
    assert all(by_budget.controls.get(row.arm) != row.baseline for row in unequal.itertuples())
    assert all(control == arm.replace("=100", "=20") for arm, control in by_budget.controls.items())
    by_model = analysed(*arms, compare="llm.model=small")
    assert all(control == arm.replace("big", "small") != arm for arm, control in by_model.controls.items())
    assert set(by_model.tables["conditions"].setting) == {"llm.params.top"}
    assert list(by_model.design.levels) == ["variant", "llm.model", "budget.steps"]


def test_a_swept_setting_of_a_variant_meets_the_one_baseline():
    swept = [records(HIGH, variant="thompson", arm_settings={THRESHOLD: value}) for value in (2, 3)]
    two, three = (f"aide/thompson [{THRESHOLD}={value}]" for value in (2, 3))
    study = analysed(records(LOW), *swept)
    assert study.controls == {two: "aide/baseline", three: "aide/baseline"}
    assert {key: row.estimate for key, row in effects(study).items()} == {
        ("variant", "thompson", ""): 1,
        (THRESHOLD, "3", ""): 0.5,
    }
    assert analysed(records(LOW), *swept, compare=THRESHOLD).controls == {three: two}


def test_confounded_factors_have_no_effect_of_their_own():
    arms = [records(LOW, agent="a", model="big"), records(HIGH, agent="b", model="small")]
    assert analysed(*arms).tables["factors"].empty
    for compare, message in [
        ("agent", "No two arms differ in agent alone"),
        ("llm.modle", "What does: agent, llm.model"),
        ("llm.model=huge", "never huge. It is big or small"),
    ]:
        with pytest.raises(HarnessError, match=message):
            analysed(*arms, compare=compare)


def test_arms_take_the_users_order_and_names():
    arms = [records(LOW, variant=variant) for variant in ("baseline", "x", "y")]
    study = analysed(*arms, names={"aide/y": "Ours"})
    assert list(study.tables["summary"].arm) == ["Ours", "aide/baseline", "aide/x"]
    assert study.controls == {"Ours": "aide/baseline", "aide/x": "aide/baseline"}
    for names, message in [({"aide/z": "Z"}, "No arm is called aide/z"), ({"aide/y": "aide/x"}, "same name")]:
        with pytest.raises(HarnessError, match=message):
            analysed(*arms, names=names)
