import asyncio

import numpy as np
import pandas as pd
import pytest
from tables import FRAME, own_task

from harness.interventions.verify import Verify
from harness.record.failure import Failure
from harness.record.node import Node
from harness.sandbox import Execution

UNSEEDED = "np.random.default_rng(len(__import__('os').listdir('..'))).normal(0, 0.05, len(t))"
# What a script predicts, and how many runs that costs.
HONEST = {
    "its own row": ("t.open", 2),
    "earlier rows": ("t.open.rolling(3, min_periods=1).mean()", 2),
    "a shared encoding and scale": (
        "t.open / pd.concat([train, t]).open.std() + pd.concat([train, t]).kind.astype('category').cat.codes.array[-len(t):]",
        2,
    ),
    "ranks over all test rows": ("(t.open + t.index / 200).rank(pct=True)", 2),
    "randomness": (f"t.open + {UNSEEDED}", 3),
}
PEEKING = {
    "the next row": "t.open.shift(-1).fillna(t.open)",
    "a week ahead": "t.open.shift(-7).fillna(t.open)",
    "a centred window": "t.open.rolling(5, center=True, min_periods=1).mean()",
    "the last row": "t.open.iloc[-1] + t.index / 50",
    "the next row, with randomness": f"t.open.shift(-1).fillna(t.open) + {UNSEEDED}",
}


@pytest.fixture(scope="module")
def prices():
    rng = np.random.default_rng(0)
    walk = rng.normal(size=301).cumsum()
    days = pd.date_range("2020-01-01", periods=300)
    return pd.DataFrame({"day": days, "open": walk[:-1], "kind": rng.choice(list("abc"), 300), "y": walk[1:]})


@pytest.fixture(scope="module")
def closes(prices, tmp_path_factory):
    return own_task(tmp_path_factory.mktemp("closes"), prices, "rmse", time_column="day", test_size=60)


@pytest.fixture(scope="module")
def rises(prices, tmp_path_factory):
    table = prices.assign(y=(prices.y > prices.open).astype(int))
    return own_task(tmp_path_factory.mktemp("rises"), table, "accuracy", time_column="day", test_size=60)


def script(expression):
    return FRAME.format(f"s['y'] = {expression}")


@pytest.mark.parametrize("way", PEEKING)
def test_a_prediction_from_later_rows_cannot_win(rehearse, closes, way):
    run = rehearse([script(PEEKING[way]), script("t.open")], task=closes)
    assert "change when later test rows do" in run.nodes[0].error and run.search.choose() == {1: 1}


@pytest.mark.parametrize("way", HONEST)
def test_an_honest_script_passes_cheaply(rehearse, closes, way):
    expression, runs = HONEST[way]
    run = rehearse([script(expression)], task=closes)
    assert run.nodes[0].error is None and len(run.lab.sandbox.scripts) <= runs


@pytest.mark.parametrize("race", [None, 1])
def test_nor_can_it_win_under_verify(rehearse, closes, race):
    peeking = script(PEEKING["the next row"])
    assert rehearse([script("t.open"), peeking], task=closes, verify=Verify(race)).search.choose() == {0: 1}
    assert rehearse([peeking], task=closes, verify=Verify(race)).search.choose() == {}


@pytest.mark.parametrize(
    ("expression", "fails"),
    [
        ("t.open.shift(-1) > t.open", True),
        ("t.open.shift(1) > t.open", False),
        ("t.kind == 'a'", False),
        (f"{UNSEEDED} > 0", False),
    ],
)
def test_labels_are_tried_at_several_moments(rehearse, rises, expression, fails):
    assert rehearse([script(expression)], task=rises).nodes[0].is_buggy == fails


def test_rows_that_are_alike_at_every_moment_cost_no_run(rehearse, tmp_path):
    days = pd.date_range("2020-01-01", periods=100).repeat(2)
    table = pd.DataFrame({"day": days, "shop": ["a", "b"] * 100, "y": np.random.default_rng(0).random(200)})
    task = own_task(tmp_path, table, "rmse", time_column="day")
    run = rehearse([script("t.index / 10")], task=task)
    assert run.nodes[0].error is None and len(run.lab.sandbox.scripts) == 1


@pytest.mark.parametrize(("first", "is_censored"), [("t.open", True), ("1 / 0", False)])
def test_the_deadline_cuts_the_check_short_unless_no_other_answer_exists(
    rehearse, closes, first, is_censored
):
    lab = rehearse([script(first)], task=closes).lab
    lab.workshop.budget.seconds, run = 1000, lab.sandbox.run

    async def late_for_the_check(code, folder, data, deadline, **options):
        if deadline and data != lab.task.public:
            return Execution(error="TimeoutError: too late", failure=Failure.DEADLINE)
        return await run(code, folder, data)

    lab.sandbox.run, node = late_for_the_check, Node(ticket=1, code=script("t.open"), calls=[2])
    asyncio.run(lab.task.execute(node, lab.workshop))
    assert node.censored == node.is_buggy == is_censored


def test_test_rows_whose_dates_alone_read_two_ways(rehearse, prices, tmp_path):
    table = prices[:100].assign(day=pd.date_range(end="2024-04-10", periods=100).strftime("%d/%m/%Y"))
    task = own_task(tmp_path, table, "rmse", time_column="day", test_size=10)
    run = rehearse([script(PEEKING["the next row"]), script("t.open")], task=task)
    assert [node.is_buggy for node in run.nodes] == [True, False]
