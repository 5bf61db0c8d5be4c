"""What a report must not count, pool or claim."""

import json
import uuid
from itertools import product

import pytest
from report.made_up import analysed, chain, records, write_run

from harness.analysis.sequential import standings
from harness.common.errors import HarnessError
from harness.record.rule import Boundary, Comparison, Rule
from harness.report.build import report
from harness.report.findings import findings
from harness.report.inputs import load


def made(path, **options):
    return report(path, figures=False, **options)


def test_a_board_that_gives_no_medals_still_counts_for_the_median(tmp_path):
    rows = ["task,agent,variant,seed,score", "abalone,a,baseline,0,0.1", "fair,a,baseline,0,0.99"]
    (tmp_path / "scores.csv").write_text("\n".join(rows))
    summary = made(tmp_path / "scores.csv", out=tmp_path / "out").tables["summary"]
    assert summary.columns["Gold"] == ["100.0 ± n/a (1/1)"]
    assert summary.columns["Above median"] == ["100.0 ± n/a (2)"]
    assert "on 1 task, 170 teams; unknown on 1 task" in summary.caption


def test_nodes_that_the_deadline_cut_are_in_no_rate_of_bugs(tmp_path):
    nodes = chain("KeyError: 'a'", 0.5, *["TimeoutError: the script ran out of time"] * 3)
    for node in nodes:
        del node["failure"]  # as in format 1
    for node in nodes[2:]:
        node["elapsed"] = 60.1
    write_run(tmp_path, nodes=nodes, budget={"seconds": 60})
    (row,) = made(tmp_path).tables["waste"].data.itertuples()
    assert (row.recovery_pct, row.valid_share_pct, row.redundant_pct) == (100, 50, 0)
    assert (row.buggy_seconds_pct, row.buggy_usd_pct, row.buggy_nodes, row.censored_nodes) == (50, 50, 1, 3)


def test_a_finding_says_when_an_intervention_never_acted():
    sometimes = records([1, 2, 3], variant="b", acted={"b": 0})
    sometimes[0].acted = {"b": 4}
    never, rarely, partly = findings(
        analysed(
            records([1, 2, 3]),
            records([1, 2, 3], variant="a", acted={"a": 0}),
            sometimes,
            records([1, 2, 3], variant="more_drafts+a", acted={"a": 0}),
        )
    )
    assert never.headline == "In aide/a, a never acted, so its effect was not measured."
    assert "cannot be told apart" in rarely.headline and "b acted in 1 of 3 runs." in rarely.details
    assert "cannot be told apart" in partly.headline and "a never acted in 3 runs." in partly.details


def test_the_task_of_an_aideml_journal(tmp_path):
    folders = [f"group/leaf-classification_{uuid.UUID(int=seed)}/logs" for seed in range(2)]
    for folder in [*folders, "logs/0-a", "logs/1-b"]:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "journal.json").write_text(json.dumps({"nodes": []}))
    saved_path = "data_dir: !!python/object/apply:pathlib.PosixPath\n- /\n- tasks\n- house_prices\n- data\n"
    (tmp_path / "logs/1-b/config.yaml").write_text(saved_path)

    def cells(*paths):
        return [(run.task, run.seed) for run in load(paths, "leaderboard")]

    assert cells(tmp_path / "group") == [("leaf-classification", 0), ("leaf-classification", 1)]
    assert cells(tmp_path / "logs") == [("unnamed", 0), ("house_prices", 0)]
    assert cells(f"rents/aideml/baseline={tmp_path / 'logs'}") == [("rents", 0), ("rents", 1)]
    assert any("TASK/AGENT/VARIANT=PATH" in warning for warning in made(tmp_path).warnings)
    with pytest.raises(HarnessError, match="names its own task"):
        cells(f"rents/a/b={write_run(tmp_path / 'ours')}")


def test_a_refusal_over_duplicates_names_the_setting_that_differs(tmp_path):
    for port in (8000, 8001):
        folder = write_run(tmp_path, id=str(port))
        (folder / "config.yaml").write_text(f"seed: 0\nllm:\n  base_url: :{port}\n")
    with pytest.raises(
        HarnessError, match=r"given 2 times.*differ in llm.base_url \(:8000 against :8001\)\."
    ):
        load(tmp_path, "leaderboard")


