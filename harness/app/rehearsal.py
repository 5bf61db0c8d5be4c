"""`study.dry_run`: the runs, and what finished ones say of their time, money and power. It writes nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from scipy import stats

from harness.analysis.stats import POWER, spread
from harness.app import readiness
from harness.common.nesting import differing, flatten
from harness.common.text import dollars, duration, printable
from harness.llm.ledger import total
from harness.record.folder import RunFolder
from harness.record.result import Result
from harness.record.walk import RESULT, walk_results
from harness.study.identity import find, neighbours
from harness.study.matching import essence
from harness.study.settings import Settings


def dry_run(runs: list[Settings], at_once: int | None) -> str:
    distinct = {repr([run.task, essence(run.without_secrets())]): run for run in runs}
    runs = list(distinct.values())
    readiness.check_arms(runs)
    lines, todo = [], []
    for settings, name in zip(runs, _names(runs), strict=True):
        status, changes = _status(settings)
        lines.append(printable("; ".join([f"{status:8} {name}", *changes])))
        if status != "finished":
            todo.append(settings)
    finished = list(_finished(runs[0].results))
    lines.append(readiness.describe(len(runs), len(runs) - len(todo), todo, at_once))
    if todo:
        lines.append(f"Estimate: {_cost(todo, finished, at_once)}")
    lines += _effects(runs, finished)
    lines.append("This was a dry run. No model was called, and neither data nor key was checked.")
    return "\n".join(lines)


def _finished(results: Path) -> Iterator[Result]:
    """Without extensions, whose first steps would count twice."""
    for path, files in walk_results(results):
        if RESULT in files:
            result = RunFolder(path).result()
            if not result.extends:
                yield result


def _status(settings: Settings) -> tuple[str, list[str]]:
    if not neighbours(settings):
        return "new", []
    settings.source.prepare()
    stored = find(settings)
    if stored is None:
        return "new", []
    return stored.folder.state().status, stored.changes


def _names(runs: list[Settings]) -> Iterator[str]:
    """With the settings that tell apart the runs of one task, agent, variant and seed."""
    settings = [flatten(essence(run.without_secrets())) for run in runs]
    names = [f"{run.source.id} {run.agent_name} {run.label} seed={run.seed}" for run in runs]
    namesakes = defaultdict(list)
    for name, own in zip(names, settings, strict=True):
        namesakes[name].append(own)
    for name, own in zip(names, settings, strict=True):
        keys = [key for key in differing(*namesakes[name]) if key in own]
        yield " ".join([name, *(f"{key}={own[key]}" for key in keys)])


def _cost(todo: list[Settings], finished: list[Result], at_once: int | None) -> str:
    times, costs = [], []
    for run in todo:
        if alike := _most_alike(run, finished):
            seconds, usd = _estimate(run, alike)
            times.append(seconds)
            costs.append(usd)
    if not times:
        return "none, until a run with the same model has finished in this folder."
    text = f"about {duration(sum(times))} of search"
    if at_once and at_once > 1:
        text += f" ({duration(sum(times) / min(at_once, len(times)))} with {at_once} at a time)"
    text += f", {dollars(total(costs))}"
    if len(times) < len(todo):
        text += f", without the {len(todo) - len(times)} runs whose model has no finished run"
    return f"{text}. It goes by the steps of the most alike finished runs."


def _most_alike(run: Settings, finished: list[Result]) -> list[Result]:
    def likeness(result: Result) -> tuple[bool, bool, bool]:
        return result.task == run.source.id, result.agent == run.agent_name, result.variant == run.label

    usable = [result for result in finished if result.model == run.model_name and result.nodes]
    best = max(map(likeness, usable), default=None)
    return [result for result in usable if likeness(result) == best]


def _estimate(run: Settings, alike: list[Result]) -> tuple[float, float | None]:
    """Seconds and dollars, if steps go on as they did until a limit is reached."""
    nodes = sum(result.nodes for result in alike)
    step_seconds = sum(result.seconds for result in alike) / nodes
    step_usd = sum(result.cost_usd or 0 for result in alike) / nodes
    steps: float = run.budget.steps or math.inf
    for limit, each in ((run.budget.seconds, step_seconds), (run.budget.usd, step_usd)):
        if limit and each:
            steps = min(steps, limit / each)
    if all(result.stopped_by == "agent" for result in alike):
        steps = min(steps, nodes / len(alike))
    is_priced = all(result.cost_usd is not None for result in alike)
    return steps * step_seconds, steps * step_usd if is_priced else None


def _effects(runs: list[Settings], finished: list[Result]) -> list[str]:
    """For a two-sided t-test against a control, with alpha divided among the arms."""
    tasks = list(dict.fromkeys(run.source.id for run in runs))
    seeds = len({run.seed for run in runs})
    arms = max(Counter((run.source.id, run.seed) for run in runs).values())
    if arms < 2 or seeds < 2:
        return ["Detectable effect: none. That takes two arms and two seeds."]
    alpha = runs[0].study.alpha / (arms - 1)
    on_one, on_all = _detectable(seeds, 1, alpha), _detectable(seeds, len(tasks), alpha)
    lines = [
        f"Detectable effect, with {POWER:.0%} power, in standard deviations between seeds: "
        f"{on_all:.2f} if it holds on every task, or {on_one:.2f} on one alone."
    ]
    models = {run.model_name for run in runs}
    for task in tasks:
        results = [result for result in finished if result.task == task and result.model in models]
        if deviation := _deviation(results):
            shared, alone = on_all * deviation, on_one * deviation
            lines.append(f"  {task}: {shared:.3g} in {results[0].metric}, or {alone:.3g} alone")
    return lines


def _detectable(seeds: int, tasks: int, alpha: float) -> float:
    freedom = 2 * (seeds - 1) * tasks
    errors = stats.t.isf(alpha / 2, freedom) + stats.t.ppf(POWER, freedom)
    return float(errors) * math.sqrt(2 / (seeds * tasks))


def _deviation(results: list[Result]) -> float | None:
    """Of the test score between seeds, pooled over the arms."""
    arms = defaultdict(list)
    for result in results:
        if result.score is not None:
            arms[repr([result.data, result.conditions, result.arm_settings])].append(result.score)
    spreads = [spread(scores) for scores in arms.values() if len(scores) > 1]
    if not spreads:
        return None
    variances = [each.std**2 for each in spreads]
    freedoms = [each.n - 1 for each in spreads]
    return math.sqrt(fmean(variances, freedoms))
