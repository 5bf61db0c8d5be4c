import numpy as np
import pandas as pd
import pytest
from report.made_up import analysed, chain, records, rows_of, searched

from harness.analysis.hindsight import quartiles
from harness.common.errors import HarnessError


def only(study, name):
    (row,) = study.tables[name].to_dict("records")
    return row


def test_a_null_run_is_a_failure_in_rates_and_absent_from_means():
    runs = records([10, 20, None, 30], medal="gold")
    runs[2].medal = "none"
    study = analysed(runs)
    assert only(study, "tasks").items() >= {"runs": 4, "n_valid": 3, "mean": 20, "std": 10}.items()
    assert only(study, "summary").items() >= {"valid": 3, "gold": 3, "gold_pct": 75, "gold_sem": 25}.items()


def test_rates_are_keyed_by_seed_and_a_gap_biases_nothing():
    easy, hard = records([1, 1, 1], "easy"), records([None, None, None], "hard")
    study = analysed(easy, hard[1:])
    assert only(study, "summary").items() >= {"runs": 5, "seeds": 2, "valid_pct": 50, "valid_sem": 0}.items()
    assert only(study, "missing") == {"task": "hard", "arm": "aide/baseline", "missing": 1, "seeds": "0"}


def test_a_task_without_a_leaderboard_is_in_no_medal_rate():
    row = only(analysed(records([1, 1], "a", medal="gold"), records([1, None], "b")), "summary")
    assert (row["gold"], row["medal_runs"], row["gold_pct"]) == (2, 2, 100)


def test_ungraded_runs_are_valid_and_neither_ranked_nor_medalless():
    runs = records([None] * 3, medal="none") + records([None] * 3, variant="debug", medal="none")
    for run in runs[1:]:
        run.valid, run.medal = True, None
    study = analysed(runs)
    assert list(study.tables["summary"].valid) == [2, 3] and study.tables["summary"].gold.isna().all()
    assert only(study, "comparisons").items() >= {"ranked_tasks": 0, "verdict": "untested"}.items()


@pytest.mark.parametrize(("lower_is_better", "outcome", "sign"), [(True, "win", 1), (False, "loss", -1)])
def test_gains_have_the_metrics_sign(lower_is_better, outcome, sign):
    study = analysed(
        records([5, 6, 7, 6, 5], lower_is_better=lower_is_better),
        records([1, 2, 3, 2, 1], variant="debug", lower_is_better=lower_is_better),
    )
    assert (only(study, "tests")["gain"], only(study, "tests")["outcome"]) == (
        pytest.approx(4 * sign),
        outcome,
    )
    assert only(study, "comparisons")["verdict"] == {1: "better", -1: "worse"}[sign]


def test_a_null_run_ranks_last_even_when_zero_would_be_best():
    study = analysed(
        records([9, 8], lower_is_better=True), records([None, None], variant="x", lower_is_better=True)
    )
    assert only(study, "comparisons")["p_improvement"] == 0


def test_a_higher_mean_within_noise_is_a_tie():
    row = only(analysed(records([1, 5, 3]), records([2, 6, 4], variant="debug")), "comparisons")
    assert (row["wins"], row["ties"], row["verdict"]) == (0, 1, "unclear")


def test_order_scale_and_direction_change_no_test():
    rng = np.random.default_rng(0)
    scores = {(task, variant): rng.normal(size=4) for task in "ab" for variant in ("baseline", "x")}
    plain = [run for key, values in scores.items() for run in records(values, *key)]
    turned = [
        run for key, values in scores.items() for run in records(7 - 50 * values, *key, lower_is_better=True)
    ]
    first, second = analysed(plain), analysed(rng.permutation(turned))
    for name in ("comparisons", "iqm", "summary"):
        pd.testing.assert_frame_equal(first.tables[name], second.tables[name])
    assert list(first.tables["tests"].p_holm) == pytest.approx(list(second.tables["tests"].p_holm))


def test_pass_at_k_stops_at_half_the_seeds():
    table = analysed(records([1, None, None, None], "a"), records([None] * 4, "b")).tables["pass_at_k"]
    assert table[["k", "valid_pct"]].to_numpy().tolist() == [[1, 12.5], [2, 25]]


def test_controls_are_within_agents_unless_one_arm_is_named():
    arms = [records([1], agent=agent, variant=variant) for agent in "ab" for variant in ("baseline", "x")]
    assert analysed(*arms).controls == {"a/x": "a/baseline", "b/x": "b/baseline"}
    assert analysed(*arms, baseline="x").controls == {"a/baseline": "a/x", "b/baseline": "b/x"}
    assert analysed(*arms, baseline="b/x").controls == dict.fromkeys(
        ["a/baseline", "a/x", "b/baseline"], "b/x"
    )
    with pytest.raises(HarnessError, match=r"No arm is called y.*a/baseline"):
        analysed(*arms, baseline="y")


