"""A script's predictions for labelled rows that it never sees: it is run on folds of the public data."""

import asyncio
import math
import random
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from harness.common.errors import HarnessError
from harness.record.failure import NodeError
from harness.record.node import Node
from harness.tasks.script import invalid
from harness.tasks.seam import Splitting
from harness.tasks.tabular.cells.reading import read_plain
from harness.tasks.tabular.gate.build import write_fold
from harness.tasks.tabular.gate.leaks import moments
from harness.tasks.tabular.gate.split import write_split, write_table
from harness.tasks.tabular.grading.kinds import kind_of
from harness.tasks.tabular.grading.scoring import Exam
from harness.tasks.tabular.grading.submission import SubmissionFormat
from harness.tasks.tabular.layout import sample_file, train_file
from harness.tasks.tabular.problem import Problem
from harness.tasks.tabular.validation.predicting import predictions_of, read_predictions
from harness.tasks.workshop import Workshop

Fold = tuple[np.ndarray, np.ndarray]  # masks of the rows to train on and to predict


class HeldOut:
    """Predictions are the folds' one after another. Whatever is missing is run; a failure is a NodeError."""

    def __init__(self, form: SubmissionFormat, splitting: Splitting, workshop: Workshop) -> None:
        self.form, self.workshop = form, workshop
        self.is_blended = False  # set by whoever will blend the nodes
        table, root = read_plain(train_file(form.public)), workshop.scratch / "folds"
        rng = np.random.default_rng(random.Random(f"{workshop.seed}/folds/0").getrandbits(64))
        shutil.rmtree(root, ignore_errors=True)
        self.folds = []
        for number, (train, test) in enumerate(split(form.problem, table, splitting, rng)):
            self.folds.append(self._write(table[train], table[test], root / str(number), number))
        self.answers = pd.concat([fold.answers() for fold in self.folds])
        self.exam = Exam(form, self.answers)
        self.exam.score(self.answers)  # which loads the metric's library before the run's clock starts
        workshop.runs_per_node = len(self.folds) + 1
        self._complete: dict[Node, pd.DataFrame] = {}
        self._lost: set[Node] = set()
        self._running: dict[Node, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def fold(self, node: Node, number: int) -> pd.DataFrame:
        async with self._running[node]:
            if self.workshop.shares_cores and not self.workshop.submission(node, f"fold{number}").exists():
                await self._run_together(node, number)
            return await self._predictions(node, number)

    async def predict(self, node: Node) -> pd.DataFrame:
        if node not in self._complete:
            frames = [await self.fold(node, number) for number in range(len(self.folds))]
            self._complete[node] = pd.concat(frames)
        return self._complete[node]

    async def recall(self, node: Node) -> pd.DataFrame | None:
        """The predictions of an earlier node, or None if they cannot be made again."""
        try:
            return None if node in self._lost else await self.predict(node)
        except NodeError:
            self._lost.add(node)
            return None

    def stored(self, node: Node) -> pd.DataFrame | None:
        """What `predict` returns, if that needs no run."""
        if node not in self._complete:
            names = {f"fold{number}": fold for number, fold in enumerate(self.folds)}
            if not all(self.workshop.submission(node, name).exists() for name in names):
                return None
            frames = [read_predictions(node, name, fold, self.workshop) for name, fold in names.items()]
            self._complete[node] = pd.concat(frames)
        return self._complete[node]

    async def score(self, node: Node) -> float:
        score = await asyncio.to_thread(self.exam.score, await self.predict(node))
        if not math.isfinite(score):
            raise invalid("its predictions have no finite score")
        return score

    async def digest(self, node: Node) -> str:
        """Tells apart nodes that have one score, as is common with labels. Format 1 did not."""
        rows = pd.util.hash_pandas_object(await self.predict(node))
        return "" if self.workshop.format == 1 else f"{rows.sum():x}"

    def score_blend(self, members: dict[Node, float]) -> float | None:
        frames = [frame for frame in map(self.stored, members) if frame is not None]
        if len(frames) < len(members):
            return None
        return self.exam.score(self.form.mixer.blend(frames, list(members.values())))

    async def _predictions(self, node: Node, number: int) -> pd.DataFrame:
        return await predictions_of(node, f"fold{number}", self.folds[number], self.workshop)

    async def _run_together(self, node: Node, first: int) -> None:
        """In waves after fold 0. One that fails here leaves no file, so it runs alone if it is needed."""
        room = self.workshop.room.get((node.ticket, "fold0"), 1)
        numbers = range(len(self.folds))[first : first + room]
        if len(numbers) > 1 and first % room == 1:
            async with self.workshop.sandbox.turns.take():
                runs = [self._predictions(node, number) for number in numbers]
                await asyncio.gather(*runs, return_exceptions=True)

    def _write(self, train: pd.DataFrame, test: pd.DataFrame, folder: Path, seed: int) -> SubmissionFormat:
        form = self.form
        write_fold(form.problem, form.public, train, test, folder, seed)
        if self.workshop.format == 1:  # whose folds kept the table's order
            write_split(form.problem, train, test, folder, like=form.public)
        elif form.kind.chances and not form.targets:
            unseen = [name for name in form.columns if not form.truth(train, name).any()]
            sample = sample_file(folder / "public")
            write_table(read_plain(sample).drop(columns=unseen), sample)
        return form.of_fold(folder / "public")


def split(task: Problem, table: pd.DataFrame, splitting: Splitting, rng: np.random.Generator) -> list[Fold]:
    """Fixed folds like the task's own split: forward in time, by whole groups, or balanced on the target."""
    candidates = _candidates(task, table, splitting.folds, rng)
    filled = [(train, test) for train, test in candidates if train.any() and test.any()]
    targets = table[list(task.targets)]
    usable = [(train, test) for train, test in filled if targets[train].nunique().min() > 1] or filled
    if not usable:
        raise HarnessError(f"The training rows of {task.id} are too few to hold any out.")
    return usable[: math.ceil(splitting.enough_rows / usable[0][1].sum())]


def _candidates(task: Problem, table: pd.DataFrame, folds: int, rng: np.random.Generator) -> list[Fold]:
    if task.time_column:
        later_rows = pd.Series(moments(task, table)).rank(method="min", ascending=False) - 1
        block = later_rows.to_numpy() * 2 * folds // len(table)  # 0 is the latest; equal times stay together
        return [(block > number, block == number) for number in range(folds)]
    if task.group_column:
        codes, groups = pd.factorize(table[task.group_column])
        places = rng.permutation(len(groups))[codes]
    else:
        places = _by_target(task, table[task.targets[0]], rng)
    fold = np.where(places < 0, -1, places % folds)
    return [(fold != number, fold == number) for number in range(folds)]


def _by_target(task: Problem, target: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Each row's place when sorted by target; -1 for the only row of a class, which is always trained on."""
    ties = rng.random(len(target))
    if not kind_of(task).categorical:
        return np.lexsort((ties, pd.to_numeric(target))).argsort()
    places = np.lexsort((ties, pd.factorize(target)[0])).argsort()
    return np.where(target.duplicated(keep=False), places, -1)
