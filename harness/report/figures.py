"""The figures. Each function gives None when the runs hold nothing to draw, and draws no empty panel."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from harness.analysis.hindsight import quartiles
from harness.analysis.study import Study
from harness.common.files import write_text
from harness.report.canvas import COLOURS, STYLE, Canvas, Look, finish, label
from harness.report.latex import figure_tex
from harness.report.notes import notes_for
from harness.report.numbers import effect_name

RATES = {
    "valid": "Valid",
    "above_median": "Above median",
    "any_medal": "Any medal",
    "gold": "Gold",
    "exceeds": "Exceeds",
}
COSTS = {"cost_usd": "USD per run", "tokens": "Tokens per run", "seconds": "Seconds per run"}
CLOCKS = {"step": "Step", "elapsed": "Seconds", "spent_usd": "USD"}
ROW = 0.24  # inches
MOST_BANDS = 4
MOST_MARKS = 200  # of an arm in a panel


def rates(study: Study, canvas: Canvas) -> Figure | None:
    summary = study.tables["summary"]
    if summary.empty:
        return None
    measures = [name for name in RATES if name == "valid" or (summary[f"{name}_pct"] > 0).any()]
    figure, axes = canvas.panels(len(measures), ROW * len(summary) + 0.3, 0.9, sharey=True)
    for ax, measure in zip(axes, measures, strict=True):
        shares, sems = summary[f"{measure}_pct"], summary[f"{measure}_sem"]
        colours = [canvas.looks[arm].colour for arm in summary.arm]
        ax.barh(summary.index, shares, 0.62, xerr=sems, color=colours, error_kw={"lw": 0.7, "capsize": 1.5})
        for row, (share, end) in enumerate(zip(shares, shares + sems.fillna(0), strict=True)):
            ax.text(np.nan_to_num(end) + 4, row, "n/a" if np.isnan(share) else f"{share:.0f}", va="center")
        ax.set(title=RATES[measure], xlim=(0, 130), xticks=[0, 50, 100])
        ax.spines.bottom.set_bounds(0, 100)
    _name_rows(axes[0], list(summary.arm))
    figure.supxlabel("Percent, ± SEM over seeds")
    return figure


def _name_rows(ax: Axes, names: Sequence[str], width: int = 22) -> None:
    ax.set_yticks(range(len(names)), [label(name, width) for name in names], linespacing=0.9)
    ax.set_ylim(len(names) - 0.4, -0.6)


def _task_panel(ax: Axes, runs: pd.DataFrame) -> None:
    run = runs.iloc[0]
    metric = run.metric if pd.notna(run.metric) else "score"
    ax.set_title(f"{label(run.task, 22)}\n{label(metric, 20)} {'↓' if run.lower_is_better else '↑'}")
    ax.yaxis.set_major_locator(MaxNLocator(3))
    ax.grid(axis="y")


def scores(study: Study, canvas: Canvas) -> Figure | None:
    tasks = [runs for _, runs in study.runs.groupby("task") if runs.score.notna().any()]
    if not tasks:
        return None
    arms = study.runs.arm.unique()
    figure, axes = canvas.panels(len(tasks), 1.45, max(0.6 + 0.125 * len(arms), 1.35))
    for ax, runs in zip(axes, tasks, strict=True):
        nulls = {}
        for place, arm in enumerate(arms):
            own = runs[runs.arm == arm]
            _strip(ax, place, own.score.dropna(), canvas.looks[arm])
            if not own.valid.all():
                nulls[place] = str((~own.valid).sum())
        ax.set_xticks(list(nulls), nulls.values())
        ax.set_xlim(-0.6, len(arms) - 0.4)
        ax.tick_params(axis="x", length=0)
        _task_panel(ax, runs)
    figure.supylabel("Test score")
    figure.supxlabel("" if study.runs.valid.all() else "Under each arm, its null runs")
    canvas.legend(figure, arms)
    return figure


def _strip(ax: Axes, place: int, values: pd.Series, look: Look) -> None:
    """A mark per seed, from left to right, and a bar at their mean."""
    offsets = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
    ax.plot(place + offsets, values, markersize=3 if len(values) <= 30 else 1.2, alpha=0.8, **look.marks())
    ax.plot([place - 0.38, place + 0.38], [values.mean()] * 2, color="black")


def _whisker(ax: Axes, row: int, centre: float, span: Sequence[float], look: Look, is_clear: bool) -> None:
    ax.plot(span, [row, row], color=look.colour)
    ax.plot(centre, row, look.marker, color=look.colour, mfc=look.colour if is_clear else "white")


def effects(study: Study, canvas: Canvas) -> Figure | None:
    tests = study.tables["tests"]
    if tests.empty or tests.hedges_g.isna().all():
        return None
    tests = tests.dropna(subset="hedges_g")
    tasks, groups = sorted(set(tests.task)), tests.groupby(["arm", "baseline"], sort=False)
    figure, axes = canvas.panels(len(groups), ROW * len(tasks) + 0.65, 1.35, sharey=True)
    for ax, ((arm, baseline), group) in zip(axes, groups, strict=True):
        ax.axvline(0, color="black", lw=0.6)
        for test in group.itertuples():
            row, span = tasks.index(test.task), (test.scaled_low, test.scaled_high)
            _whisker(ax, row, test.hedges_g, span, canvas.looks[arm], test.outcome != "tie")
        ax.set_title(f"{label(arm, 22)}\n{label('vs ' + baseline, 22)}")
        ax.grid(axis="y")
    _name_rows(axes[0], tasks)
    figure.supxlabel("Gain, in standard deviations")
    return figure


def improvement(study: Study, canvas: Canvas) -> Figure | None:
    table = study.tables["comparisons"]
    if table.empty or table.p_improvement.isna().all():
        return None
    figure, (ax,) = canvas.panels(1, ROW * len(table) + 0.1, 1)
    ax.axvline(0.5, color="black", lw=0.6)
    for row, found in enumerate(table.itertuples()):
        span = found.p_improvement_low, found.p_improvement_high
        is_clear = found.verdict in ("better", "worse")
        _whisker(ax, row, found.p_improvement, span, canvas.looks[found.arm], is_clear)
    _name_rows(ax, list(table.arm))
    ax.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1])
    figure.supxlabel("Chance of beating a run of its control")
    return figure


def factors(study: Study, canvas: Canvas) -> Figure | None:
    table = study.tables["factors"]
    if table.empty:
        return None
    figure, (ax,) = canvas.panels(1, 1.4 * ROW * len(table) + 0.1, 1)
    ax.axvline(0, color="black", lw=0.6)
    rows = table.to_dict("records")
    for row, found in enumerate(rows):
        is_main = found["kind"] == "main"
        look = Look(COLOURS[1], "o", "full", "-") if is_main else Look(COLOURS[6], "s", "full", "-")
        centre, low, high = np.array([found["estimate"], found["low"], found["high"]]) - 0.5 * is_main
        _whisker(ax, row, centre, (low, high), look, found["verdict"] not in ("unclear", "untested"))
    _name_rows(ax, [effect_name(found) for found in rows], 30)
    figure.supxlabel("Change in the chance of the better score")
    return figure


def progress(study: Study, canvas: Canvas, clock: str, score: str) -> Figure | None:
    is_test = score == "submitted_score"
    runs = (study.graded if is_test else study.searched)[["task", "arm", "metric", "lower_is_better"]]
    panels = _curves(runs, study.nodes[["run", clock, score]].dropna(subset=clock), clock, score)
    if not panels:
        return None
    figure, axes = canvas.panels(len(panels), 1.45, 1.35)
    for ax, (task, curves) in zip(axes, panels.items(), strict=True):
        for place, (arm, curve) in enumerate(curves.items()):
            look = canvas.looks[arm]
            if len(curves) <= MOST_BANDS:
                band = curve.index, curve.worse, curve.better
                ax.fill_between(*band, step="post", color=look.colour, alpha=0.12, lw=0)
            marked = np.linspace(len(curve) * place / len(curves) / 3, len(curve) - 1, 4).astype(int)
            ax.step(curve.index, curve["median"], where="post", markevery=list(marked), ms=3, **look.lines())
        _task_panel(ax, runs[runs.task == task])
        ax.xaxis.set_major_locator(MaxNLocator(3, integer=clock == "step"))
    figure.supxlabel(CLOCKS[clock])
    figure.supylabel("Test score" if is_test else "Best validation score")
    drawn = set().union(*panels.values())
    canvas.legend(figure, [arm for arm in canvas.looks if arm in drawn], lines=True)
    return figure


def _curves(
    runs: pd.DataFrame, nodes: pd.DataFrame, clock: str, score: str
) -> dict[str, dict[str, pd.DataFrame]]:
    """By task and arm, those that have anything to show."""
    curves: dict[str, dict[str, pd.DataFrame]] = {}
    cells = runs.groupby(["task", "arm"], sort=False)
    members_of = list(cells)
    for number, own in nodes.groupby(nodes.run.map(cells.ngroup())):
        (task, arm), members = members_of[int(number)]
        curve = quartiles(members, own, clock, score)
        if curve["median"].notna().any() and (clock == "step" or curve.index.max() > 0):
            curves.setdefault(task, {})[arm] = curve
    return dict(sorted(curves.items()))


def validation_and_test(study: Study, canvas: Canvas) -> Figure | None:
    nodes = study.nodes.dropna(subset=["validation_score", "test_score"])
    if nodes.empty:
        return None
    runs = study.searched.loc[nodes.run.unique()]
    tasks = nodes.groupby(nodes.run.map(runs.task))
    figure, axes = canvas.panels(len(tasks), 1.6, 1.35)
    for ax, (task, of_task) in zip(axes, tasks, strict=True):
        for arm, own in of_task.groupby(of_task.run.map(runs.arm)):
            shown = own.sample(min(len(own), MOST_MARKS), random_state=0)
            ax.plot(
                shown.validation_score, shown.test_score, markersize=2, alpha=0.6, **canvas.looks[arm].marks()
            )
        corner = of_task.test_score.median()
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        ax.axline((corner, corner), slope=1, color="black", lw=0.6)
        _task_panel(ax, runs[runs.task == task])
        ax.xaxis.set_major_locator(MaxNLocator(2))
    figure.supxlabel("Validation score")
    figure.supylabel("Test score")
    canvas.legend(figure, [arm for arm in canvas.looks if arm in set(runs.arm)])
    return figure


def first_valid(study: Study, canvas: Canvas) -> Figure | None:
    runs = study.searched
    if runs.first_valid.isna().all():
        return None
    figure, (ax,) = canvas.panels(1, 1.5, 1)
    steps = np.arange(max(runs.first_valid.max() + 2, 4))
    arms = runs.groupby("arm", sort=False).first_valid
    nudges = np.linspace(-0.15, 0.15, len(arms) + 2)[1:-1]  # so that equal lines all show
    for nudge, (arm, first) in zip(nudges, arms, strict=True):
        shares = [100 * (first <= step).mean() for step in steps]
        ax.step(
            steps + nudge, shares, where="post", markevery=len(steps) // 8 + 1, **canvas.looks[arm].lines()
        )
    ax.set(xlabel="Step", ylabel="Runs with a valid node (%)", ylim=(-3, 104))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(axis="y")
    canvas.legend(figure, runs.arm.unique(), lines=True)
    return figure


def score_by_cost(study: Study, canvas: Canvas) -> Figure | None:
    if study.tables["iqm"].empty or study.tables["costs"].empty:
        return None
    table = study.tables["iqm"].merge(study.tables["costs"], on="arm")
    amounts = [amount for amount in COSTS if (table[amount] > 0).any()]
    if not amounts:
        return None
    figure, axes = canvas.panels(len(amounts), 1.5, 1.05)
    for ax, amount in zip(axes, amounts, strict=True):
        for row in table.to_dict("records"):
            span = [[row["iqm"] - row["iqm_low"]], [row["iqm_high"] - row["iqm"]]]
            style = canvas.looks[row["arm"]].marks()
            ax.errorbar(row[amount], row["iqm"], span, row[f"{amount}_sem"], elinewidth=0.7, **style)
        ax.set(xlabel=COSTS[amount], xlim=(0, 1.05 * ax.get_xlim()[1]), ylim=(0, 1), yticks=[0, 0.5, 1])
        ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())  # type: ignore[union-attr]
        ax.xaxis.set_major_locator(MaxNLocator(2))
        if amount == "tokens":
            ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.grid()
    figure.supylabel("Normalised score")
    canvas.legend(figure, table.arm)
    return figure


class Chart(NamedTuple):
    section: str
    caption: str
    draw: Callable[[Study, Canvas], Figure | None]
    caveats: tuple[str, ...] = ()


def _progress_chart(caption: str, clock: str, score: str) -> Chart:
    caption += ": the median over runs, from when most have a valid node. Up to four arms get quartiles."
    caveats = ("scores", "hindsight") if score == "submitted_score" else ()
    return Chart("Search", caption, partial(progress, clock=clock, score=score), caveats)


FILLED = "Lines are 95% intervals, and filled marks are significant after Holm's correction."
CHARTS = {
    "rates": Chart("Rates", "Rates of each arm. Null runs are failures.", rates, ("medals", "totals")),
    "improvement": Chart(
        "Across tasks",
        f"Probability of improvement, with null runs last. {FILLED}",
        improvement,
        ("stopping",),
    ),
    "factors": Chart(
        "Across tasks",
        "Main effects (circles) are the chance of beating a matched run, less one half. Interactions "
        f"(squares) are how much that chance changes with a second factor. {FILLED}",
        factors,
        ("fixed seeds",),
    ),
    "effects": Chart(
        "Per task", f"Gains of valid runs, as Hedges' g. Right is better. {FILLED}", effects, ("fixed seeds",)
    ),
    "scores": Chart(
        "Per task", "Test score of each seed. Bars are means of valid runs.", scores, ("scores",)
    ),
    "best_by_step": _progress_chart("Best validation score by step", "step", "best_validation_score"),
    "best_by_time": _progress_chart("Best validation score by time", "elapsed", "best_validation_score"),
    "test_by_step": _progress_chart("Test score if stopped at a step", "step", "submitted_score"),
    "test_by_time": _progress_chart("Test score if stopped at a time", "elapsed", "submitted_score"),
    "test_by_cost": _progress_chart("Test score if stopped at a cost", "spent_usd", "submitted_score"),
    "validation_and_test": Chart(
        "Search",
        f"Valid nodes, at most {MOST_MARKS} of an arm in a task. On the line, the two scores are equal.",
        validation_and_test,
    ),
    "first_valid": Chart("Search", "How soon runs have a valid submission.", first_valid, ("totals",)),
    "score_by_cost": Chart(
        "Cost", "Interquartile mean (95% interval) against mean cost (± SEM).", score_by_cost, ("totals",)
    ),
}
SUFFIXES = ("png", "pdf", "tex")


def write_figures(study: Study, canvas: Canvas, folder: Path) -> dict[str, str]:
    """The caption of each figure that could be drawn."""
    captions = {}
    with matplotlib.rc_context(STYLE):
        for name, chart in CHARTS.items():
            figure = chart.draw(study, canvas)
            if figure is None:
                continue
            printed = [caveat for caveat in chart.caveats if caveat in ("medals", "totals")]
            finish(figure, notes_for(study, printed), folder / name)
            captions[name] = " ".join([chart.caption, *notes_for(study, chart.caveats)])
            write_text(folder / f"{name}.tex", figure_tex(name, captions[name], figure.get_figwidth()))
    return captions