def test_different_settings_are_split_and_meet_their_like():
    study = analysed(
        *(
            records([1, 2], variant=variant, model=model, conditions={"judge": model})
            for variant in ("baseline", "x")
            for model in ("org/big", "small")
        )
    )
    assert study.controls == {
        f"aide/x [model={m}]": f"aide/baseline [model={m}]" for m in ("org/big", "small")
    }
    unequal = study.tables["conditions"]  # Only the effect of the model is mixed with the judge's.
    assert set(unequal.setting) == {"judge"} and set(unequal.baseline_value) == {"org/big"}


def test_arm_settings_split_too_and_an_ambiguous_control_is_not_guessed():
    arms = [records([1], arm_settings={"drafts": drafts}) for drafts in (5, 20)] + [records([1], variant="x")]
    assert analysed(*arms).controls == {}
    assert analysed(*arms, baseline="baseline [drafts=20]").controls["aide/x"] == "aide/baseline [drafts=20]"


@pytest.mark.parametrize(("agent", "listed"), [("aide", ["workers", "agent.drafts"]), ("ucb", ["workers"])])
def test_all_settings_but_the_variants_are_listed_as_unequal(agent, listed):
    study = analysed(
        records([1], arm_settings={"workers": 1, "agent.drafts": 5}),
        records([1], "t", "x", agent, arm_settings={"workers": 4, "agent.drafts": 20, "variant.x.size": 3}),
        baseline="aide/baseline",
    )
    assert sorted(study.tables["conditions"].setting) == sorted(listed)


def test_offline_runs_are_never_pooled_with_real_ones_of_other_tasks():
    assert len(analysed(records([1], "a"), records([1], "b", offline=True)).tables["summary"]) == 2


def test_waste_on_journals_counted_by_hand():
    key, name = "KeyError: 'a' in row {}", "NameError: x"
    study = analysed(
        searched(key.format(1), key.format(2), name, 0.5, name, 0.6, key.format(3)),
        searched(name, seed=1, score=None),
        searched(0.5, seed=2),
        searched(seed=3, score=None),
    )
    expected = {"runs": 4, "nodes": 9, "streaks": 4, "valid_share_pct": 100 / 3, "redundant_pct": 50}
    expected |= {"recovery_pct": 50, "first_attempt_pct": 50, "attempts": 2, "buggy_usd_pct": 200 / 3}
    assert {name: only(study, "waste")[name] for name in expected} == pytest.approx(expected)
    first = only(study, "first_valid")
    assert (first["never_valid"], first["mean_step"], first["by_step_0_pct"], first["by_step_3_pct"]) == (
        2,
        1.5,
        25,
        50,
    )
    assert np.isnan(first["median_step"])


def test_a_difference_between_arms_is_no_correlation_within_them():
    runs = [
        searched(*[0.5] * (valid + shift), "E: e", score=score + shift, seed=seed, variant=variant)
        for variant, shift in (("baseline", 0), ("debug", 10))
        for seed, (valid, score) in enumerate([(1, 1), (1, 2), (2, 1), (2, 2)])
    ]
    r = analysed(*runs).tables["correlation"].set_index(["scope", "measure"]).r
    assert r["within arms", "valid_nodes"] == pytest.approx(0) and r["arms pooled", "valid_nodes"] > 0.9


def test_the_best_so_far_never_gets_worse_when_a_weak_run_joins():
    lives = [(1.0, 2.0, 0.5), ("E: e", 3.0), ("E: e", "E: e", 9.0)]
    study = analysed(*(searched(*life, seed=seed, lower_is_better=True) for seed, life in enumerate(lives)))
    np.testing.assert_array_equal(
        quartiles(study.searched, study.nodes, "step", "best_validation_score")["median"], [np.nan, 3, 3]
    )


def test_one_unknown_cost_makes_the_arms_cost_unknown():
    runs = records([1, 2], seconds=5)
    for run, usd in zip(runs, (1.0, None), strict=True):
        run.cost_usd, run.usage = usd, {"code": {"calls": 2, "seconds": 3, "cost_usd": usd}}
    study = analysed(runs)
    assert only(study, "costs")["seconds"] == 5 and only(study, "spending")["seconds"] == 3
    assert np.isnan([only(study, "costs")["cost_usd"], only(study, "spending")["cost_usd"]]).all()


def test_how_often_interventions_acted():
    runs = records([1, 2], node_count=10, acted={"debug": 0})
    runs[0].acted = {"debug": 5}
    assert only(analysed(runs), "interventions").items() >= {"runs_acted": 1, "nodes_pct": 25}.items()


def test_eda_uptake_from_judgements_and_journals():
    nodes = chain(0.1, 0.2)
    nodes[0]["notes"], nodes[1]["notes"] = {"eda": {"dropped": ["age"]}}, {"eda": {"dropped": []}}
    judged = {"judge_model": "j", "eda_occurred": True, "acknowledged": None}
    study = analysed(
        records([1] * 4, judgement=judged | {"eda_occurred": False, "dropped_share": 0}),
        records([1] * 4, variant="eda", judgement=judged, nodes=rows_of(nodes)),
    )
    table = study.tables["eda"].query("arm == 'aide/eda'").set_index("question")
    assert list(table.index) == ["eda_occurred", "dropped_useless"]
    assert list(table.p_value) == pytest.approx([2 / 70] * 2) and table.scripts_pct["dropped_useless"] == 50
