"""Continuing finished runs with a larger budget, in folders of their own. The shorter runs are only read."""

import math
from contextlib import suppress
from typing import Any

from harness.common.errors import HarnessError
from harness.record.folder import AlreadyRunningError, RunFolder
from harness.record.result import Result
from harness.study.identity import announce, changes_since
from harness.study.matching import TRANSPORT
from harness.study.parts import make_arm
from harness.study.settings import Settings
from harness.tasks.seam import Capability

CHANGEABLE = ["budget", "retry", "mlflow", "keep_nodes", "on_change"]
CHANGEABLE += [f"llm.{key}" for key in sorted(TRANSPORT)]


def extensions(folders: list[RunFolder], changes: dict[str, Any]) -> dict[RunFolder, Settings]:
    """For each finished run whose budget these dotted settings raise, those of the longer run.

    One that something else ended is carried over too, or the longer study would hold only the survivors.
    """
    for key in changes:
        if not any(key == name or key.startswith(f"{name}.") for name in CHANGEABLE):
            raise HarnessError(f"An extension cannot change {key}, only {', '.join(CHANGEABLE)}.")
    if changes.get("on_change") == "rerun":
        raise HarnessError("on_change=rerun starts runs anew, which is for `harness run`.")
    results = {folder: folder.result() for folder in folders if folder.finished}
    raised, continued = {}, set()
    for folder, result in results.items():
        longer = _changed(folder, result, changes)
        growth = _growth(result, longer)
        if -1 not in growth:
            continued.add(result.extends)
            if 1 in growth:
                raised[folder] = longer
    chosen = {}
    for folder, longer in raised.items():
        if results[folder].id not in continued:
            _check(folder, results[folder], longer)
            chosen[folder] = longer
    return chosen


def inherit(shorter: RunFolder, settings: Settings) -> RunFolder:
    """The longer run's folder, in which running it is resuming."""
    folder = announce(settings)
    with suppress(AlreadyRunningError), folder.locked():
        if not folder.begun:
            folder.inherit(shorter)
    return folder


def _changed(folder: RunFolder, result: Result, changes: dict[str, Any]) -> Settings:
    stored = Settings.stored(folder.config())
    config: dict[str, Any] = stored.model_dump() | {"on_change": "stop"}
    for key, value in changes.items():
        if key.startswith("llm.") and not stored.has_language_model:
            continue
        *sections, name = key.split(".")
        section = config
        for each in sections:
            section[each] = section.get(each) or {}
            section = section[each]
        section[name] = value
    results = folder.path.parents[3]  # wherever it has been moved to
    return Settings.check(config | {"extends": result.id, "results_dir": str(results)})


def _growth(result: Result, longer: Settings) -> list[int]:
    """For each limit, 1 if it is raised and -1 if it is lowered."""
    signs = []
    for name, limit in longer.budget:
        old, new = result.budget[name] or math.inf, limit or math.inf
        signs.append((new > old) - (new < old))
    return signs


def _check(folder: RunFolder, result: Result, longer: Settings) -> None:
    runner, _ = make_arm(longer)
    if Capability.TREE not in runner.offers:
        raise HarnessError(f"{folder.path} cannot be extended: the workspace of {longer.agent_name} is gone.")
    longer.source.prepare()
    if longer.source.data_hash() != result.data:
        raise HarnessError(f"{folder.path} cannot be extended: the task's data has changed.")
    if longer.on_change == "stop" and (changes := changes_since(folder, longer)):
        raise HarnessError(
            f"{folder.path} would not go on as it began: {'; '.join(changes)}. "
            "Add on_change=keep to extend it anyway."
        )
