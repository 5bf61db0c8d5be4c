"""Every analysis of one set of runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from harness.analysis import (
    arms,
    conditions,
    factors,
    hindsight,
    interventions,
    rates,
    scores,
    search,
    spending,
)
from harness.analysis.decisions import stopping, with_sequential_verdicts
from harness.analysis.design import Design, design, varying_settings
from harness.common.errors import HarnessError

OVER = ["finished", "journal"]


@dataclass(frozen=True)
class Question:
    baseline: str = "baseline"
    compare: str | None = None  # FACTOR or FACTOR=REFERENCE
    names: Mapping[str, str] = field(default_factory=dict)  # what to call arms, which come in this order


@dataclass(frozen=True)
class Study:
    everyone: pd.DataFrame  # finished runs, and journals that have no grade
    runs: pd.DataFrame  # finished runs
    searched: pd.DataFrame  # those of `everyone` that have a journal
    graded: pd.DataFrame  # those of `searched` whose nodes have test scores
    others: pd.DataFrame  # runs that are unfinished, or that a stopping rule did not need
    nodes: pd.DataFrame
    settings: pd.DataFrame  # for each arm, those that vary
    design: Design
    controls: arms.Controls
    tables: dict[str, pd.DataFrame]  # by the name of their files; empty where nothing can be said


def study(
    runs: pd.DataFrame, nodes: pd.DataFrame, question: Question, decisions: pd.DataFrame | None = None
) -> Study:
    """`decisions` are those of a stopping rule. Some run must be over."""
    others = runs[~runs.status.isin(OVER)]
    everyone = arms.assign_arms(runs.drop(others.index), question.baseline)
    controls = arms.find_controls(everyone, question.baseline)
    everyone, controls = _renamed(everyone, controls, question.names)
    settings = varying_settings(everyone)
    plan = design(everyone, settings, question.baseline, question.compare)
    runs = everyone[everyone.status == "finished"]
    stopped = stopping(runs, decisions)
    if plan.compared:
        controls = plan.controls(plan.compared)
    elif question.baseline == "baseline" and len(stopped):
        controls |= dict(zip(stopped.arm, stopped.baseline, strict=True))

    nodes = hindsight.with_progress(everyone, nodes[nodes.run.isin(everyone.index)])
    searched = search.searches(everyone, nodes)
    graded = hindsight.graded_runs(searched, nodes)
    tests = scores.task_tests(runs, controls)
    contrasts = [(controls, plan.compared), *plan.behind_effects()]
    tables = {
        "summary": rates.summary(runs),
        "comparisons": with_sequential_verdicts(scores.comparisons(runs, controls, tests), stopped),
        "stopping": stopped,
        "factors": factors.effects(runs, plan),
        "rate_tests": rates.rate_tests(runs, controls),
        "iqm": scores.interquartile_means(runs),
        "pass_at_k": rates.pass_at_k(runs),
        "by_complexity": rates.by_complexity(runs),
        "leaderboards": rates.leaderboards(runs),
        "tasks": scores.task_scores(runs),
        "tests": tests,
        "waste": search.waste(searched),
        "first_valid": search.first_valid(searched),
        "correlation": search.correlations(searched),
        "by_budget": hindsight.by_budget(graded, nodes),
        "selection": hindsight.selection(graded, nodes),
        "costs": spending.costs(runs),
        "spending": spending.spending(runs),
        "interventions": interventions.activity(runs),
        "eda": interventions.eda_uptake(runs, nodes, controls),
        "conditions": conditions.unequal_conditions(runs, contrasts),
        "missing": conditions.missing_runs(runs, others),
    }
    return Study(everyone, runs, searched, graded, others, nodes, settings, plan, controls, tables)


def _renamed(
    runs: pd.DataFrame, controls: arms.Controls, wanted: Mapping[str, str]
) -> tuple[pd.DataFrame, arms.Controls]:
    names = dict(wanted)
    for arm in names.keys() - set(runs.arm):
        raise arms.no_such_arm(runs, arm)
    for arm in runs.arm.unique():
        names.setdefault(arm, arm)
    if len(set(names.values())) < len(names):
        raise HarnessError(f"Two arms would have the same name: {', '.join(names.values())}.")
    places = runs.arm.map({arm: place for place, arm in enumerate(names)})
    runs = runs.assign(arm=runs.arm.map(names)).loc[places.sort_values(kind="stable").index]
    return runs, {names[arm]: names[controls[arm]] for arm in names if arm in controls}
