"""Which runs belong together, and which arm is whose control."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from harness.common.errors import HarnessError

Controls = dict[str, str]  # for each arm that has one, the arm that it is compared with

UNSET = "unset"
MODEL = "llm.model"
VERSION = " version"  # ends the settings that stand for the content of a prompt or a source file


class Pairing(NamedTuple):
    """An arm and its control, with their runs on the tasks that both have."""

    arm: str
    baseline: str
    ours: pd.DataFrame
    theirs: pd.DataFrame

    @property
    def names(self) -> dict[str, str]:
        return {"arm": self.arm, "baseline": self.baseline}

    def by_task(self, column: str) -> dict[str, tuple[pd.Series, pd.Series]]:
        pairs = {}
        for task, ours in self.ours.groupby("task")[column]:
            pairs[str(task)] = ours, self.theirs[column][self.theirs.task == task]
        return pairs


def assign_arms(runs: pd.DataFrame, baseline: str = "baseline") -> pd.DataFrame:
    """Add `arm`, and sort. A label that covers different settings becomes one arm for each."""
    splits: dict[Any, dict[str, str]] = {}
    for _, group in runs.groupby(["agent", "variant"]):
        keys = _splitting_keys(group)
        for run, settings in group.settings.items():
            splits[run] = {key: _value(settings, key) for key in keys}
    runs = runs.assign(label=runs.variant, split=pd.Series(splits))
    runs["variant"] = runs.variant + runs.split.map(_suffix)
    runs["arm"] = runs.agent + "/" + runs.variant
    runs["treated"] = ~_named(runs, baseline)
    return runs.sort_values(["agent", "treated", "variant", "task", "seed"])


def _suffix(split: dict[str, str]) -> str:
    parts = []
    for key, value in split.items():
        name = "model" if key == MODEL else key
        parts.append(f"{name}={value}")
    return f" [{', '.join(parts)}]" if parts else ""


def _value(settings: dict[str, Any], key: str) -> str:
    value = settings.get(key)
    return UNSET if value is None else str(value)


def settings_of(runs: pd.DataFrame, column: str = "settings") -> pd.DataFrame:
    """A column of text for each setting."""
    keys: dict[str, Any] = {}
    for settings in runs[column]:
        keys |= settings
    table = {}
    for key in keys:
        table[key] = [_value(settings, key) for settings in runs[column]]
    return pd.DataFrame(table, index=runs.index)


def _splitting_keys(runs: pd.DataFrame) -> list[str]:
    """The few settings that tell apart all the runs that must not be pooled.

    A budget may differ from task to task, but the model and the prompts may not.
    """
    settings = settings_of(runs)
    keys: list[str] = []
    for key in settings.columns[settings.nunique() > 1]:
        is_for_all_tasks = key in (MODEL, "offline") or key.endswith(VERSION)
        scope = pd.Series(0, runs.index) if is_for_all_tasks else runs.task
        groups = [scope, *(settings[known] for known in keys)]
        if settings[key].groupby(groups).nunique().max() > 1:
            keys.append(key)
    return keys


def _named(runs: pd.DataFrame, name: str) -> pd.Series:
    return (runs.label == name) | (runs.variant == name) | _named_with_agent(runs, name)


def _named_with_agent(runs: pd.DataFrame, name: str) -> pd.Series:
    return (runs.arm == name) | (runs.agent + "/" + runs.label == name)


def find_controls(runs: pd.DataFrame, baseline: str) -> Controls:
    """VARIANT names a control within each agent, AGENT/VARIANT one for all arms."""
    candidates = runs[_named(runs, baseline)].drop_duplicates("arm")
    if candidates.empty and baseline != "baseline":
        raise no_such_arm(runs, baseline)
    is_for_all = _named_with_agent(runs, baseline).any()
    controls = {}
    for arm, group in runs[~runs.arm.isin(candidates.arm)].groupby("arm", sort=False):
        near = candidates if is_for_all else candidates[candidates.agent == group.agent.iloc[0]]
        if len(near) > 1:
            near = near[[_all_have(group, split) for split in near.split]]
        if len(near) == 1:
            controls[arm] = near.arm.iloc[0]
    return controls


def no_such_arm(runs: pd.DataFrame, name: str) -> HarnessError:
    return HarnessError(f"No arm is called {name}. The arms are: {', '.join(runs.arm.unique())}.")


def _all_have(runs: pd.DataFrame, split: dict[str, str]) -> bool:
    for key, value in split.items():
        if any(_value(settings, key) != value for settings in runs.settings):
            return False
    return True


def pairings(runs: pd.DataFrame, controls: Controls) -> Iterator[Pairing]:
    for arm, control in controls.items():
        ours, theirs = runs[runs.arm == arm], runs[runs.arm == control]
        ours, theirs = ours[ours.task.isin(theirs.task)], theirs[theirs.task.isin(ours.task)]
        if len(ours):
            yield Pairing(arm, control, ours, theirs)