def test_runs_on_either_side_of_an_edit_are_pooled_only_on_request(tmp_path):
    old, new = {"prompt a.md": "old"}, {"prompt a.md": "new"}
    for seed, used in enumerate([old, {}, new, {}]):
        write_run(tmp_path, seed=seed, fingerprints=used, started_at=str(seed))
    write_run(tmp_path, variant="x", seed=2, fingerprints=new | {"code mine.py": "one"})
    split = made(tmp_path)
    runs = split.tables["summary"].data.set_index("arm").runs
    before, after = (f"aide/baseline [prompt a.md version={digest}]" for digest in ("old", "new"))
    assert runs.to_dict() == {before: 2, after: 2, "aide/x": 1}
    assert split.tables["comparisons"].data.baseline.item() == after and "conditions" not in split.tables
    pooled = made(tmp_path, pool="* version")
    assert (
        list(pooled.tables["summary"].data.runs) == [4, 1] and "pooled over * version" in pooled.warnings[-1]
    )


def test_an_edit_between_an_arm_and_its_control_or_between_tasks_is_shown(tmp_path):
    for task, variant, digest in [("s", "baseline", "old"), ("s", "x", "new"), ("t", "x", "newer")]:
        write_run(tmp_path, task, variant, fingerprints={"prompt a.md": digest})
    said = " ".join(made(tmp_path).warnings)
    assert "prompt a.md version (new against old)" in said and "so they make 2 arms" in said


def test_an_extended_run_is_kept_apart_from_the_shorter_one_and_from_fresh_ones(tmp_path):
    longer = {"conditions": {"budget.steps": 9}}
    write_run(tmp_path)
    write_run(tmp_path, id="extended", extends="t-baseline-0", **longer)
    write_run(tmp_path, seed=1, **longer)
    summary = made(tmp_path).tables["summary"].data
    assert list(summary.runs) == [1, 1, 1] and list(summary["budget.steps"]) == [3, 9, 9]


def test_leaks_and_self_reported_scores_go_wherever_the_scores_do(tmp_path):
    write_run(tmp_path, "leaky", known_leaks=["Its ids follow the target."])
    for seed, scaled in enumerate([0.25, 0.75]):
        write_run(
            tmp_path, "program", seed=seed, medal=None, grade={"scaled_score": scaled, "self_reported": True}
        )
    found = made(tmp_path)
    assert found.warnings[0] == "Known leak in leaky: Its ids follow the target."
    for text in (found.tables["by_task"].caption, found.tables["summary"].caption):
        assert "Known leaks: leaky." in text and "On program, the program reported its own figure" in text
    assert found.tables["tasks"].columns["Scaled"] == ["n/a", "0.500"]
    assert found.tables["summary"].columns["Scaled %"] == ["50.0 ± 25.0"]


def test_a_sequential_study_gets_its_rules_verdict(tmp_path):
    names = {"baseline": [], "x": []}
    for seed in range(6):
        for variant, by_seed in names.items():
            status = "finished" if seed < 3 else "stopped"
            score = seed + 10 * (variant == "x")
            by_seed.append(
                [write_run(tmp_path, task, variant, seed, score, [], status).name for task in "stu"]
            )
    comparison = Comparison(arm="x", control="baseline", arm_runs=names["x"], control_runs=names["baseline"])
    rule = Rule(boundary=Boundary(seeds=6), comparisons=[comparison])
    rule.store(tmp_path)
    found = made(tmp_path)
    (verdict,) = standings(rule, tmp_path)
    (row,) = found.tables["comparisons"].data.itertuples()
    assert (row.verdict, row.p_holm, row.p_improvement_low) == ("better", verdict.p_value, verdict.low)
    assert "decided this after 3 seeds. That saved 9 of its 18 runs." in found.findings[0].details
    assert "descriptive" in found.tables["tests"].caption and found.tables["stopping"].columns["Runs"] == [
        "9 of 18"
    ]
    assert not {"missing", "unfinished"} & set(found.tables)


def two_arms(folder, tasks, gain, alpha=None):
    """Six seeds. With `alpha`, it is a sequential study."""
    runs = {"baseline": [], "debug": []}
    for variant, seed in product(runs, range(6)):
        score = seed / 10 + gain * (variant == "debug")
        runs[variant].append([write_run(folder, task, variant, seed, score).name for task in tasks])
    if alpha:
        arms = {"arm": "aide/debug", "control": "aide/baseline"}
        comparison = Comparison(**arms, arm_runs=runs["debug"], control_runs=runs["baseline"])
        Rule(boundary=Boundary(seeds=6, alpha=alpha), comparisons=[comparison]).store(folder)


