import asyncio

import numpy as np
import pandas as pd
import pytest
from fakes import FakeModel, agent_named, variants_named
from support import predicting, scoring

from harness.agents.aide import Aide
from harness.interventions.informed import Informed


def test_every_column_and_the_description_files_reach_every_prompt(rehearse, tmp_path):
    rng = np.random.default_rng(0)
    names = [f"Measure{chr(65 + number // 26)}{chr(97 + number % 26)}" for number in range(80)]
    table = pd.DataFrame(rng.normal(size=(200, 81)), columns=[*names, "y"])
    table.to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "data_description.txt").write_text("filler\n" * 50 + "NA means no pool")
    (tmp_path / "wide.yaml").write_text(
        "{description: Predict y., targets: [y], metric: rmse, source: ., extra_files: [data_description.txt]}"
    )
    for parts in ({}, variants_named("informed", "lean")):
        run = rehearse([scoring(1), scoring(2)], Aide(num_drafts=1), task=tmp_path / "wide.yaml", **parts)
        for prompt in run.prompts:
            assert all(name in prompt for name in names) == ("NA means no pool" in prompt) == bool(parts)


@pytest.mark.parametrize("agent", ["paced", "ml_master", "ucb", "ratchet", "react"])
def test_an_improvement_sees_the_score_time_and_output_once(rehearse, agent):
    scripts = ["print('mean age', 6 * 7)\n" + scoring(0.625), scoring(0.5)]
    prompt = rehearse(scripts, agent_named(agent), informed=Informed()).prompts[1]
    assert prompt.count("mean age 42") == 1 and "It took 0 s.\nIts score is 0.625." in prompt


def test_parallel_drafts_know_of_each_other(rehearse):
    run = rehearse([scoring(0.5)] * 3, workers=3, informed=Informed())
    assert [prompt.count("\n- Plan ") for prompt in run.prompts] == [0, 1, 2]


def test_those_that_are_written_at_once_take_different_ranks(rehearse, monkeypatch):
    complete = FakeModel.complete

    async def slowly(*arguments, **options):
        await asyncio.sleep(0)
        return await complete(*arguments, **options)

    monkeypatch.setattr(FakeModel, "complete", slowly)
    first, second, third = rehearse([scoring(0.5)] * 3, workers=3, informed=Informed()).prompts
    assert "Other workers" not in first
    assert "carry out number 2" in second and "carry out number 3" in third


@pytest.mark.parametrize(
    ("agent", "names", "told"),
    [
        ("aide", ["informed"], []),
        ("aide", ["verify", "ensemble"], []),
        ("mlevolve", ["informed"], ["Final answer"]),
        ("aide", ["informed", "verify"], ["Reruns"]),
        ("aide", ["full"], ["Reruns", "Final answer"]),
    ],
)
def test_folds_and_blends_are_told_only_where_they_happen(rehearse, agent, names, told):
    prompt = rehearse([predicting("t.iloc[:, 21]")], agent_named(agent), **variants_named(*names)).prompts[0]
    assert [title for title in ("Reruns", "Final answer") if f"# {title}\n" in prompt] == told
