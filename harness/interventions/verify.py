"""The harness scores each node itself, so that a false or leaky score cannot win."""

import asyncio
from dataclasses import dataclass, field

import pandas as pd
from pydantic import PositiveFloat

from harness.prompts import render
from harness.record.failure import NodeError
from harness.record.node import Node
from harness.search.prompt import Prompt
from harness.search.seams import Intervention, Weights
from harness.tasks.seam import Capability
from harness.tasks.tabular.validation.predicting import RunError
from harness.tasks.tabular.validation.racing import Field, joined

ON_A_FOLD = "with some training rows as its test rows"


@dataclass
class Standings:
    leader: Node | None = None
    blend: Weights = field(default_factory=dict)


@dataclass
class Verify(Intervention):
    needs = frozenset({Capability.TREE, Capability.TABLE, Capability.METRIC})
    order = 4  # its fallback is for when no other has found an answer

    race: PositiveFloat | None = None  # standard errors behind the leader at which a node is dropped

    async def start(self) -> None:
        self.heldout = self.lab.table.heldout(self.lab.workshop)
        self.standings = [Standings()]  # after each number of nodes

    def advise(self, node: Node, prompt: Prompt) -> None:
        prompt.standing["Validation"] = render("verified.md")
        prompt.withheld["Reruns"] = render("reruns.md", folds=len(self.heldout.folds), races=bool(self.race))

    async def execute(self, node: Node) -> bool:
        """Folds come first only once there is a leader, so that the run always has an answer."""
        if not self.race:
            return False
        # A replay brings the number along, since other workers' nodes finished during the race.
        # A note without it is of a node that started before there was a leader.
        recorded = node.notes.get(self.name)
        known = recorded.get("known", 0) if recorded else len(self.lab.journal)
        rivals = await self._field(self.standings[known])
        if rivals is None:
            return False
        try:
            await self._race(node, rivals, self.race)
        except NodeError as error:
            fail(node, error, str(error))
            self.note(node, "It did not get through the folds.", verified=False)
        node.notes[self.name]["known"] = known
        return True

    async def measure(self, node: Node) -> None:
        if node.validation_score is not None:
            return
        try:
            node.validation_score = await self.heldout.score(node)
        except NodeError as error:
            fail(node, error, f"{error} (when rerun {ON_A_FOLD})")
            self.note(
                node, "It ran on all rows, but did not get through the folds.", verified=False, fitted=True
            )
        else:
            rows = len(self.heldout.answers)
            self.note(node, f"Scored on {rows:,} held-out rows.", verified=True, rows=rows, fitted=True)

    def observe(self, node: Node) -> None:
        leader, blend = self.lab.journal.best, self.standings[-1].blend
        share = node.notes.get(self.name, {}).get("share", 0.0)
        if self.heldout.is_blended and not node.is_buggy and (share or node is leader):
            blend = joined(blend, node.step, share, leads=node is leader)
        self.standings.append(Standings(leader, blend))

    def choose(self, weights: Weights) -> Weights:
        """Only what was fitted on all rows. A submission that could not be verified still beats none."""
        nodes = self.lab.journal.nodes
        kept = {step: weight for step, weight in weights.items() if self._is_fitted(nodes[step])}
        if kept:
            return {step: weight / sum(kept.values()) for step, weight in kept.items()}
        if self.lab.journal.best:
            return {self.lab.journal.best.step: 1.0}
        unverified = [node for node in nodes if self.name in node.notes and self._is_fitted(node)]
        return {node.step: 1.0 for node in unverified[:1]}

    def _is_fitted(self, node: Node) -> bool:
        exists = self.lab.workshop.submission(node).exists()
        return bool(node.notes.get(self.name, {}).get("fitted", exists))

    async def _field(self, standings: Standings) -> Field | None:
        leader = await self.heldout.recall(standings.leader) if standings.leader else None
        if leader is None:
            return None
        blend = []
        for step, weight in standings.blend.items():
            predictions = await self.heldout.recall(self.lab.journal.nodes[step])
            if predictions is not None:
                blend.append((predictions, weight))
        return await asyncio.to_thread(Field, self.heldout.exam, leader, blend)

    async def _race(self, node: Node, rivals: Field, margin: float) -> None:
        frames, folds = [], len(self.heldout.folds)
        for number in range(folds - 1):
            frames.append(await self.heldout.fold(node, number))
            so_far = pd.concat(frames)
            if await asyncio.to_thread(rivals.is_hopeless, so_far, margin):
                node.validation_score = rivals.estimate(so_far)
                said = f"Dropped after {number + 1} of {folds} folds, so its score is an estimate."
                self.note(node, said, verified=True, rows=len(so_far), dropped=True, fitted=False)
                return
        score, predictions = await self.heldout.score(node), await self.heldout.predict(node)
        share = await asyncio.to_thread(rivals.share, predictions)
        said = f"Scored on {len(predictions):,} held-out rows."
        facts = {"verified": True, "rows": len(predictions)}
        if share or rivals.is_led_by(predictions):
            await self.lab.task.execute(node, self.lab.workshop)
            self.note(node, said, **facts, share=share, fitted=not node.is_buggy)
        else:
            self.note(node, f"{said} It cannot win, so it was not fitted on all rows.", **facts, fitted=False)
        if not node.is_buggy:
            node.validation_score = score


def fail(node: Node, error: NodeError, message: str) -> None:
    lines = []
    if isinstance(error, RunError):
        node.output, lines = f"Run {ON_A_FOLD}:\n{error.execution.output}", error.execution.error_lines
    node.fail(message, lines, error.failure)
