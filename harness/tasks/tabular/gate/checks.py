"""What must hold of a labelled table before it is split, and what its owner should know."""

import re
from collections.abc import Iterator

import pandas as pd

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells.spelling import MISSING, label_key, sorted_labels
from harness.tasks.tabular.grading.kinds import kind_of
from harness.tasks.tabular.problem import Problem

MAX_CLASSES = 1000


def unlabelled(task: Problem, table: pd.DataFrame) -> pd.Series:
    """Marks the rows that lack a target. Among classes, a word such as None is one of them."""
    gaps = ["", "None"] if kind_of(task).numeric else [""]
    targets = table[list(task.targets)]
    return (targets.isna() | targets.isin(gaps)).any(axis=1)


def check_ids(ids: pd.Series) -> None:
    _refuse(ids, ids.isna() | (ids == ""), "is empty, but every row needs an id")
    _refuse(ids, ids.duplicated(), "is the id of an earlier row too")


def check_targets(task: Problem, table: pd.DataFrame) -> None:
    kind = kind_of(task)
    for target in task.targets:
        for bad, problem in kind.target_faults(table[target]):
            _refuse(table[target], bad, problem)
        if kind.categorical:
            _check_classes(task, table[target], kind.binary)


def _refuse(column: pd.Series, bad: pd.Series, problem: str) -> None:
    if bad.any():
        row = column.index[bad.argmax()]
        raise HarnessError(f"Column {column.name!r}, row {row + 1}: {str(column[row])!r} {problem}.")


def _check_classes(task: Problem, column: pd.Series, binary: bool) -> None:
    count = column.nunique()
    if count > MAX_CLASSES:
        raise HarnessError(
            f"{column.name!r} has {count:,} values; {task.metric} takes up to {MAX_CLASSES:,} classes."
        )
    classes = sorted_labels(column)
    spellings: dict[str, str] = {}
    for label in classes:
        if (other := spellings.setdefault(label_key(label), label)) != label:
            raise HarnessError(f"{column.name!r} spells one class as both {other!r} and {label!r}. Keep one.")
    if count < 2 or (binary and count > 2):
        need = "exactly" if binary else "at least"
        raise HarnessError(f"{task.metric} needs {need} two classes, but {column.name!r} has {classes[:10]}.")
    if task.positive and label_key(task.positive) not in spellings:
        raise HarnessError(f"`positive` is {task.positive!r}, but {column.name!r} has {classes[:10]}.")


def check_test(task: Problem, test: pd.DataFrame) -> None:
    if not kind_of(task).needs_variety:
        return
    for target in task.targets:
        if test[target].nunique() < 2:
            raise HarnessError(
                f"All held-out rows have one {target!r}, so {task.metric} is undefined. "
                "Hold out more rows, or choose another metric."
            )


def doubtful_classes(task: Problem, train: pd.DataFrame) -> Iterator[str]:
    """Labels such as NA, which R and databases write for a missing value."""
    if not kind_of(task).categorical:
        return
    for target in task.targets:
        for label in sorted_labels(train[target]):
            if re.fullmatch(MISSING, label):
                yield f"{label!r} is scored as a class of {target!r}. If it means no value, empty its cells."


def check_known_classes(task: Problem, train: pd.DataFrame, test: pd.DataFrame) -> None:
    """The training rows decide which classes get a probability, and which one is positive."""
    kind = kind_of(task)
    if not kind.categorical:
        return
    for target in task.targets:
        ours, theirs = sorted_labels(train[target]), sorted_labels(test[target])
        known = set(map(label_key, ours))
        unknown = [label for label in theirs if label_key(label) not in known]
        if unknown and kind.needs_known_classes:
            raise HarnessError(
                f"The class {unknown[0]!r} of {target!r} occurs only in the test rows, so {task.metric} "
                "cannot score it. Remove its rows, merge it with another class, or choose another metric."
            )
        if unknown == theirs:
            raise HarnessError(
                f"{target!r} has the classes {ours[:10]} in the training rows, but {theirs[:10]} in the "
                "test rows. Spell them alike."
            )
