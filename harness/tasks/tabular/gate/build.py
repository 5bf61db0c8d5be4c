"""The one way from tables to a folder that scripts may see: for `prepare`, `solve` and validation folds."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells.reading import find_name, listed
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.gate import checks, leaks
from harness.tasks.tabular.gate.patterns import ROWS_PER_CLASS
from harness.tasks.tabular.gate.side_files import SideFile, doubt, evidence
from harness.tasks.tabular.gate.split import write_split
from harness.tasks.tabular.grading.kinds import kind_of
from harness.tasks.tabular.layout import NO_ANSWERS, answers_file, files_in, link
from harness.tasks.tabular.problem import Problem


@dataclass
class Build:
    """A split on its way through the gate. The tables keep, as their index, each row's place in its file."""

    task: Definition
    train: pd.DataFrame
    test: pd.DataFrame  # without the targets if nobody knows them
    files: list[SideFile] = field(default_factory=list)
    keep_option: str = "`keep`"  # how the user says that something is no leak
    notes: list[str] = field(default_factory=list)
    has_own_ids: bool = True  # If they were added, no other file can refer to them.
    known_leaks: list[str] = field(default_factory=list)

    def run(self, out: Path, new_id: str | None = None) -> None:
        """If the rows need new ids, they go in the column `new_id`, or else replace the old ones."""
        self._screen_files()
        is_fixed = self.task.is_fixed
        if not is_fixed:
            self._remove_columns()
            self._remove_copies()
            group = self.task.group_column
            if group and group not in self.task.withheld(self.train) and self._tells(group):
                self._renumber(group, group)
        self._check()
        if self.task.renumber or (not is_fixed and self._tells(self.task.id_column)):
            self._renumber(self.task.id_column, new_id or self.task.id_column)
            self.task = self.task.but(id_column=new_id or self.task.id_column)
        if is_fixed and not self.task.builtin:  # The tests examine the built-in splits.
            self.known_leaks = leaks.find(self.task, self.train, self.test)
        write_split(self.task, self.train, self.test, out)
        if not self.has_answers:
            answers_file(out).unlink()
            (out / NO_ANSWERS).touch()
        for file in self.files:
            self._hide_order(file)
            file.write(out / "public")

    @property
    def has_answers(self) -> bool:
        return set(self.task.targets) <= set(self.test)

    @property
    def _rows(self) -> pd.DataFrame:
        return leaks.labelled(self.task, self.train, self.test)

    def _check(self) -> None:
        if self.has_answers:
            checks.check_test(self.task, self.test)
            checks.check_known_classes(self.task, self.train, self.test)
        self.notes += checks.doubtful_classes(self.task, self.train)

    def _screen_files(self) -> None:
        """Files that the task lists are refused, and those that merely lay beside the tables are left out."""
        if not self.files:
            return
        task, rows = self.task, self._rows
        hidden = [*task.withheld(rows.columns), *leaks.telling_columns(task, rows)]
        classes: set[str] = set()
        if not kind_of(task).numeric:
            classes = set(map(str.casefold, map(str, rows[task.targets[0]].unique())))
        passed = []
        withheld: dict[str, list[str]] = {}
        for file in self.files:
            reason = None
            if not file.is_kept(task):
                reason = evidence(task, file, rows, hidden) or doubt(task, file, rows, self.test, classes)
            if reason and task.extra_files:
                raise HarnessError(
                    f"`extra_files` lists {file.name}, which may hold the held-out answers: {reason}. "
                    f"If it does not, name it in {self.keep_option}."
                )
            if reason:
                withheld.setdefault(reason, []).append(file.name)
            else:
                passed.append(file)
        self.files = passed
        for reason, names in withheld.items():
            self.notes.append(f"Scripts do not see {listed(names, 5)}: {reason}. See {self.keep_option}.")

    def _remove_columns(self) -> None:
        task = self.task
        telling = leaks.telling_columns(task, self._rows)
        for name, how in telling.items():
            remedy = f"If that is no leak, name it in {self.keep_option}."
            if name in (task.time_column, task.group_column):
                raise HarnessError(f"Column {name!r} splits the rows, but it {how}. {remedy}")
            self.notes.append(f"Left out {name!r}: it {how}. {remedy}")
        self.train = self.train.drop(columns=list(telling))
        self.test = self.test.drop(columns=list(telling))
        if telling and not (leaks.features(task, self.train) or self.files or task.row_files):
            raise HarnessError(" ".join(["No column is left to predict from.", *self.notes]))

    def _remove_copies(self) -> None:
        copies = leaks.copies(self.task, self.train, self.test)
        if copies.all():
            raise HarnessError("Every training row is a copy of a test row. Give test rows of their own.")
        if copies.any():
            self.train = self.train[~copies]
            self.notes.append(
                f"Left out {copies.sum():,} training rows that are copies of test rows. "
                f"If they are separate observations, name {leaks.DUPLICATES} in {self.keep_option}."
            )

    def _tells(self, name: str) -> bool:
        how = leaks.telling_ids(self.task, self.train, self.test, name)
        if how:
            self.notes.append(
                f"Scripts get new numbers in place of {name!r}: it {how}. See {self.keep_option}."
            )
        return bool(how)

    def _renumber(self, name: str, new_name: str) -> None:
        """Number the ids or groups in the order of the split. Other tables follow."""
        known = len(self.train)
        old = pd.concat([self.train[name], self.test[name]]).astype(str)
        if name != self.task.id_column:
            new = pd.factorize(old)[0]
        elif self.task.renumber == "each":
            new = np.r_[1 : known + 1, 1 : len(self.test) + 1]
        else:
            new = np.arange(len(old))
        if self.has_own_ids or name != self.task.id_column:
            self._renumber_files(old, new, new_name)
        self.train = self.train.assign(**{name: new[:known]}).rename(columns={name: new_name})
        self.test = self.test.assign(**{name: new[known:]}).rename(columns={name: new_name})

    def _renumber_files(self, old: pd.Series, new: np.ndarray, new_name: str) -> None:
        pairs = pd.DataFrame({"old": old.array, "new": new}).drop_duplicates()
        stems: set[str] = set()
        for file in self.files:
            stems.update(Path(file.name).with_suffix("").parts)
        if old.isin(stems).mean() > 0.5:
            raise HarnessError(
                f"Column {old.name!r} needs new numbers, but files are named after it. Give the rows and "
                f"their files random ids, or name it in {self.keep_option} if its order is no leak."
            )
        for file in self.files:
            if file.table is None:
                continue
            column = file.id_column(old)
            if not column:
                self._refuse_aliases(file.name, file.table, old)
                continue
            if not (pairs["old"].is_unique and pairs["new"].is_unique):
                raise HarnessError(
                    f"{file.name} cannot follow the rows to their new ids, as training and test rows "
                    "share ids. Leave it out, or give all rows ids of their own."
                )
            ids = file.table[column].astype(str).map(pairs.set_index("old")["new"])
            table = file.table.assign(**{column: ids}).dropna(subset=column).astype({column: int})
            file.edit(table.sort_values(column, kind="stable").rename(columns={column: new_name}))

    def _refuse_aliases(self, file: str, table: pd.DataFrame, old: pd.Series) -> None:
        """Scripts would join the old numbers with the new ones, and get other rows' values."""
        for name, cells in table.astype(str).items():
            if cells.isin(old).all() and cells.nunique() > max(ROWS_PER_CLASS, old.nunique() / 2):
                raise HarnessError(
                    f"Column {old.name!r} needs new numbers, and {name!r} in {file} may hold the old ones. "
                    f"Give both one name, leave the file out, or name {old.name!r} in {self.keep_option}."
                )

    def _hide_order(self, file: SideFile) -> None:
        """A table may list the rows in the order that the split has just hidden."""
        ids = self.train[self.task.id_column].astype(str)
        if file.table is None or not (column := file.id_column(ids)):
            return
        theirs = file.table[column].astype(str)
        rows = self._rows.drop_duplicates(self.task.id_column)
        places = pd.Index(rows[self.task.id_column].astype(str)).get_indexer(theirs.unique())
        if (places >= 0).any() and leaks.told_by_order(self.task, rows.iloc[places[places >= 0]]):
            file.edit(file.table.sort_values(column, kind="stable"))


