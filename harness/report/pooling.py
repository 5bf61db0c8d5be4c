"""Which of the runs that were read are the same run, the same task, or the same version of an arm."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from harness.analysis.arms import UNSET, VERSION
from harness.common.errors import HarnessError
from harness.common.nesting import differing, flatten
from harness.report.records import Run

SHORT = 8  # letters of a digest


def without_copies(runs: list[Run]) -> list[Run]:
    """A run seen twice is one run. The same settings run twice are two, which their clocks tell apart."""
    runs = sorted(runs, key=lambda run: (not run.is_named, run.is_copy))
    finished = {run.id for run in runs if run.status == "finished"}
    kept: dict[Any, Run] = {}
    for index, run in enumerate(runs):
        if run.id is None:
            kept[index] = run
        elif run.status == "finished":
            kept.setdefault((run.id, run.seconds), run)
        elif run.id not in finished:
            kept.setdefault(run.id, run)
    return list(kept.values())


def number_seeds(runs: list[Run]) -> None:
    """MLE-bench's rule: seed i is the i-th record of its task."""
    seedless = [run for run in runs if run.seed == -1]
    _refuse_namesakes([run for run in seedless if run.status == "finished" and not run.is_named])
    seen: Counter[tuple[str, str, str]] = Counter()
    for run in seedless:
        run.seed = seen[run.task, run.agent, run.variant]
        seen[run.task, run.agent, run.variant] += 1


def _refuse_namesakes(runs: list[Run]) -> None:
    """A grading report's arm is named after its file, so two such files would pass for one arm's seeds."""
    files: dict[tuple[str, str], str] = {}
    for run in runs:
        first = files.setdefault((run.agent, run.variant), run.source)
        if first != run.source:
            raise HarnessError(
                f"{first} and {run.source} would both be {run.agent}/{run.variant}. "
                "Pass each as AGENT/VARIANT=PATH, under one name if they are seeds of one arm."
            )


def split_by_data(runs: list[Run]) -> None:
    """Scores on different data under one name are scores of different tasks."""
    versions = defaultdict(set)
    for run in runs:
        if run.data:
            versions[run.task].add(run.data)
    for run in runs:
        if run.data and len(versions[run.task]) > 1:
            run.task += f" [data={run.data[:SHORT]}]"


def mark_versions(runs: list[Run]) -> None:
    """Make a setting of each prompt or source file that the runs used in more than one version.

    A run lists only what it used. For the rest, it takes after the runs of its arm that it agrees with.
    """
    digests = defaultdict(set)
    versions_of_arm: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    members = []
    for run in sorted(runs, key=lambda run: run.started_at or ""):
        for name, digest in run.fingerprints.items():
            digests[name].add(digest)
        members.append((run, _join_version(versions_of_arm[run.agent, run.variant], run.fingerprints)))
    edited = [name for name in digests if len(digests[name]) > 1]
    edited.sort(key=lambda name: name != "format")
    for run, version in members:
        for name in edited:
            parts = version.get(name, UNSET).split("+")
            run.versions[name + VERSION] = "+".join(part[:SHORT] for part in parts)


def _join_version(versions: list[dict[str, str]], fingerprints: dict[str, str]) -> dict[str, str]:
    for version in reversed(versions):
        if all(version.get(name, digest) == digest for name, digest in fingerprints.items()):
            version.update(fingerprints)
            return version
    versions.append(dict(fingerprints))
    return versions[-1]


def pool_over(runs: list[Run], patterns: Sequence[str]) -> None:
    """Forget the settings that the user holds to be harmless."""
    names = set().union(*(run.settings for run in runs))
    for pattern in patterns:
        matching = {name for name in names if fnmatchcase(name, pattern)}
        if not matching:
            raise HarnessError(f"--pool {pattern} matches no setting of these runs.")
        for run in runs:
            run.pooled |= matching


def refuse_repeats(runs: list[Run]) -> None:
    """Two runs of one task, arm and seed would count as independent."""
    cells = defaultdict(list)
    for run in runs:
        settings = frozenset((key, str(value)) for key, value in run.settings.items() if value is not None)
        cells[run.task, run.agent, run.variant, run.seed, settings].append(run)
    for (task, agent, variant, seed, _), group in cells.items():
        if len(group) > 1:
            sources = " and ".join(run.source for run in group)
            raise HarnessError(
                f"{task}, {agent}/{variant}, seed {seed} is given {len(group)} times, by {sources}. "
                f"{_difference(group[0], group[1])}"
                "Leave one out, or give one a name of its own by passing it as AGENT/VARIANT=PATH."
            )


def _difference(first: Run, second: Run) -> str:
    configs = []
    for run in (first, second):
        if not (run.folder and run.folder.config_file.is_file()):
            return ""
        configs.append(flatten(run.folder.config()) | run.fingerprints)
    differences = []
    for key in differing(*configs):
        differences.append(f"{key} ({configs[0].get(key, UNSET)} against {configs[1].get(key, UNSET)})")
    return f"They differ in {', '.join(differences)}. " if differences else "Their settings are the same. "