@pytest.mark.parametrize("alpha", [None, 0.05])
def test_a_rules_verdict_does_not_speak_for_runs_that_it_never_saw(tmp_path, alpha):
    two_arms(tmp_path / "first", "ab", 1, 0.05)
    two_arms(tmp_path / "second", "klmnop", -1, alpha)
    found = made(tmp_path)
    (row,) = found.tables["comparisons"].data.itertuples()
    assert (row.verdict, row.p_improvement) == ("worse", pytest.approx(0.25))
    assert any("has others beside them" in warning for warning in found.warnings)


def test_a_rules_interval_is_given_at_its_own_level(tmp_path):
    two_arms(tmp_path, "ab", 1, 0.2)
    found = made(tmp_path)
    assert "(80% interval" in found.findings[0].details and "80% ones" in found.tables["comparisons"].caption


def two_models(folder):
    for model, variant, seed in product("ab", ("baseline", "debug"), range(4)):
        fields = {"model": model, "id": f"{model}{variant}{seed}", "known_leaks": ["Ids tell."]}
        conditions = {"sandbox.timeout": 60 if model == "a" else 3600}
        write_run(folder, "t", variant, seed, seed / 10 + (model == "b"), conditions=conditions, **fields)


def test_an_effect_that_is_mixed_with_a_condition_says_so(tmp_path):
    two_models(tmp_path)
    assert any("sandbox.timeout (3600 against 60)" in warning for warning in made(tmp_path).warnings)


def test_a_reports_runs_csv_keeps_its_arms_and_leaks(tmp_path):
    two_models(tmp_path / "runs")
    first = made(tmp_path / "runs", out=tmp_path / "first")
    again = made(tmp_path / "first/runs.csv", out=tmp_path / "again")
    assert again.tables["comparisons"].rows == first.tables["comparisons"].rows
    assert "Known leak in t: Ids tell." in again.warnings


def test_models_can_be_pooled(tmp_path):
    for seed, model in enumerate("ab"):
        write_run(tmp_path, seed=seed, model=model)
    assert made(tmp_path, pool="llm.model").tables["summary"].columns["Arm"] == ["aide/baseline"]


def test_a_program_on_which_every_run_was_null_counts_as_its_start(tmp_path):
    write_run(tmp_path, "p", grade={"scaled_score": 0.8, "reference": 1.0})
    write_run(tmp_path, "q", score=None, grade={"scaled_score": None, "reference": 1.0})
    assert made(tmp_path).tables["summary"].data.scaled_pct.item() == pytest.approx(40)


def test_ranks_are_compared_where_there_are_no_scores(tmp_path):
    rows = ["task,agent,variant,seed,rank,teams"]
    for seed in range(8):
        rows += [f"t,a,baseline,{seed},{800 + seed},1000", f"t,a,debug,{seed},{1 + seed},1000"]
    (tmp_path / "ranks.csv").write_text("\n".join(rows))
    assert made(tmp_path / "ranks.csv", out=tmp_path / "out").tables["comparisons"].columns["Verdict"] == [
        "better"
    ]


def test_a_papers_table_names_no_winner_on_a_task_that_one_arm_has_not_run(tmp_path):
    for task, variant in (("both", "baseline"), ("both", "more_drafts+thompson"), ("one", "baseline")):
        write_run(tmp_path, task, variant)
    assert made(tmp_path).tables["paper_table12"].columns["Competition"] == ["both"]


def test_an_arm_of_null_runs_stays_in_the_table_of_budgets(tmp_path):
    (write_run(tmp_path) / "test_scores.json").write_text('{"2": 0.5}')
    write_run(tmp_path, variant="debug", score=None, nodes=chain("KeyError: 'a'"))
    assert set(made(tmp_path).tables["by_budget"].data.arm) == {"aide/baseline", "aide/debug"}


def test_in_runs_csv_an_arm_without_namesakes_still_finds_its_control(tmp_path):
    for (variant, timeout), seed in product([("baseline", 60), ("baseline", 600), ("debug", 600)], range(3)):
        fields = {"id": f"{variant}{timeout}{seed}", "conditions": {"sandbox.timeout": timeout}}
        write_run(tmp_path / "runs", "t", variant, seed, seed / 10, **fields)
    first = made(tmp_path / "runs", out=tmp_path / "first")
    again = made(tmp_path / "first/runs.csv", out=tmp_path / "again")
    assert again.tables["comparisons"].rows == first.tables["comparisons"].rows