def write_fold(
    problem: Problem, public: Path, train: pd.DataFrame, test: pd.DataFrame, out: Path, seed: int = 0
) -> None:
    """Write out/public and out/private for two parts of the training table in `public`.

    Scripts were written for that folder, so its columns and ids stay: the gate has passed them, or they
    are among the task's known leaks. The index of both parts is each row's place in that table.
    """
    rows = pd.concat([train, test]).sort_index(kind="stable").reset_index(drop=True)
    train = train[~leaks.copies(problem, train, test)]
    if leaks.told_by_order(problem, rows):
        train, test = leaks.shuffled(problem, train, seed), leaks.shuffled(problem, test, seed + 1)
    write_split(problem, train, test, out, like=public)
    tables = tuple(f"{path.stem}." for path in (out / "public").iterdir())  # train.csv.zip holds answers
    for entry in public.iterdir():
        if entry.name.startswith(tables):
            continue
        # The fold's test rows were training rows, so their own files are the training rows'.
        twin = entry.with_name(entry.name.replace("test", "train"))
        if twin.name.startswith(tables) or not twin.exists():
            twin = entry
        for name, path in files_in(entry.name, twin).items():
            _give_to_fold(problem, SideFile.read(name, path, problem.id_column), rows, test, out / "public")


def _give_to_fold(
    problem: Problem, file: SideFile, rows: pd.DataFrame, test: pd.DataFrame, fold: Path
) -> None:
    if evidence(problem, file, rows, problem.withheld(rows.columns)):
        table = pd.DataFrame() if file.table is None else file.table
        keys = [name for name in (problem.id_column, problem.time_column) if name and find_name(name, table)]
        if keys:
            theirs = table[find_name(keys[0], table)].astype(str)
            file.edit(table[~theirs.isin(test[keys[0]].astype(str))])
        elif not file.is_kept(problem):
            return
    file.write(fold, copy=link)
