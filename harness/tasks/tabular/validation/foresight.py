"""Finding predictions that depend on later test rows.

The script is run again on a test table in which some rows have traded their values, all but id and time.
Every column keeps its values, so an encoding, a median or a scale shared with the test rows stays the same.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.record.budget import Budget
from harness.record.failure import Failure, NodeError
from harness.record.node import Node
from harness.tasks.script import invalid
from harness.tasks.tabular.cells.reading import read_plain
from harness.tasks.tabular.gate.leaks import moments
from harness.tasks.tabular.grading.submission import SubmissionFormat
from harness.tasks.tabular.layout import train_file
from harness.tasks.tabular.validation.predicting import predictions_of, read_predictions
from harness.tasks.tabular.validation.sampling import copy_with
from harness.tasks.workshop import Workshop

CUTS = (0.5, 0.2, 0.35, 0.65, 0.8)  # as shares of the test's moments
TIMES_THE_NOISE = 4
NEGLIGIBLE, HARMLESS_DRIFT = 1e-4, 0.03  # in standard deviations of the predictions
COARSE = 0.5  # With fewer distinct predictions per row, one of them may stay the same by chance.


class Foresight:
    def __init__(self, form: SubmissionFormat, workshop: Workshop) -> None:
        self.form, self.workshop = form, workshop
        problem = form.problem
        self.test = read_plain(form.public / "test.csv")
        self.fixed = [name for name in self.test if name in (problem.id_column, problem.time_column)]
        self.order = form.locate(self.test[problem.id_column], lenient=True)
        self.times = np.arange(len(self.test))
        if problem.time_column in self.test:
            # The test rows alone may not show whether the day or the month comes first.
            time = [str(problem.time_column)]
            rows = pd.concat([self.test[time], read_plain(train_file(form.public), time)])
            self.times = pd.factorize(moments(problem, rows)[: len(self.test)], sort=True)[0]
        self.last = int(self.times.max())
        self._probes: dict[str, SubmissionFormat | None] = {}
        shutil.rmtree(workshop.scratch / "probes", ignore_errors=True)

    async def check(self, node: Node) -> None:
        """Raise a NodeError if the node's predictions depend on later rows. Most scripts need one run."""
        # Until there is an answer, the deadline may not take the only one away.
        workshop = self.workshop if self.workshop.journal.valid else replace(self.workshop, budget=Budget())
        with suppress(_Inconclusive):
            await _Inquiry(self, node, workshop).hold()

    def probe(self, name: str, traded: np.ndarray) -> SubmissionFormat | None:
        """The task with these rows' values in reverse. None if that tells a script nothing new."""
        if name not in self._probes:
            in_time = np.argsort(self.times, kind="stable")
            rows = in_time[traded[in_time]]
            sources = rows if np.ptp(self.times[rows]) else in_time[: len(rows)]
            taken = np.arange(len(self.test))
            taken[rows] = sources[::-1]
            table = self.test.iloc[taken].reset_index(drop=True)
            table[self.fixed] = self.test[self.fixed]
            self._probes[name] = self._written(table, self.workshop.scratch / "probes" / name)
        return self._probes[name]

    def _written(self, table: pd.DataFrame, folder: Path) -> SubmissionFormat | None:
        if self._contents(table) == self._contents(self.test):
            return None
        copy_with(self.form.public, folder, {"test.csv": table})
        return self.form.of_fold(folder)

    def _contents(self, table: pd.DataFrame) -> int:
        """The same for tables that hold the same values at each moment."""
        rows = table.drop(columns=self.fixed).set_axis(self.times).reset_index(allow_duplicates=True)
        return int(pd.util.hash_pandas_object(rows, index=False).sum())


class _Inconclusive(Exception):
    """The script cannot run on the changed table."""


class _Inquiry:
    def __init__(self, foresight: Foresight, node: Node, workshop: Workshop) -> None:
        self.foresight, self.node = foresight, node
        self.form, self.workshop = foresight.form, workshop
        self.times = foresight.times[foresight.order]  # in the order of the predictions
        self.numbers = self.form.mixer.numbers(read_predictions(node, "submission", self.form, self.workshop))
        self.spread = float(self.numbers.std(axis=0).max())

    async def hold(self) -> None:
        last = self.foresight.last
        if not last:
            return
        is_coarse = len(np.unique(self.numbers, axis=0)) < COARSE * len(self.numbers)
        if is_coarse and last > 3 and await self._goes_row_by_row():
            return
        shares = CUTS if is_coarse else CUTS[:1]
        cuts = dict.fromkeys(int(share * (last - 1)) for share in shares)
        for cut in cuts:
            changes = await self._changes(f"after{cut}", self.foresight.times > cut)
            if await self._stands_out(changes, cut):
                raise invalid(
                    "its predictions change when later test rows do. "
                    "A prediction may use its own row and earlier ones, but no later test row."
                )

    async def _goes_row_by_row(self) -> bool:
        """Whether half the moments keep their predictions when the others trade values."""
        traded = np.random.default_rng(0).permutation(self.foresight.last + 1) % 2 == 0
        changes = (await self._changes("half", traded[self.foresight.times]))[~traded[self.times]]
        if changes.max() <= NEGLIGIBLE * self.spread:
            return True
        noise = await self._noise()
        return bool(changes.mean() <= 2 * noise.mean() + HARMLESS_DRIFT * self.spread)

    async def _stands_out(self, changes: np.ndarray, cut: int) -> bool:
        """Whether rows up to the cut changed by more than chance, or a transform of all rows, explains."""
        drift = min(changes[self.times <= cut // 2].max(), HARMLESS_DRIFT * self.spread)
        bar = TIMES_THE_NOISE * drift + NEGLIGIBLE * self.spread
        if changes[self.times <= cut].max() <= bar:
            return False
        noise = await self._noise()
        if noise.max() <= bar:
            return True
        usual = max(np.quantile(noise, 0.95), noise.mean())
        return bool(changes[self.times == cut].mean() > bar + TIMES_THE_NOISE * usual)

    async def _changes(self, name: str, traded: np.ndarray) -> np.ndarray:
        form = self.foresight.probe(name, traded)
        return await self._distance(name, form) if form else np.zeros(len(self.times))

    async def _noise(self) -> np.ndarray:
        """What changes when the script is merely run again."""
        return await self._distance("again", self.form)

    async def _distance(self, name: str, form: SubmissionFormat) -> np.ndarray:
        try:
            predictions = await predictions_of(self.node, name, form, self.workshop)
        except NodeError as error:
            if error.failure is Failure.DEADLINE:
                raise
            raise _Inconclusive from None
        return abs(form.mixer.numbers(predictions) - self.numbers).max(axis=1)
