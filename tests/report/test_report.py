import random
import re
import subprocess
import sys

import pandas as pd
import pytest
from report.made_up import chain, write_run

from harness.app.progress import Display
from harness.common.errors import HarnessError
from harness.record.folder import RunFolder
from harness.report import console, figures
from harness.report.build import report
from harness.report.frames import load
from harness.report.tree import write_tree

AWKWARD = "=1+1_50%|</script><b>$\\bad{$[red]\x1b[2J"


def test_a_whole_offline_report_of_awkward_names(tmp_path, monkeypatch, capsys):
    for variant in ("baseline", AWKWARD):
        for seed in range(2):
            write_run(
                tmp_path, AWKWARD, variant, seed, 0.1 * seed + len(variant), offline=True, acted={AWKWARD: 1}
            )
    drawn, finish = {}, figures.finish

    def spy(figure, notes, stem):
        finish(figure, notes, stem)
        drawn[stem.name] = " ".join(text.get_text() for text in figure.texts)

    monkeypatch.setattr(figures, "finish", spy)
    made, out = report(tmp_path), tmp_path / "report"
    assert len(drawn) == 8 and all("OFFLINE" in text for text in drawn.values())
    assert "machine-made" in drawn["rates"] and len(list(out.glob("figures/*.p[dn][fg]"))) == 2 * len(drawn)
    for name, table in made.tables.items():
        assert pd.read_csv(out / f"{name}.csv").offline.any()
        for text in ((out / f"{name}.{suffix}").read_text("utf-8") for suffix in ("md", "tex")):
            assert "OFFLINE" in text and ("machine-made" in text or not table.layout.uses_medals)
            assert not re.search(r"\bnan\b|\x1b|<b>", text, re.IGNORECASE)
        if table.layout.uses_medals:
            assert "machine-made" in (out / f"{name}.csv").read_text("utf-8")
    assert pd.read_csv(out / "tasks.csv").task[0] == "'" + AWKWARD
    assert r"=1+1\_50\%\textbar{}\textless{}/script" in (out / "tasks.tex").read_text("utf-8")
    assert r"=1+1_50%\|\</script\>" in (out / "tasks.md").read_text("utf-8")
    assert "<b>" not in made.page.read_text("utf-8")
    console.show(made)
    printed = capsys.readouterr().out
    assert "[red]" in printed and "\x1b[2J" not in printed


def test_one_seed_and_zero_variance_read_as_not_available(tmp_path):
    for variant in ("baseline", "debug"):
        write_run(tmp_path, "once", variant)
        for seed, score in enumerate([10, 20, 30]):
            write_run(tmp_path, "flat", variant, seed, len(variant))
            write_run(tmp_path, "spread", variant, seed, score)
    tables = report(tmp_path, figures=False).tables
    assert tables["tasks"].columns["Mean ± SD"][::2] == ["8 ± 0", "0.5 ± n/a", "20.0 ± 10.0"]
    assert tables["tasks"].columns["SEM"][-1] == "5.77"
    assert tables["tests"].columns["p"] == ["n/a", "n/a", "1.000"]


def test_what_is_absent_or_unequal_is_said_at_the_top(tmp_path):
    for seed in range(3):
        write_run(tmp_path, seed=seed)
    write_run(tmp_path, variant="debug", conditions={"budget.steps": 9})
    write_run(tmp_path, variant="debug", seed=1, status="failed")
    made = report(tmp_path, figures=False)
    assert list(made.tables["summary"].data.valid_pct) == [100, 100]
    top = made.page.read_text("utf-8").partition("<h2")[0]
    for words in ("1 unfinished run (1 failed)", "1 missing run of aide/debug", "budget.steps (9 against 3)"):
        assert words in top


@pytest.mark.parametrize("nodes", [[], None])
def test_a_report_of_nothing_but_null_runs(nodes, tmp_path):
    for variant in ("baseline", "debug"):
        write_run(tmp_path, variant=variant, score=None, nodes=nodes, medal=None, grade={}, cost_usd=None)
    made = report(tmp_path, figures=nodes == [])
    assert made.findings[0].headline == "aide/debug cannot be tested against aide/baseline."


def test_scores_on_different_data_are_not_pooled(tmp_path):
    for seed, data in enumerate(["aaa", "bbb"]):
        write_run(tmp_path, seed=seed, data=data)
    made = report(tmp_path, figures=False)
    assert list(made.tables["tasks"].data.task) == ["t [data=aaa]", "t [data=bbb]"]
    assert any("different data" in warning for warning in made.warnings)


def test_an_arm_that_lacks_a_task_is_flagged_and_compared_on_the_others(tmp_path):
    for task, variant, score in [("a", "baseline", 1), ("b", "baseline", None), ("a", "debug", 1)]:
        write_run(tmp_path, task, variant, score=score)
    tables = report(tmp_path, figures=False).tables
    assert "of 2 tasks, aide/debug has 1" in tables["summary"].caption
    assert tables["comparisons"].columns["Valid"] == ["1/1 vs 1/1"]


def test_a_medal_rate_of_some_tasks_shows_its_own_total(tmp_path):
    write_run(tmp_path, "a", medal="gold")
    write_run(tmp_path, "b", medal=None, grade={})
    summary = report(tmp_path, figures=False).tables["summary"]
    assert summary.columns["Gold"] == ["100.0 ± n/a (1/1)"] and "unknown on 1 task" in summary.caption


