"""What a reader must know before trusting the numbers."""

from collections.abc import Iterable, Iterator

import pandas as pd

from harness.analysis.conditions import varying
from harness.analysis.stats import ALPHA
from harness.analysis.study import Study
from harness.report.numbers import confidence, plural
from harness.report.readers.foreign import UNNAMED

SOURCES = {
    "kaggle": "Kaggle's leaderboards",
    "machine-made": "machine-made leaderboards (model configurations, not people)",
    "paper": "the paper's thresholds",
    "custom": "the tasks' own leaderboards",
    "grading report": "MLE-bench's grading reports",
    "ranks": "the given ranks",
}
SMALL_BOARD = 100
STOPPING = (
    "The stopping rule gives the verdict, interval and Holm p of its comparisons. All else is descriptive."
)
FIXED_SEEDS = (
    "A stopping rule chose the number of seeds, so these figures are descriptive, and may rest on few seeds."
)
HINDSIGHT = (
    "This is exact only for a policy that does not know its budget. It is approximate where prompts, rewards "
    "or time limits follow the budget that is left, and leaves out blends."
)


def listed(names: Iterable[str], most: int = 6) -> str:
    items = list(names)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def offline_note(runs: pd.DataFrame) -> str:
    if not runs.offline.any():
        return ""
    arms = listed(runs.arm[runs.offline].unique())
    who = "This report's runs" if runs.offline.all() else f"The runs of {arms}"
    return f"OFFLINE: {who} used the offline coder, and say nothing about language models."


def coverage_note(runs: pd.DataFrame) -> str:
    counts, total = runs.groupby("arm", sort=False).task.nunique(), runs.task.nunique()
    short = listed(f"{arm} has {count}" for arm, count in counts[counts < total].items())
    return short and f"The arms' totals are not comparable: of {total} tasks, {short}."


def medal_note(runs: pd.DataFrame) -> str:
    parts = []
    for source, group in runs[runs.medal.notna()].groupby("medal_source"):
        tasks = plural(group.task.nunique(), "task")
        parts.append(f"{SOURCES.get(source, source)} on {tasks}, {_teams(group.teams)}")
    unknown = runs.task[runs.medal.isna()].nunique()
    if unknown:
        parts.append(f"unknown on {plural(unknown, 'task')}")
    return f"Medals: {'; '.join(parts)}." if parts else ""


def score_note(runs: pd.DataFrame) -> str:
    leaky = runs.task[runs.known_leaks.astype(bool)].unique()
    leaks = f"Known leaks: {listed(leaky)}." if len(leaky) else ""
    return f"{leaks} {_self_reported(runs)}".strip()


def _self_reported(runs: pd.DataFrame) -> str:
    tasks = listed(runs.task[runs.self_reported.eq(True)].unique())
    return tasks and f"On {tasks}, the program reported its own figure: no separate evaluator checked it."


def unfinished_note(others: pd.DataFrame) -> list[str]:
    counts = others.status[others.status != "stopped"].value_counts()
    if counts.empty:
        return []
    states = listed(f"{count} {status}" for status, count in counts.items())
    return [f"{plural(counts.sum(), 'unfinished run')} ({states}), in no rate: see unfinished.csv."]


def notes_for(study: Study, caveats: Iterable[str]) -> list[str]:
    """What goes under a table or a figure."""
    is_sequential = len(study.tables["stopping"]) > 0
    notes = [offline_note(study.everyone)]
    for caveat in caveats:
        match caveat:
            case "medals":
                notes.append(medal_note(study.runs))
            case "totals":
                notes.append(coverage_note(study.runs))
            case "scores":
                notes.append(score_note(study.runs))
            case "hindsight":
                notes.append(HINDSIGHT)
            case "stopping" if is_sequential:
                notes.append(_stopping_note(study))
            case "fixed seeds" if is_sequential:
                notes.append(FIXED_SEEDS)
    return list(filter(None, notes))


def _stopping_note(study: Study) -> str:
    decisions = study.tables["stopping"]
    parts = [STOPPING] if decisions.whole.any() else []
    for alpha in set(decisions.alpha) - {ALPHA}:
        parts.append(f"The rule's study.alpha is {alpha:g}, so its intervals are {confidence(alpha)} ones.")
    if partial := listed(decisions.arm[~decisions.whole].unique()):
        parts.append(
            f"This report lacks runs on which the stopping rule judged {partial}, or has others beside them. "
            "Its test is descriptive."
        )
    return " ".join(parts)


def _teams(teams: pd.Series) -> str:
    if teams.isna().all():
        return "team count unknown"
    return " to ".join(f"{count:,.0f}" for count in sorted({teams.min(), teams.max()})) + " teams"


