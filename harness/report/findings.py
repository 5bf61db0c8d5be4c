"""The findings, in plain sentences that claim no more than the tests do."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from harness.analysis.design import OFF, ON, parts_of
from harness.analysis.stats import ALPHA
from harness.analysis.study import Study
from harness.report.notes import listed
from harness.report.numbers import confidence, plural, show_p

VERDICTS = {
    "better": "{} does better than {}.",
    "worse": "{} does worse than {}.",
    "unclear": "{} cannot be told apart from {}.",
    "untested": "{} cannot be tested against {}.",
}
ENDINGS = {
    "better": "The stopping rule decided this after {seeds}.",
    "worse": "The stopping rule decided this after {seeds}.",
    "hopeless": "The stopping rule gave up after {seeds}: the rest would hardly have shown a difference.",
    "no difference found": "The stopping rule found no difference in all {seeds}.",
    "open": "The stopping rule has not decided yet, after {seeds}.",
}
RATE_NAMES = {"above_median": "Above the median", "gold": "Gold medals", "any_medal": "Any medal"}
PER_TASK = {"win": "better on", "loss": "worse on", "tie": "within noise on", "untested": "not testable on"}
DESCRIPTIVE = "Seeds were not fixed in advance, so this is descriptive."


class Finding(NamedTuple):
    headline: str
    details: str


def findings(study: Study) -> list[Finding]:
    found, described = [], set()
    for row in study.tables["comparisons"].itertuples():
        found.append(_comparison(row, study))
        described |= {row.arm, row.baseline}
    found += _factors(study)
    for row in study.tables["summary"].itertuples():
        if row.arm not in described:
            found.append(_alone(row, study))
            described.add(row.arm)
    for row in study.tables["waste"].itertuples():
        if row.arm not in described:
            found.append(_journals(row))
    return found


def _rows(study: Study, table: str, **values: object) -> list[Any]:
    rows = list(study.tables[table].itertuples())
    for name, value in values.items():
        rows = [row for row in rows if getattr(row, name) == value]
    return rows


def _p(value: float) -> str:
    if pd.isna(value):
        return "not testable"
    text = show_p(value)
    return f"p{text}" if text[0] == "<" else f"p={text}"


def _share(chance: float) -> str:
    return f"{round(chance, 2):.0%}"


def _comparison(row: Any, study: Study) -> Finding:
    headline = VERDICTS[row.verdict].format(row.arm, row.baseline)
    added = _parts(study, row.arm) - _parts(study, row.baseline)
    idle = {each.intervention for each in _rows(study, "interventions", arm=row.arm) if not each.runs_acted}
    is_untried = bool(added) and added <= idle and _agent(study, row.arm) == _agent(study, row.baseline)
    if is_untried:
        headline = f"In {row.arm}, {listed(sorted(added))} never acted, so its effect was not measured."
    details = [*_activity(study, row.arm), *_overall(row, study, is_untried), *_measures(row, study)]
    return Finding(headline, " ".join(details))


def _parts(study: Study, arm: str) -> frozenset[str]:
    run = study.runs[study.runs.arm == arm].iloc[0]
    return parts_of(run.label, run.settings)


def _agent(study: Study, arm: str) -> str:
    return str(study.runs.agent[study.runs.arm == arm].iloc[0])


def _activity(study: Study, arm: str) -> Iterator[str]:
    for row in _rows(study, "interventions", arm=arm):
        if not row.runs_acted:
            yield f"{row.intervention} never acted in {plural(row.runs, 'run')}."
        elif row.runs_acted < row.runs:
            yield f"{row.intervention} acted in {row.runs_acted} of {plural(row.runs, 'run')}."


def _overall(row: Any, study: Study, is_untried: bool) -> Iterator[str]:
    decisions = _rows(study, "stopping", arm=row.arm, baseline=row.baseline, whole=True)
    level = confidence(decisions[0].alpha if decisions else ALPHA)
    if row.verdict == "untested":
        yield "A test takes scores that vary, and at least two seeds."
    elif pd.notna(row.p_improvement_low):
        yield (
            f"Over {plural(row.ranked_tasks, 'task')}, one of its runs beats a run of {row.baseline} "
            f"{_share(row.p_improvement)} of the time, ties counting half ({level} interval "
            f"{_share(row.p_improvement_low)} to {_share(row.p_improvement_high)}, {_p(row.p_holm)})."
        )
    for decision in decisions:
        yield ENDINGS[decision.ending].format(seeds=plural(decision.seeds, "seed"))
        if decision.saved_runs:
            yield f"That saved {decision.saved_runs} of its {plural(decision.planned_runs, 'run')}."
        yield "The figures that follow are descriptive."
    if len(study.tables["stopping"]) and not decisions:
        yield DESCRIPTIVE
    if row.verdict == "unclear" and pd.notna(row.seeds_needed) and not is_untried:
        yield f"A real difference of that size would need about {row.seeds_needed:,.0f} seeds to show."


def _measures(row: Any, study: Study) -> Iterator[str]:
    valid = f"{row.baseline_valid} of {row.baseline_runs} → {row.valid} of {row.runs}"
    yield f"Valid submissions: {valid} ({_p(row.fisher_p_holm)})."
    for rate in _rows(study, "rate_tests", arm=row.arm, measure="gold"):
        if pd.notna(rate.difference):
            yield f"Gold medals: {rate.baseline_pct:.0f}% → {rate.pct:.0f}% of runs ({_p(rate.p_holm)})."
    parts = []
    for outcome, words in PER_TASK.items():
        tasks = [test.task for test in _rows(study, "tests", arm=row.arm, outcome=outcome)]
        if tasks:
            which = listed(tasks) if outcome in ("win", "loss") else plural(len(tasks), "task")
            parts.append(f"{words} {which}")
    yield f"The scores of valid runs are {'; '.join(parts)}."
    repeats = {each.arm: each.redundant_pct for each in _rows(study, "waste") if each.buggy_nodes}
    if row.arm in repeats and row.baseline in repeats:
        yield f"Bugs that repeat an earlier one: {repeats[row.baseline]:.0f}% → {repeats[row.arm]:.0f}%."


def _factors(study: Study) -> Iterator[Finding]:
    """What is significant or was asked for. A main effect of one match only repeats a comparison."""
    caveat = f" {DESCRIPTIVE}" if len(study.tables["stopping"]) else ""
    for row in _rows(study, "factors", kind="main"):
        is_wanted = row.verdict in ("better", "worse") or row.factor == study.design.compared
        is_repeat = row.matches == 1 and row.factor == (study.design.compared or "variant")
        if is_wanted and not is_repeat and row.verdict != "untested":
            ours, theirs = _level(row.factor, row.level), _level(row.factor, row.reference)
            crossings = _rows(study, "factors", verdict="depends")
            is_uneven = any(row.factor in (each.factor, each.by) for each in crossings)
            uneven = " That is an average over settings in which it differs." if is_uneven else ""
            yield Finding(
                "With the other factors matched, " + VERDICTS[row.verdict].format(ours, theirs),
                f"Over {plural(row.tasks, 'task')} and {plural(row.matches, 'pair')} of arms, it wins "
                f"{_share(row.estimate)} of the time, ties counting half (95% interval {_share(row.low)} to "
                f"{_share(row.high)}, {_p(row.p_holm)}).{uneven}{caveat}",
            )
    for row in _rows(study, "factors", verdict="depends"):
        low, high = (f"{100 * end:+.0f}" for end in (row.low, row.high))
        yield Finding(
            f"The effect of {_level(row.factor, row.level)} depends on {row.by}.",
            f"It beats {_level(row.factor, row.reference)} {_share(row.at_level)} of the time with "
            f"{_level(row.by, row.by_level)}, and {_share(row.at_reference)} with "
            f"{_level(row.by, row.by_reference)} (95% interval of the difference {low} to {high} points, "
            f"{_p(row.p_holm)}).{caveat}",
        )


def _level(factor: str, level: str) -> str:
    if factor in ("agent", "variant"):
        return level
    return f"{factor} {level}" if level in (ON, OFF) else f"{factor}={level}"


def _alone(row: Any, study: Study) -> Finding:
    details = list(_activity(study, row.arm))
    for measure, name in RATE_NAMES.items():
        if pd.notna(getattr(row, measure)):
            details.append(f"{name}: {getattr(row, f'{measure}_pct'):.0f}%.")
    if pd.notna(row.exceeds_pct):
        details.append(f"On average it beats {row.exceeds_pct:.2f}% of the leaderboard.")
    if pd.notna(row.scaled_pct):
        details.append(f"It goes {row.scaled_pct:.0f}% of the way from the start to the reference.")
    headline = f"{row.arm} made a valid submission in {row.valid} of {plural(row.runs, 'run')}."
    return Finding(headline, " ".join(details))


def _journals(row: Any) -> Finding:
    repeats = f"{row.redundant_pct:.0f}% of them repeat an earlier error." if row.buggy_nodes else ""
    return Finding(f"{row.arm} has {plural(row.buggy_nodes, 'buggy node')} among {row.nodes:,}.", repeats)
