"""The leak gate for tables: columns, ids, order and copies. side_files.py guards the other files.

`test` holds the scored rows with their targets, or without if nobody knows them. The training rows
are always examined too, since validation holds some of them out.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.tasks.tabular.cells.dates import NAMES_A_TIME, parse_dates
from harness.tasks.tabular.cells.spelling import words
from harness.tasks.tabular.gate.patterns import (
    SAMPLE_ROWS,
    gives_away,
    has_pattern,
    has_pattern_within,
    signals,
)
from harness.tasks.tabular.grading.kinds import kind_of
from harness.tasks.tabular.problem import Problem

DUPLICATES = "duplicates"  # In `keep`: equal rows are separate observations.
ID_NAME = r"(.* )?(id|key|uuid|no|nr|num|number)|index|idx|row|(row|serial|record) index|unnamed \d+"
COUNT = r"[^0-9.]*[0-9]+"
LEAST_COUNTED = 100  # In a shorter table, 0, 1, 2 may be years of experience.
HONEST_COUNT = rf"{NAMES_A_TIME}|\b(year|quarter|hour|minute|second|step|age)s?\b|^.\d*$"  # also x and t
CHANCE_TWINS = 0.01  # for each row. With more, the columns are too coarse to tell a copy from a coincidence.
MOST_DISAGREEING = 0.25  # of the repeated rows. With more, they are repeated trials.
MOST_REVERSED = 20_000


def find(problem: Problem, train: pd.DataFrame, test: pd.DataFrame) -> list[str]:
    """A sentence for each leak in a split."""
    rows = labelled(problem, train, test)
    found = [f"Column {name!r} {how}." for name, how in telling_columns(problem, rows).items()]
    for name in (problem.id_column, problem.group_column):
        if name and name not in problem.withheld(train) and (how := telling_ids(problem, train, test, name)):
            found.append(f"Column {name!r} {how}.")
    if target := told_by_order(problem, rows):
        found.append(f"The order of the rows predicts {target!r}.")
    if count := copies(problem, train, test).sum():
        found.append(f"{count:,} training rows are copies of test rows.")
    return found


def labelled(problem: Problem, train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """All rows whose targets are known."""
    if set(problem.targets) <= set(test):
        return pd.concat([train, test], ignore_index=True)
    return train.reset_index(drop=True)


def features(problem: Problem, rows: pd.DataFrame) -> list[str]:
    """What the rows to predict show, apart from their ids."""
    shown = rows.columns.drop(problem.withheld(rows.columns))
    return [name for name in shown if name != problem.id_column or name == problem.time_column]


def shuffled(problem: Problem, rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """In an order that says nothing but the time."""
    rows = rows.sample(frac=1, random_state=seed)
    if problem.time_column:
        return rows.iloc[np.argsort(moments(problem, rows), kind="stable")]
    return rows


def moments(problem: Problem, rows: pd.DataFrame) -> np.ndarray:
    """For each row, how many distinct times come before its own."""
    return pd.factorize(parse_dates(rows[problem.time_column], problem.time_format), sort=True)[0]


def telling_columns(problem: Problem, rows: pd.DataFrame) -> dict[str, str]:
    """The features that hold a target, or are further ids in a telling order, each with how."""
    found = {}
    for name in features(problem, rows):
        if name in problem.keep:
            continue
        for target in problem.targets:
            if how := gives_away(rows[name], rows[target]):
                found[name] = how
        is_further_id = name != problem.group_column and _is_id(rows[name])
        if is_further_id and (how := _how_ids_tell(problem, rows, name)):
            found[name] = how
    return found


def _is_id(column: pd.Series) -> bool:
    """By its name, or because it counts the rows, as 1, 2, 3 or S001, S002, S003."""
    name = words(str(column.name))
    if re.fullmatch(ID_NAME, name):
        cells = column.astype(str)
        return cells.nunique() > 0.9 * len(cells) and not cells.str.fullmatch(r"-?\d*\.\d+").any()
    if len(column) < LEAST_COUNTED or re.search(HONEST_COUNT, name) or not column.head(SAMPLE_ROWS).is_unique:
        return False
    cells = column.astype(str)
    if not cells.str.fullmatch(COUNT).all():
        return False
    numbers = cells.str.replace("[^0-9]", "", regex=True).astype(float)
    return bool(numbers.min() <= 1 and numbers.max() < 2 * len(cells) and numbers.is_unique)


def telling_ids(problem: Problem, train: pd.DataFrame, test: pd.DataFrame, name: str) -> str | None:
    """How the ids of the rows, or of their groups, predict a target."""
    if name in problem.keep:
        return None
    rows = labelled(problem, train, test)
    if rows[problem.id_column].is_unique:
        return _how_ids_tell(problem, rows, name)
    return _how_ids_tell(problem, train, name) or _how_ids_tell(problem, test, name)  # Each counts from 1.


def _how_ids_tell(problem: Problem, rows: pd.DataFrame, name: str) -> str | None:
    if name == problem.time_column:
        return None
    columns = {name, *problem.targets, problem.time_column, problem.group_column}
    for ordered in _in_order_of(problem, rows[[column for column in rows if column in columns]], name):
        if target := told_by_order(problem, ordered):
            return f"has an order that predicts {target!r}"
    return None


def _in_order_of(problem: Problem, rows: pd.DataFrame, name: str) -> Iterator[pd.DataFrame]:
    """The rows by their ids, with 9 before 10, and then by the ids read backwards, as in 17_cat."""
    ids = rows[name].astype(str).reset_index(drop=True)
    lengths = ids.sort_values(kind="stable").str.len()
    yield rows.iloc[lengths.sort_values(kind="stable").index]
    if not problem.time_column:  # There, the last digits would show the season.
        yield rows.iloc[ids.head(MOST_REVERSED).str[::-1].sort_values().index]


def told_by_order(problem: Problem, rows: pd.DataFrame) -> str | None:
    """The target that a row's place predicts, beyond what its time or its group does anyway."""
    blocks = None
    if problem.group_column:
        blocks = pd.factorize(rows[problem.group_column], use_na_sentinel=False)[0]
    elif problem.time_column:
        times = moments(problem, rows)
        steps = np.diff(times)
        if (steps >= 0).all() or (steps <= 0).all():
            blocks = times
    for target in problem.targets:
        for values in signals(rows[target], kind_of(problem).numeric):
            if blocks is None:
                is_told = has_pattern(values)
            else:
                is_told = has_pattern_within(values, blocks)
                if problem.group_column:
                    is_told |= has_pattern(np.bincount(blocks, values) / np.bincount(blocks))
            if is_told:
                return target
    return None


