"""The user's tables as two clean ones: the rows to learn from, and the rows to predict."""

import pandas as pd

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells.dates import as_iso, holds_dates
from harness.tasks.tabular.cells.reading import find_name, listed
from harness.tasks.tabular.cells.spelling import NO_VALUE, is_plain
from harness.tasks.tabular.gate.leaks import DUPLICATES
from harness.tasks.tabular.grading.kinds import KINDS
from harness.tasks.tabular.intake.data import Data, meant
from harness.tasks.tabular.intake.plan import has_answers, unlabelled
from harness.tasks.tabular.intake.request import Plan, Request
from harness.tasks.tabular.intake.rules import lacks
from harness.tasks.tabular.metrics import get_metric


class Rows:
    """Each table's index is its rows' place in the user's file. `test` is empty if all rows have targets."""

    def __init__(self, data: Data, request: Request, plan: Plan) -> None:
        self.data, self.request, self.plan = data, request, plan
        self.notes: list[str] = []
        self.absent: list[str] = []  # the columns that the rows to predict lack
        self._read()
        self._leave_out_columns()
        self._spell_dates()

    def _read(self) -> None:
        plan = self.plan
        own = [plan.id_column or ""]
        if KINDS[get_metric(plan.metric).kind].textual:
            own += plan.targets
        own += self._spelled_apart()
        table = self.data.table(plan.train, verbatim=own)
        blank = unlabelled(table, plan.targets, self.request)
        self.train, self.test = table[~blank], table[blank].drop(columns=plan.targets)
        self.purpose = f"the {blank.sum():,} rows of {plan.train} that have no {' or no '.join(plan.targets)}"
        if marks := sorted(set(table[blank][plan.targets[0]]) & {*NO_VALUE[1:], "None"}):
            self.notes.append(f"A target of {listed(marks)} counts as empty. If it is a class, give --keep.")
        if not plan.test:
            return
        if blank.any():
            self.notes.append(f"Left out {self.purpose}.")
        self.test = self.data.table(plan.test, like=table, verbatim=own)
        self.purpose = f"the {len(self.test):,} rows of {plan.test}"
        if extra := list(self.test.columns.difference(table.columns)):
            self.notes.append(f"Left out {listed(extra)}, which only {plan.test} has.")
        if has_answers(self.test, plan.targets, self.request):
            self.purpose += ". Their targets are hidden from the search, and give a test score"
        else:
            self.test = self.test.drop(columns=plan.targets, errors="ignore")

    def _spelled_apart(self) -> list[str]:
        """Features that are numbers in one file and text in the other. Both then keep the user's spelling."""
        if not self.plan.test:
            return []
        train = self.data.table(self.plan.train).drop(columns=self.plan.targets)
        test = self.data.table(self.plan.test, like=train)
        return [name for name in train if name in test and is_plain(train[name]) != is_plain(test[name])]

    def _leave_out_columns(self) -> None:
        """Those that the user dropped and, unless it is a forecast, those that the rows to predict lack."""
        plan, request, columns = self.plan, self.request, self.train.columns
        for name in (*request.drop, *request.keep):
            is_known = find_name(name, [*columns, *self.data.files, *NO_VALUE, "None", DUPLICATES])
            if not (is_known or (self.data.root / name).is_dir()):
                raise HarnessError(f"There is no column or file {name!r}. The columns are {listed(columns)}.")
        features = columns.drop(plan.targets)
        unwanted = meant(request.drop, features)
        if len(self.test):
            self.absent = [name for name in features.drop(unwanted) if lacks(self.test, name)]
        if plan.time_column in self.absent:
            raise HarnessError(f"The rows to predict have no {plan.time_column!r}. Give --time-column none.")
        if self.absent and plan.known_in_advance is None:
            self.notes.append(f"Left out {listed(self.absent)}, which the rows to predict lack.")
            unwanted += self.absent
        if len(unwanted) == len(features):
            raise HarnessError(" ".join(["No column is left to predict from.", *self.notes]))
        self.train = self.train.drop(columns=unwanted)
        shown = [name for name in self.train if name in self.test or name not in plan.targets]
        self.test = self.test.reindex(columns=shown, fill_value="")

    def _spell_dates(self) -> None:
        plan, count = self.plan, len(self.train)
        for name in self.train.columns.drop(plan.targets):
            if name != plan.time_column and (name == plan.id_column or not holds_dates(self.train[name])):
                continue
            try:
                cells = as_iso(pd.concat([self.train[name], self.test[name]]), self.request.time_format).array
            except HarnessError as error:
                if name == plan.time_column:
                    raise
                self.notes.append(f"{error} For now it stays text.")
            else:
                self.train[name], self.test[name] = cells[:count], cells[count:]
