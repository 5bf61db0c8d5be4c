"""Where runs that are pooled or compared were not alike, and which runs are missing."""

from collections.abc import Iterable, Iterator

import pandas as pd

from harness.analysis.arms import UNSET, VERSION, Controls, Pairing, pairings, settings_of


def unequal_conditions(runs: pd.DataFrame, contrasts: Iterable[tuple[Controls, str | None]]) -> pd.DataFrame:
    """Each contrast is some arms with their controls, and the setting that they are compared for."""
    rows: list[dict[str, str]] = []
    for controls, compared in contrasts:
        for pairing in pairings(runs, controls):
            rows += _differences(pairing, compared)
    return pd.DataFrame(rows).drop_duplicates()


def _differences(pairing: Pairing, compared: str | None) -> Iterator[dict[str, str]]:
    """All in which an arm and its control differ on some task, but for what is being compared.

    An agent's own settings count only against the same agent, and a file's version only if both used it.
    """
    both = pd.concat([pairing.ours, pairing.theirs])
    intended = ("variant.",) if both.agent.nunique() == 1 else ("variant.", "agent.")
    values = settings_of(both).join(settings_of(both, "machine"))
    for key in values.columns[(values.groupby(both.task).nunique() > 1).any()]:
        ours = " or ".join(values.loc[pairing.ours.index, key].unique())
        theirs = " or ".join(values.loc[pairing.theirs.index, key].unique())
        is_unused = key.endswith(VERSION) and UNSET in (ours, theirs)
        if not (key == compared or key.startswith(intended) or is_unused):
            yield {**pairing.names, "setting": key, "value": ours, "baseline_value": theirs}


def varying(runs: pd.DataFrame, column: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each arm whose runs differ in their `settings` or their `machine`: what differs, and its values."""
    for arm, group in runs.groupby("arm", sort=False):
        for key, values in settings_of(group, column).items():
            known = values[values != UNSET] if column == "machine" else values
            if known.nunique() > 1:
                yield arm, key, list(known.unique())


def missing_runs(runs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The cells of arms × tasks × seeds that have neither a finished run nor one of the others."""
    seeds, tasks = set(runs.seed), sorted(set(runs.task))
    finished = runs.groupby(["arm", "task"]).seed.agg(set).to_dict()
    planned = others.groupby(["agent", "variant", "task"]).seed.agg(set).to_dict()
    rows = []
    for arm in runs.drop_duplicates("arm").itertuples():
        for task in tasks:
            absent = seeds - finished.get((arm.arm, task), set())
            absent -= planned.get((arm.agent, arm.label, task), set())
            if absent:
                rows.append({"task": task, "arm": arm.arm, "missing": len(absent), "seeds": _ranges(absent)})
    return pd.DataFrame(rows)


def _ranges(numbers: set[int]) -> str:
    spans = []
    for start in sorted(number for number in numbers if number - 1 not in numbers):
        end = start
        while end + 1 in numbers:
            end += 1
        spans.append(f"{start} to {end}" if end > start else str(start))
    return ", ".join(spans)
