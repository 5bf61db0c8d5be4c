"""A table task, as a runner sees it."""

import asyncio
import inspect
from dataclasses import replace
from pathlib import Path

from harness.common.errors import HarnessError
from harness.common.files import replacing, write_text
from harness.prompts import render
from harness.record.budget import Budget
from harness.record.failure import NodeError
from harness.record.folder import RunFolder
from harness.record.node import Node
from harness.tasks.preview import preview
from harness.tasks.script import Sample, ScriptTask
from harness.tasks.seam import Capability, Terms
from harness.tasks.tabular.grading import blend
from harness.tasks.tabular.grading.submission import SubmissionFormat
from harness.tasks.tabular.layout import sample_file, train_file
from harness.tasks.tabular.metrics import get_metric
from harness.tasks.tabular.problem import Problem
from harness.tasks.tabular.validation.folds import HeldOut
from harness.tasks.tabular.validation.foresight import Foresight
from harness.tasks.tabular.validation.predicting import predictions_of, read_submission
from harness.tasks.tabular.validation.sampling import write_sample
from harness.tasks.workshop import Workshop


class TableTask(ScriptTask):
    def __init__(self, problem: Problem, public: Path, terms: Terms, offers: frozenset[Capability]) -> None:
        self.problem, self.public, self.terms, self.offers = problem, public, terms, offers
        self.id, self.description = problem.id, problem.description
        self.metric, self.lower_is_better = problem.metric, problem.lower_is_better
        self.id_column, self.targets = problem.id_column, problem.targets
        self.train_file, self.sample_file = train_file(public), sample_file(public)
        self.text = render(
            "task.md",
            task=problem,
            metric=get_metric(problem.metric),
            train=self.train_file,
            sample=self.sample_file,
        )
        self.preview = preview(public)
        self.format = SubmissionFormat(problem, public)
        self._heldout: HeldOut | None = None
        self._foresight: Foresight | None = None

    @property
    def takes_probabilities(self) -> bool:
        """Whether a blend does better with probabilities than with the labels that are submitted."""
        return isinstance(self.format.mixer, blend.Vote)

    @property
    def class_column(self) -> str:
        """An example of how the probabilities' columns are named."""
        name, classes = next(iter(self.format.classes.items()))
        return f"{name}_{classes[0]}"

    def check(self, submission: Path) -> None:
        read_submission(self.format, submission)

    async def execute(self, node: Node, workshop: Workshop) -> float | None:
        printed = await super().execute(node, workshop)
        # A script that no model wrote is ours, and may take all the time that is left.
        if self.problem.time_column and self.format.kind.scored and node.calls and not node.is_buggy:
            self._foresight = self._foresight or Foresight(self.format, workshop)
            try:
                await self._foresight.check(node)
            except NodeError as error:
                node.fail(str(error), failure=error.failure)
        return printed

    def sample(self, folder: Path, large_rows: int, rows: int) -> Sample | None:
        return write_sample(self.problem, self.public, folder, large_rows, rows)

    def heldout(self, workshop: Workshop) -> HeldOut:
        """Made once, however many interventions ask."""
        if self._heldout is None:
            self._heldout = HeldOut(self.format, self.terms.heldout, workshop)
        return self._heldout

    def automl_script(self, seconds: float, seed: int) -> str:
        names = ("id_column", "targets", "metric", "kind", "positive", "time_column", "lower_is_better")
        facts = {name: getattr(self.problem, name) for name in names}
        facts |= {"train": self.train_file.name, "sample": self.sample_file.name}
        return render("tasks/tabular/programs/automl.py.jinja", seconds=seconds, seed=seed, **facts) + "\n"

    async def deliver(
        self, members: dict[Node, float], workshop: Workshop, folder: RunFolder
    ) -> float | None:
        """A blend's validation score is its own on the folds, or unknown if there are none."""
        await self._gather(members, workshop)
        with replacing(folder.submission_file) as scratch:
            write = self._write_blend if len(members) > 1 else self._write_one
            code = await asyncio.to_thread(write, members, workshop, scratch)
        write_text(folder.solution_file, code)
        if len(members) == 1:
            return next(iter(members)).validation_score
        return self._heldout.score_blend(members) if self._heldout else None

    async def _gather(self, members: dict[Node, float], workshop: Workshop) -> None:
        """Run members whose submission is gone, whatever the time. Those that fail now are taken out."""
        overtime = replace(workshop, budget=Budget())

        async def has_answer(node: Node) -> bool:
            try:
                await predictions_of(node, "submission", self.format, overtime)
            except NodeError:
                return False
            return True

        lost = [node for node in members if not await has_answer(node)]
        for node in lost:
            del members[node]
        if lost and members:
            total = sum(members.values())
            members.update({node: weight / total for node, weight in members.items()})
        if members:
            return
        for node in sorted(workshop.journal.valid, key=workshop.journal.merit, reverse=True):
            if workshop.submission(node).exists() and await has_answer(node):
                members[node] = 1.0
                return
        raise HarnessError(f"The script of step {lost[0].step} was valid, but fails now.")

    def _write_one(self, members: dict[Node, float], workshop: Workshop, out: Path) -> str:
        (node,) = members
        self.format.write(self.format.read(workshop.submission(node)), out)
        return node.code

    def _write_blend(self, members: dict[Node, float], workshop: Workshop, out: Path) -> str:
        """Returns a script that writes the same file, by the same function."""
        files = []
        for node, weight in members.items():
            files.append((weight, workshop.submission(node), workshop.probabilities(node)))
        blend.write_blend(self.format.mixer, files, self.sample_file, self.id_column, out)
        return render(
            "tasks/tabular/programs/blend.py.jinja",
            library=inspect.getsource(blend),
            mixer=self.format.mixer,
            members=members.items(),
            sample=self.sample_file.name,
            id_column=self.id_column,
        )
