"""A run as the report sees it, whatever it was read from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from harness.analysis.arms import MODEL
from harness.common.text import printable
from harness.record.folder import RunFolder
from harness.record.node import Node, Outcome
from harness.record.signatures import signature


class NodeRow(NamedTuple):
    step: int
    operator: str
    outcome: Outcome
    signature: str | None
    validation_score: float | None
    test_score: float | None
    elapsed: float | None
    script_seconds: float | None
    cost_usd: float | None
    eda_dropped: bool | None


@lru_cache(maxsize=8192)
def _signature(error: str) -> str:
    return printable(signature(error))


def node_rows(nodes: Iterable[Node], test_scores: Mapping[int, float] | None = None) -> list[NodeRow]:
    """What the statistics need of a journal. Code and output are not kept."""
    rows = []
    test_scores = test_scores or {}
    for node in nodes:
        dropped = node.notes.get("eda", {}).get("dropped")
        row = NodeRow(
            node.step,
            node.operator,
            node.outcome,
            _signature(node.error) if node.error else None,
            node.validation_score,
            test_scores.get(node.step),
            node.elapsed or None,
            node.script_seconds,
            node.cost_usd,
            None if dropped is None else bool(dropped),
        )
        rows.append(row)
    return rows


@dataclass
class Run:
    source: str
    task: str
    agent: str
    variant: str
    seed: int
    id: str | None = None
    data: str | None = None  # hash of the task's public data
    status: str = "finished"  # or an unfinished run's status, or "journal" when there is no grade
    reason: str | None = None
    progress: float | None = None
    started_at: str | None = None
    is_named: bool = False  # by the user, as AGENT/VARIANT=PATH
    is_copy: bool = False  # of a run folder
    extends: str | None = None  # the id of the shorter run that this one continues

    model: str | None = None
    offline: bool = False
    budget: str | None = None
    conditions: dict[str, Any] = field(default_factory=dict)
    arm_settings: dict[str, Any] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)  # of the files whose fingerprints vary
    pooled: set[str] = field(default_factory=set)  # the settings that the user holds to be harmless
    machine: dict[str, Any] = field(default_factory=dict)  # what the run really got; it splits no arm

    metric: str | None = None
    defined_metric: str | None = None  # of the shipped task of this name, if that is not `metric`
    lower_is_better: bool | None = None
    valid: bool = False
    score: float | None = None
    scaled_score: float | None = None
    reference: float | None = None  # what a scaled score of 1 stands for
    self_reported: bool | None = None  # None unless the task is a program
    known_leaks: list[str] = field(default_factory=list)
    validation_score: float | None = None
    best_step: int | None = None
    is_blend: bool = False

    has_standing: bool = False  # A CSV file records its medal, or that it is unknown.
    medal: str | None = None
    above_median: bool | None = None
    exceeds_pct: float | None = None
    medal_source: str | None = None
    teams: int | None = None
    complexity: str | None = None

    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None
    usage: dict[str, dict[str, Any]] = field(default_factory=dict)

    node_count: int | None = None
    acted: dict[str, int] = field(default_factory=dict)
    judgement: dict[str, Any] = field(default_factory=dict)
    nodes: list[NodeRow] | None = None
    folder: RunFolder | None = None
    tree: Path | None = None  # a page, or the aideml journal to make one from

    @property
    def settings(self) -> dict[str, Any]:
        """All in which two runs must agree to be pooled. Of those that differ, the first names the arms."""
        settings = {MODEL: None, "offline": self.offline, **self.versions, **self.conditions}
        settings |= self.arm_settings | {MODEL: self.model, "extended": self.extends is not None}
        return {key: value for key, value in settings.items() if key not in self.pooled}


SCORES = ["score", "scaled_score", "validation_score", "above_median", "exceeds_pct", "teams"]
AMOUNTS = ["prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd", "seconds"]
NUMBERS = [*SCORES, *AMOUNTS, "progress", "node_count", "best_step"]


def to_frames(runs: list[Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per run, and a row per node whose `run` is that run's index."""
    table = pd.DataFrame(map(vars, runs)).astype(dict.fromkeys(NUMBERS, float))
    table = table.drop(columns=["nodes", "conditions", "arm_settings", "pooled"])
    table["has_journal"] = [run.nodes is not None for run in runs]
    table["settings"] = [run.settings for run in runs]

    rows: list[NodeRow] = []
    for run in runs:
        rows += run.nodes or []
    nodes = pd.DataFrame(rows, columns=NodeRow._fields)
    nodes["run"] = table.index.repeat([len(run.nodes or ()) for run in runs])
    return table, nodes.astype({"step": int, **dict.fromkeys(NodeRow._fields[4:], float)})
