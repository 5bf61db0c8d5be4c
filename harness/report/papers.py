"""The papers' tables in their published shape, with this report's figures in them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from harness.analysis.arms import settings_of
from harness.analysis.study import Study
from harness.report.grids import Columns, Grid, Scores, emboldened, formatted, totals, with_errors
from harness.report.medals import published
from harness.report.numbers import UNKNOWN, show

LOWER = "†: lower is better."
TIES = "Bold is the better mean, or both if they are equal as shown."
SETTINGS = {
    "Initial drafts": "agent.num_drafts",
    "Max debug": "agent.max_debug_depth",
    "Error backtrack": "variant.thompson.backtrack_threshold",
}


class Shaped(NamedTuple):
    caption: str
    data: pd.DataFrame
    columns: Columns
    footers: int = 0


def _means(scores: Scores, error: str) -> Columns:
    cells = with_errors(formatted(scores["mean"], 3), formatted(scores[error], 3))
    return emboldened(cells, scores.best(3))


def _treatment_and_baseline(study: Study, scores: Scores, headings: list[str]) -> Shaped:
    means, counts = _means(scores, "std"), formatted(scores["n_valid"], 0)
    arm, control = scores.arms
    gains = scores.sign * (scores["mean"][arm] - scores["mean"][control])
    columns = {
        "Competition": [*scores.names("†"), "W/L", "Valid", "Golds"],
        headings[0]: [*means[arm], f"{(gains > 0).sum()}:{(gains < 0).sum()}", *totals(study, arm).values()],
        "n": [*counts[arm], "", "", ""],
        headings[1]: [*means[control], "", *totals(study, control).values()],
        "n ": [*counts[control], "", "", ""],
    }
    caption = f"Mean ± sample SD of the n valid runs. {TIES} W/L counts means, and is no test. {LOWER}"
    return Shaped(caption, scores.data("mean", "std", "n_valid"), columns, 3)


def _differences(_: Study, scores: Scores, headings: list[str]) -> Shaped:
    *arms, control = scores.arms
    changes = scores["mean"][arms].sub(scores["mean"][control], axis=0)
    errors = (scores["sem"][arms] ** 2).add(scores["sem"][control] ** 2, axis=0) ** 0.5
    cells = with_errors(formatted(changes, 3, "+"), formatted(errors, 4))
    columns = emboldened(cells, changes.mul(scores.sign, axis=0) > 0)
    caption = f"Difference from the baseline's mean ± its SEM, over valid runs. Bold is a gain. {LOWER}"
    return Shaped(caption, scores.data("mean", "sem"), _headed(scores, headings[:-1], columns))


def _winners(_: Study, scores: Scores, headings: list[str]) -> Shaped:
    names = {(True, False): headings[0], (False, True): headings[1], (True, True): "Tie"}
    winners = [names.get(tuple(best), UNKNOWN) for best in scores.best(3).to_numpy()]
    columns = _headed(scores, headings, _means(scores, "sem")) | {"Winner": winners}
    caption = f"Mean ± SEM of the valid runs. {TIES} Winner is no test. {LOWER}"
    return Shaped(caption, scores.data("mean", "sem"), columns)


def _deviations(_: Study, scores: Scores, headings: list[str]) -> Shaped:
    columns = emboldened(formatted(scores["std"], 3), _least(scores["std"].round(3)))
    caption = f"Sample SD of the valid runs' scores. Bold is the smaller. {LOWER}"
    return Shaped(caption, scores.data("std"), _headed(scores, headings, columns))


def _null_rates(_: Study, scores: Scores, headings: list[str]) -> Shaped:
    nulls = 100 * (1 - scores["n_valid"] / scores["runs"])
    columns = emboldened(nulls.map(lambda share: show(share / 100, ".0%")), _least(nulls.round()))
    caption = f"Share of runs with no valid submission. Bold is the smaller. {LOWER}"
    return Shaped(caption, scores.data("n_valid", "runs"), _headed(scores, headings, columns))


def _with_and_without_nulls(_: Study, scores: Scores, headings: list[str]) -> Shaped:
    with_nulls = scores["mean"].fillna(0) * scores["n_valid"] / scores["runs"]
    columns = {"Competition": [*scores.names("†"), "Mean"]}
    for suffix, means in (("", scores["mean"]), (", nulls 0", with_nulls)):
        table = means.set_axis(headings, axis=1)
        table["Diff"] = table[headings[0]] - table[headings[1]]
        for heading, values in table.items():
            pattern = "+.4f" if heading == "Diff" else ".4f"
            overall = values[table.Diff.notna()].mean()
            columns[heading + suffix] = [show(value, pattern) for value in (*values, overall)]
    caption = (
        "Means of the valid runs, then of all runs with a null run as 0, which rewards failure where lower "
        "is better (†). Like the paper's, the last row mixes metrics."
    )
    return Shaped(caption, scores.data("mean", "n_valid", "runs"), columns, 1)


def _settings(study: Study, scores: Scores, headings: list[str]) -> Shaped:
    first_runs = study.runs.drop_duplicates("arm").set_index("arm").loc[scores.arms]
    settings = settings_of(first_runs).reindex(columns=SETTINGS.values(), fill_value=UNKNOWN)
    columns = {"Type": headings} | {heading: list(settings[key]) for heading, key in SETTINGS.items()}
    return Shaped("The arms' settings.", settings.reset_index(), columns)


def _least(values: pd.DataFrame) -> pd.DataFrame:
    return values.eq(values.min(axis=1), axis=0)


def _headed(scores: Scores, headings: list[str], columns: Columns) -> Columns:
    return {"Competition": scores.names("†"), **dict(zip(headings, columns.values(), strict=True))}


DEBUG = {"debug": "Treatment", "baseline": "Baseline"}
HPO = {"hpo_prompt": "ΔPrompt", "hpo_reward": "ΔCode", "hpo": "ΔP&C", "baseline": "Baseline"}
THOMPSON = {"more_drafts+thompson": "Thompson sampling", "baseline": "Baseline"}
EDA = {"eda": "Adv EDA", "baseline": "Baseline"}
# By their number in arXiv 2608.10424: the agent, each variant with its heading, and the shape.
TABLES: dict[str, tuple[str, dict[str, str], Callable[[Study, Scores, list[str]], Shaped]]] = {
    "1a": ("aide", DEBUG, _treatment_and_baseline),
    "1b": ("ml_master", DEBUG, _treatment_and_baseline),
    "2": ("aide", HPO, _differences),
    "3": ("mlevolve", {"thompson": "Thompson sampling", "baseline": "Baseline"}, _winners),
    "11": ("ml_master", HPO, _differences),
    "12": ("aide", THOMPSON, _winners),
    "13": ("aide", THOMPSON, _settings),
    "14": ("aide", THOMPSON, _deviations),
    "15": ("aide", THOMPSON, _null_rates),
    "16": ("aide", {"more_drafts+thompson": "TS + more drafts", "more_drafts": "More drafts"}, _winners),
    "17": ("aide", EDA, _with_and_without_nulls),
    "18": ("ml_master", EDA, _with_and_without_nulls),
}


def paper_tables(study: Study) -> Iterator[tuple[str, Grid]]:
    """Those for whose every variant the report has exactly one arm, on the tasks that these share."""
    arms = study.runs.groupby(["agent", "label"]).arm.unique().to_dict()
    for number, (agent, headings, shape) in TABLES.items():
        found = [arms.get((agent, label), ()) for label in headings]
        if not all(len(each) == 1 for each in found):
            continue
        chosen, tasks = [each[0] for each in found], study.tables["tasks"]
        shared = tasks[tasks.arm.isin(chosen).groupby(tasks.task).transform("sum") == len(chosen)]
        if len(shared):
            scores = Scores(shared, chosen)
            title = f"{agent}, in the shape of Table {number} of arXiv 2608.10424"
            yield f"paper_table{number}", Grid(title, *shape(study, scores, list(headings.values())))
    aide = arms.get(("aide", "baseline"), ())
    if len(aide) == 1:
        yield from _weco_kaggle(study.runs[study.runs.arm == aide[0]])


def _weco_kaggle(runs: pd.DataFrame) -> Iterator[tuple[str, Grid]]:
    runs = runs[runs.task.isin(published("aide-ranks").task) & runs.exceeds_pct.notna()]
    if runs.empty:
        return
    table = runs.groupby("task")[["teams", "exceeds_pct", "above_median"]].mean()
    table["rank"] = (table.teams * (1 - table.exceeds_pct / 100)).clip(lower=1)
    columns = {
        "Competition": [*table.index, "Mean"],
        "Total teams": [*(show(teams, ",.0f") for teams in table.teams), ""],
        "Rank": [*(show(rank, ",.0f") for rank in table["rank"]), ""],
        "Exceeds %": [show(share, ".2f") for share in (*table.exceeds_pct, table.exceeds_pct.mean())],
        "Above median": [show(share, ".0%") for share in (*table.above_median, table.above_median.mean())],
    }
    caption = "Means over seeds. A null run is last on the leaderboard."
    title = "aide, in the shape of Table 2 of arXiv 2502.13138"
    yield "aide_table2", Grid(title, caption, table.reset_index(), columns, 1)