def copies(problem: Problem, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Marks the training rows that repeat a test row's features.

    Their targets do not count here: if only those with another target stayed, they would give it away.
    """
    none = np.zeros(len(train), bool)
    names = features(problem, train)
    if DUPLICATES in problem.keep or not (names and set(problem.targets) <= set(test)):
        return none
    rows = labelled(problem, train, test)
    prints = pd.util.hash_pandas_object(rows[names], index=False)
    repeated = prints[: len(train)].isin(prints[len(train) :]).to_numpy()
    if not repeated.any():
        return none
    targets = rows[list(problem.targets)]
    outcomes = targets[prints.duplicated(keep=False)].groupby(prints).nunique()
    are_trials = (outcomes > 1).any(axis=1).mean() > MOST_DISAGREEING
    distinct = rows[~pd.concat([prints, targets], axis=1).duplicated()]
    count = len(distinct)
    twins = float(count)  # that a row would have by chance, if the columns were independent
    for name in names:
        sizes = distinct[name].value_counts(dropna=False)
        twins *= (sizes * (sizes - 1)).sum() / max(1, count * (count - 1))
    is_mostly_repeats = count * 4 < len(rows)  # as in a table of a few combinations, or of a rule's cases
    return none if are_trials or is_mostly_repeats or twins >= CHANCE_TWINS else repeated