def warnings(study: Study) -> list[str]:
    found = [offline_note(study.everyone), *_leaks(study.runs), _self_reported(study.runs)]
    if len(study.tables["stopping"]):
        found.append(f"{_stopping_note(study)} Per-task tables may rest on few seeds.")
    found += [*unfinished_note(study.others), *_absences(study), coverage_note(study.runs)]
    found += [*_settings(study), *_grades(study.runs)]
    return list(filter(None, found))


def _leaks(runs: pd.DataFrame) -> Iterator[str]:
    leaks = runs[["task", "known_leaks"]].explode("known_leaks").dropna().drop_duplicates()
    for task, leak in leaks.itertuples(index=False):
        yield f"Known leak in {task}: {leak}"


def _absences(study: Study) -> Iterator[str]:
    missing, everyone = study.tables["missing"], study.everyone
    if len(missing):
        count = plural(missing.missing.sum(), "missing run")
        yield f"{count} of {listed(missing.arm.unique())}: see missing.csv."
    cells = study.runs.groupby("arm").agg(runs=("seed", "size"), seeds=("seed", "nunique"))
    if (cells.runs < cells.seeds * study.runs.task.nunique()).any():
        yield (
            "The grid is incomplete. SEMs and tests of rates use the seeds that have all their arm's tasks, "
            "and comparisons use the tasks that both arms have."
        )
    journals = everyone[everyone.status == "journal"]
    if len(journals):
        count, arms = plural(len(journals), "journal"), listed(journals.arm.unique())
        yield f"{count} without a grade, counted in the search tables only, as {arms}."
    if (journals.task == UNNAMED).any():
        yield "Some journals do not say which task they are of. Pass them as TASK/AGENT/VARIANT=PATH."
    without = (~study.runs.has_journal).sum()
    if 0 < without < len(everyone):
        yield f"{plural(without, 'run')} without a journal, left out of the search tables."


def _settings(study: Study) -> Iterator[str]:
    runs, conditions = study.everyone, study.tables["conditions"]
    for (agent, label), group in runs[runs.split.astype(bool)].groupby(["agent", "label"]):
        keys = listed(group.split.iloc[0])
        yield f"The runs of {agent}/{label} differ in {keys}, so they make {group.arm.nunique()} arms."
    versions = runs.task[runs.data.notna() & runs.task.str.contains(r" \[data=")].unique()
    if len(versions):
        yield f"Runs of one task had different data, so they count as separate tasks: {listed(versions)}."
    for arm, key, values in varying(study.runs, "settings"):
        yield f"The runs of {arm} differ from task to task in {key}: {listed(values)}."
    for arm, key, values in varying(study.runs, "machine"):
        yield f"The runs of {arm} are pooled, but differ in {key}: {listed(values)}."
    for arm in runs.arm[runs.extends.notna()].unique():
        yield f"{arm} has runs that extend shorter ones, and share their first part with them."
    for (arm, control), group in conditions.groupby(["arm", "baseline"]) if len(conditions) else ():
        unequal = listed(
            f"{row.setting} ({row.value} against {row.baseline_value})" for row in group.itertuples()
        )
        yield f"{arm} and {control} ran under different conditions: {unequal}."
    compared = {*study.controls, *study.controls.values()}
    alone = [arm for arm in runs.arm.unique() if arm not in compared]
    if alone and runs.arm.nunique() > 1:
        yield f"Not compared with any arm: {listed(alone)}. See --baseline AGENT/VARIANT and --compare."


def _grades(runs: pd.DataFrame) -> Iterator[str]:
    ungraded = (runs.valid & runs.score.isna() & runs.medal.isna()).sum()
    if ungraded:
        yield f"{plural(ungraded, 'valid run')} without a score. Those tasks count in the valid rate only."
    for run in runs[runs.defined_metric.notna() & runs.medal.isna()].drop_duplicates("task").itertuples():
        yield (
            f"Medals on {run.task} are unknown: these scores are {run.metric}, "
            f"but that task's metric is {run.defined_metric}."
        )
    small = runs.task[runs.teams < SMALL_BOARD].unique()
    if len(small):
        most = runs.teams[runs.teams < SMALL_BOARD].max()
        yield (
            f"On {plural(len(small), 'task')}, medals come from leaderboards of at most {most:.0f} teams. "
            "They say little about a standing in a full competition."
        )
    boards = runs.dropna(subset="medal_source").drop_duplicates(["task", "medal_source", "teams"])
    mixed = boards.task[boards.task.duplicated()].unique()
    if len(mixed):
        yield f"Runs of {listed(mixed)} were held against different leaderboards: see leaderboards.csv."