@pytest.mark.parametrize("seed", range(4))
def test_ragged_results_lose_no_run_and_show_no_nan(seed, tmp_path):
    rng, finished = random.Random(seed), 0
    cells = [(task, variant, run) for task in "ab" for variant in ("baseline", "x", "y") for run in range(3)]
    for number, cell in enumerate(rng.sample(cells, rng.randint(2, 14))):
        status = "failed" if number and rng.random() < 0.2 else "finished"
        nodes = chain(*(rng.choice(["E: e", rng.random()]) for _ in range(rng.randrange(4))))
        odd = {"model": "other", "cost_usd": None, "medal": None, "grade": {}, "offline": True, "usage": {}}
        fields = {name: value for name, value in odd.items() if rng.random() < 0.15}
        write_run(tmp_path, *cell, rng.choice([None, 0.5, rng.random()]), nodes, status, **fields)
        finished += status == "finished"
    made = report(tmp_path, figures=False)
    assert made.tables["summary"].data.runs.sum() == made.tables["tasks"].data.runs.sum() == finished
    assert not re.search(
        r"\b(nan|inf)\b", made.page.read_text("utf-8").partition("<script>")[0], re.IGNORECASE
    )


def test_an_unfinished_run_has_the_status_that_the_status_command_gives(tmp_path):
    write_run(tmp_path)
    interrupted, alive = (RunFolder(write_run(tmp_path, seed=seed, status="running")) for seed in (1, 2))
    (write_run(tmp_path, seed=3) / "result.json").unlink()
    with alive.own():
        listed = report(tmp_path, figures=False).tables["unfinished"].data.set_index("seed")
    assert listed.status.to_dict() == {1: "waiting", 2: "running", 3: "waiting"}
    assert listed.reason[1] == interrupted.state().reason


def test_progress_lines_spell_out_control_characters_as_reports_do(capsys):
    Display().say("a\x1b[2J\nb")
    assert capsys.readouterr().out == "a\\x1b[2J\\nb\n"


def test_a_study_in_which_nothing_has_finished_yet(tmp_path):
    folder = RunFolder(write_run(tmp_path, status="running", progress=0.4, validation_score=0.7))
    write_tree(folder, folder.state())
    with folder.own():
        made = report(tmp_path, medals="paper")
    assert made.warnings == [
        "No run has finished yet.",
        "1 unfinished run (1 running), in no rate: see unfinished.csv.",
    ]
    assert made.tables["unfinished"].rows[0][-3:] == ("40%", "3", "0.7")
    assert 'href="../run0/tree.html?report=../report/report.html"' in made.page.read_text("utf-8")


def test_a_report_replaces_its_own_files_and_no_others(tmp_path):
    results, out = tmp_path / "results", tmp_path / "out"
    write_run(results)
    other = write_run(results, variant="debug")
    report(results, out, figures=False)
    assert (
        report(out / "runs.csv", tmp_path / "again", figures=False).tables["tasks"].data["mean"].tolist()
        == [0.5] * 2
    )
    report(other, out, figures=False)
    assert not (out / "tests.csv").exists()
    with pytest.raises(HarnessError, match="overwrite its input"):
        report(out / "runs.csv", out)
    (tmp_path / "tasks.md").write_text("mine")
    with pytest.raises(HarnessError, match="not part of a report"):
        report(results, tmp_path)


def test_a_users_own_files_are_neither_overwritten_nor_deleted(tmp_path):
    results, out = write_run(tmp_path / "results"), tmp_path / "paper"
    out.mkdir()
    for name in ("report.html", "tests.tex"):
        (out / name).write_text("mine")
    with pytest.raises(HarnessError, match=r"report\.html is not part of a report"):
        report(results, out, figures=False)
    assert [path.read_text() for path in out.iterdir()] == ["mine"] * 2
    (out / "report.html").unlink()
    for _ in range(2):
        report(results, out, figures=False)
    write_run(tmp_path / "results", variant="debug")
    with pytest.raises(HarnessError, match=r"tests\.tex is not part of a report"):
        report(tmp_path / "results", out, figures=False)
    assert (out / "tests.tex").read_text() == "mine" and (out / "summary.csv").exists()


@pytest.mark.parametrize("argument", ["mine/x=out/runs.csv", "~/out/runs.csv", "mine/x=~/out/runs.csv"])
def test_an_input_is_safe_however_it_is_given(argument, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    report(write_run(tmp_path / "results"), "out", figures=False)
    with pytest.raises(HarnessError, match="overwrite its input"):
        report(argument, "out", figures=False)


@pytest.mark.parametrize("seconds", [60, None])
def test_unequal_machines_are_shown_and_split_no_arm(seconds, tmp_path):
    machines = [("baseline", 2, "landlock"), ("baseline", 4, "landlock"), ("debug", 16, "none")]
    for seed, (variant, cores, isolation) in enumerate(machines):
        write_run(tmp_path, "t", variant, seed, cores=cores, isolation=isolation, budget={"seconds": seconds})
    made = report(tmp_path, figures=False)
    said = " ".join(made.warnings)
    assert len(made.tables["summary"].data) == 2 and "actual isolation (none against landlock)" in said
    for words in ("actual cores (16 against 2 or 4)", "differ in actual cores: 2 and 4"):
        assert (words in said) == bool(seconds)


def test_a_journal_with_half_a_surrogate_pair(tmp_path):
    write_run(tmp_path, nodes=chain("KeyError: '\ud83d'", 0.5))
    assert report(tmp_path, figures=False).tables["waste"].data.buggy_nodes.item() == 1
    assert load(tmp_path).nodes.error[0] == "KeyError: '\ud83d'"


def test_trees_and_help_import_nothing_heavy():
    code = "import sys, harness.report.tree, harness.cli.report; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "numpy", "matplotlib"} & set(loaded.split())
