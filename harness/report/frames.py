"""Runs, nodes and model calls as DataFrames."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import pandas as pd

from harness.analysis.arms import assign_arms
from harness.analysis.hindsight import with_progress
from harness.record.call import Call, read_calls
from harness.record.folder import RunFolder
from harness.record.node import Node
from harness.report import inputs
from harness.report.records import to_frames

NAMES = ["task", "agent", "variant", "arm", "seed"]
INTERNAL = ["label", "split", "treated", "settings", "is_named", "is_copy", "has_standing", "has_journal"]
INTERNAL += ["defined_metric", "versions", "reference", "folder", "tree"]


class Results:
    """In `nodes` and `calls`, which are read when first used, `run` is an index of `runs`."""

    def __init__(self, runs: pd.DataFrame, nodes: pd.DataFrame) -> None:
        runs = assign_arms(runs)
        self._folders: dict[int, RunFolder] = runs.folder.dropna().to_dict()
        self._nodes = with_progress(runs.fillna({"lower_is_better": False}), nodes)
        settings = pd.DataFrame(list(runs.settings), runs.index)
        runs = runs.assign(variant=runs.label).drop(columns=INTERNAL).rename(columns={"node_count": "nodes"})
        runs = runs[[*NAMES, *runs.columns.drop(NAMES)]]
        self.runs = runs.join(settings[settings.columns.difference(runs.columns, sort=False)])

    @cached_property
    def nodes(self) -> pd.DataFrame:
        whole = _frame(self._whole_nodes(), ["run", *Node.__dataclass_fields__])
        whole = whole.set_index(["run", "step"])
        more = whole[whole.columns.difference(self._nodes.columns, sort=False)]
        nodes = self._nodes.join(more, on=["run", "step"])
        return self._named(nodes.assign(is_buggy=nodes.outcome.isin(["buggy", "censored"])))

    @cached_property
    def calls(self) -> pd.DataFrame:
        rows = []
        for run, folder in self._folders.items():
            steps = {node.ticket: node.step for node in folder.nodes()}
            for call in read_calls(folder.calls_file):
                rows.append({"run": run, "step": steps.get(call.ticket), **vars(call)})
        calls = _frame(rows, ["run", "step", *Call.__dataclass_fields__])
        return self._named(calls.astype({"run": int, "step": "Int64"}))

    def _whole_nodes(self) -> Iterator[dict[str, object]]:
        for run, folder in self._folders.items():
            for node in folder.nodes():
                yield {"run": run, **vars(node)}

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.join(self.runs[NAMES], on="run")[["run", *NAMES, *table.columns.drop("run")]]


def _frame(rows: Iterable[dict[str, object]], columns: list[str]) -> pd.DataFrame:
    """Arrow's strings cannot hold the lone surrogates that models and scripts may write."""
    with pd.option_context("mode.string_storage", "python"):
        return pd.DataFrame(rows, columns=columns)


def load(paths: inputs.Paths, medals: str = "leaderboard") -> Results:
    """Whatever `harness report` reads, unfinished runs included."""
    return Results(*to_frames(inputs.read(paths, medals)))
