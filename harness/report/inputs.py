"""From the paths that the user gave to one list of runs."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from harness.common.errors import HarnessError
from harness.common.files import shipped
from harness.record.folder import RunFolder
from harness.record.walk import RUN_FILES, walk_results
from harness.report import pooling
from harness.report.medals import award
from harness.report.readers.foreign import read_json
from harness.report.readers.score_sheets import read_scores
from harness.report.readers.stored_runs import read_folder, read_mlflow
from harness.report.records import Run
from harness.tasks.tabular.definition import Definition, load_definition
from harness.tasks.tabular.metrics import get_metric

STORE = re.compile(r"(sqlite|https?|databricks)://|databricks$")
NAMED = re.compile(r"(?:([^/=:]+)/)?([^/=:]+)/([^/=]+)=(.+)")
FOUND_FILES = re.compile(r"journal\.json|.*grading_report\.json|.*_run-group_.*\.json")

Paths = Sequence[str | Path] | str | Path
Source = Path | str  # a file or a folder, or the URI of an MLflow store


class Argument(NamedTuple):
    """Where some runs are, and the names that the user gives them."""

    place: Source
    task: str | None = None
    arm: tuple[str, str] | None = None


def load(paths: Paths, medals: str, pool: Sequence[str] = ()) -> list[Run]:
    """Runs that can be analysed together."""
    runs = read(paths, medals)
    pooling.pool_over(runs, pool)
    pooling.refuse_repeats([run for run in runs if run.status in ("finished", "journal")])
    return runs


def read(paths: Paths, medals: str) -> list[Run]:
    if not as_list(paths) or medals not in ("leaderboard", "paper"):
        raise HarnessError("Give at least one path. `medals` is leaderboard or paper.")
    runs = pooling.without_copies(_read_each_once(as_list(paths)))
    pooling.number_seeds(runs)
    graded = [run for run in runs if run.status == "finished"]
    tasks = _known_tasks({run.task for run in graded})
    _settle_metrics(graded, tasks)
    _direct_journals(runs)
    award(graded, tasks, medals)
    pooling.split_by_data(graded)
    pooling.mark_versions([run for run in runs if run.status == "finished" or run.node_count])
    return runs


def as_list(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def parse(argument: str | Path) -> Argument:
    text = str(argument)
    named = NAMED.fullmatch(text)
    if named and not os.path.exists(text):  # noqa: PTH110 (never raises)
        task, agent, variant, place = named.groups()
        return Argument(_place(place), task, (agent, variant))
    return Argument(_place(text))


def _place(text: str) -> Source:
    if text.startswith("published:"):
        return shipped("benchmarks") / "published" / f"{text.removeprefix('published:')}.csv"
    return text if STORE.match(text) else Path(text).expanduser()


def _read_each_once(arguments: Sequence[str | Path]) -> list[Run]:
    by_source: dict[Source, list[Run]] = {}
    for text in arguments:
        argument = parse(text)
        runs = []
        for source in _sources(argument.place):
            key = source.resolve() if isinstance(source, Path) else source
            if key not in by_source:
                by_source[key] = _read(source)
            runs += by_source[key]
        if not runs:
            raise HarnessError(f"There are no runs in {text}.")
        for run in runs:
            _rename(run, argument.task, argument.arm)
    return list(chain.from_iterable(by_source.values()))


def _rename(run: Run, task: str | None, arm: tuple[str, str] | None) -> None:
    if not arm:
        return
    if run.is_named and (run.agent, run.variant) != arm:
        raise HarnessError(f"{run.source} is named both {run.agent}/{run.variant} and {'/'.join(arm)}.")
    if task and run.status != "journal":
        raise HarnessError(f"{run.source} names its own task. Only an aideml journal can be given one.")
    run.agent, run.variant = arm
    run.task = task or run.task
    run.is_named = True


def _sources(place: Source) -> Iterator[Source]:
    if isinstance(place, str):
        yield place
    elif not place.exists():
        raise HarnessError(f"{place} does not exist.")
    elif not place.is_dir():
        is_of_a_run = place.name in RUN_FILES or place == RunFolder(place.parent).journal_file
        yield place.parent if is_of_a_run else place
    else:
        for folder, files in walk_results(place):
            if RUN_FILES.intersection(files):
                yield folder
            else:
                yield from (folder / file for file in files if FOUND_FILES.fullmatch(file))


def _read(source: Source) -> list[Run]:
    if isinstance(source, str):
        return read_mlflow(source)
    if source.is_dir():
        return _checked(read_folder, source)
    if source.suffix == ".db":
        return read_mlflow(f"sqlite:///{source.absolute()}")
    return _checked(read_json, source) if source.suffix == ".json" else read_scores(source)


def _checked(reader: Callable[[Path], list[Run]], path: Path) -> list[Run]:
    try:
        return reader(path)
    except KeyError as error:
        raise HarnessError(f"Cannot read {path}: the field {error} is missing.") from None
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise HarnessError(f"Cannot read {path}: {error}") from None


def _known_tasks(names: set[str]) -> dict[str, Definition]:
    tasks = {}
    for name in names:
        with suppress(HarnessError):
            tasks[name] = load_definition(name)
    return tasks


def _settle_metrics(runs: list[Run], tasks: dict[str, Definition]) -> None:
    by_task = defaultdict(list)
    for run in runs:
        by_task[run.task].append(run)
    for name, group in by_task.items():
        task, metric = tasks.get(name), _agreed(group, "metric", None)
        defined_metric = defined_direction = None
        if task and metric not in (None, task.metric):
            defined_metric = task.metric
        elif task and any(run.id is None for run in group):  # Our own runs record both.
            metric, defined_direction = task.metric, task.lower_is_better
        direction = _direction(group, metric, defined_direction)
        for run in group:
            run.lower_is_better, run.metric, run.defined_metric = direction, metric, defined_metric


def _direction(runs: list[Run], metric: str | None, defined: bool | None) -> bool:
    direction = _agreed(runs, "lower_is_better", defined)
    if direction is None and metric and metric != "external":
        with suppress(HarnessError):
            direction = get_metric(metric).lower_is_better
    if direction is None and any(run.score is not None for run in runs):
        raise HarnessError(
            f"It is not known whether lower or higher scores are better on {runs[0].task!r} "
            f"({runs[0].source}). Add a column `lower_is_better` with true or false."
        )
    return bool(direction)


def _direct_journals(runs: list[Run]) -> None:
    """A journal's direction is a model's guess. Its task's graded runs overrule it, or else most journals."""
    votes: dict[str, Counter[bool | None]] = defaultdict(Counter)
    for run in runs:
        votes[run.task][run.lower_is_better] += len(runs) if run.status == "finished" else 1
    for run in runs:
        if run.status == "journal":
            run.lower_is_better = votes[run.task].most_common(1)[0][0]


def _agreed(runs: list[Run], field: str, defined: Any) -> Any:
    claims = {getattr(run, field): run.source for run in runs} | {defined: "the task's definition"}
    claims.pop(None, None)
    if len(claims) > 1:
        said = " but ".join(f"{value} in {source}" for value, source in claims.items())
        raise HarnessError(f"On {runs[0].task}, `{field}` is {said}.")
    return next(iter(claims), None)
