"""The leak gate for a task's other files. Scripts get each one, unless it may hold the answers."""

import codecs
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells.dates import gaps, holds_dates, holds_serial_dates, times
from harness.tasks.tabular.cells.reading import SEPARATORS, find_name, read_table
from harness.tasks.tabular.cells.spelling import words
from harness.tasks.tabular.gate.patterns import ROWS_PER_CLASS, SAMPLE_ROWS, gives_away, is_rescaled
from harness.tasks.tabular.problem import Problem

TABLES = (".csv", ".tsv")
MEDIA = r"\.(png|jpe?g|gif|bmp|tiff?|webp|dcm|wav|mp3|flac|ogg|m4a|mp4|avi|mov|mkv|webm)$"
OPAQUE = (  # even if their start reads as text
    r"\.(zip|gz|tgz|bz2|xz|zst|7z|rar|tar|xls\w?|ods|pkl|pickle|db|sqlite3?|duckdb|rds|rdata|dta|sav|ipynb"
    r"|pdf|rtf|html?|xml|sql|arff|svm|libsvm|csv|tsv|parquet|feather)$"
)
TELLING = (
    r"\b(solutions?|answers?|truths?|submissions?|predictions?|private|y test|test (y|labels?|targets?))\b"
)
COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"  # 20240311
READERS = {".parquet": pd.read_parquet, ".feather": pd.read_feather}
WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".parquet": partial(pd.DataFrame.to_parquet, index=False),
    ".feather": pd.DataFrame.to_feather,
}


@dataclass
class SideFile:
    name: str  # its place in the public folder
    path: Path
    table: pd.DataFrame | None = None
    is_edited: bool = False

    @classmethod
    def read(cls, name: str, path: Path, id_column: str) -> "SideFile":
        suffix = path.suffix.lower()
        with suppress(HarnessError, pa.ArrowException):
            if suffix in READERS:
                table = READERS[suffix](path)
                return cls(name, path, table.reset_index(drop=not table.index.name).rename(columns=str))
            if suffix in TABLES or _is_delimited(path):
                return cls(name, path, read_table(path, verbatim=[id_column]))
        return cls(name, path)

    def edit(self, table: pd.DataFrame) -> None:
        self.table, self.is_edited = table, True

    def write(self, public: Path, copy: Callable[[Path, Path], object] = shutil.copyfile) -> None:
        target, suffix = public / self.name, self.path.suffix.lower()
        target.parent.mkdir(parents=True, exist_ok=True)
        if self.table is None or not self.is_edited:
            copy(self.path, target)
        elif suffix in WRITERS:
            WRITERS[suffix](self.table, target)
        else:
            self.table.to_csv(target, sep="\t" if suffix == ".tsv" else ",", index=False, lineterminator="\n")

    def id_column(self, ids: pd.Series) -> str | None:
        """Its column with the rows' ids. One that is just called `id` may number other things."""
        if self.table is None or not (name := find_name(str(ids.name), self.table)):
            return None
        if words(name) == "id" and ids.astype(str).isin(self.table[name].astype(str)).mean() < 0.5:
            return None
        return name

    def is_kept(self, problem: Problem) -> bool:
        return any(Path(self.name).is_relative_to(name) for name in problem.keep)


def doubt(
    problem: Problem, file: SideFile, rows: pd.DataFrame, test: pd.DataFrame, classes: set[str]
) -> str | None:
    """Why a file may hold answers although none were found in it. `rows` are all the labelled ones."""
    if re.search(TELLING, words(file.name)):
        return "the name suggests answers"
    if not classes.isdisjoint(Path(file.name.casefold()).parts[:-1]):
        return "the folder is named after a class"
    if file.table is None:
        is_prose = (
            not re.search(OPAQUE, file.name, re.I) and _head(file.path) and not _is_delimited(file.path)
        )
        if is_prose or re.search(MEDIA, file.name, re.I) or not file.path.stat().st_size:
            return None
        return "such files cannot be checked for answers"
    table, test_ids = file.table.astype(str), test[problem.id_column].astype(str)
    name = file.id_column(test_ids)
    twin = file.path.with_name(re.sub("test", "train", file.path.name, flags=re.I))
    has_twin = twin != file.path and twin.exists()
    if name and not has_twin and table[name].isin(test_ids).all():
        return "it is about the rows to predict alone"
    if len(table) in (len(rows), len(test), len(rows) - len(test)) and not any(_joins(problem, table, rows)):
        return "it has as many rows as a main table, and only their order to pair them by"
    is_checked_in_time = problem.known_in_advance is not None and set(problem.targets) <= set(test)
    if is_checked_in_time and _has_late_times(problem, table, rows, len(test)):
        return "its dates may reach the times to forecast, and it may not be known in advance"
    return None


def _has_late_times(problem: Problem, table: pd.DataFrame, rows: pd.DataFrame, held_out: int) -> bool:
    """Whether a column of times may reach those of the last `held_out` rows."""
    columns = []
    for name, cells in table.items():
        if find_name(name, [str(problem.time_column)]) or _holds_times(cells):
            columns.append(cells.dropna())
    if not columns:
        return False
    start = _times(problem, rows[problem.time_column].astype(str)).tail(held_out).min()
    return any(_may_reach(problem, cells, start) for cells in columns)


def _holds_times(cells: pd.Series) -> bool:
    return holds_dates(cells) or holds_serial_dates(cells) or bool(cells.str.fullmatch(COMPACT).mean() >= 0.9)


def _times(problem: Problem, cells: pd.Series) -> pd.Series:
    return times(cells, "%Y%m%d" if cells.str.fullmatch(COMPACT).all() else problem.time_format)


def _may_reach(problem: Problem, cells: pd.Series, start: object) -> bool:
    """A row may stand for a period, such as the month that begins on its date."""
    try:
        when = _times(problem, cells[~gaps(cells)]).drop_duplicates().sort_values()
        return bool((when >= start).any() or (when + when.diff().min() > start).any())
    except (HarnessError, TypeError):  # Its times cannot be read, or not be compared with ours.
        return True


def evidence(problem: Problem, file: SideFile, rows: pd.DataFrame, hidden: list[str]) -> str | None:
    """How a file holds the answers of these labelled rows, or one of the `hidden` columns."""
    if file.table is None:
        if not re.search(MEDIA, file.name, re.I) and _names_any(file.path, problem.targets):
            return "the target is in there"
        return None
    for name in (*hidden, *problem.submission_columns):
        if name != problem.group_column and find_name(name, file.table):
            return f"it has the column {name!r}"
    table = file.table.astype(str)
    for keys in _joins(problem, table, rows):
        theirs = table.drop_duplicates(list(keys)).set_index(list(keys))
        ours = rows[list(problem.targets)].set_index([rows[name].astype(str) for name in keys.values()])
        ours = ours[ours.index.isin(theirs.index)]
        if len(ours) < ROWS_PER_CLASS:
            continue
        joined, ours = theirs.loc[ours.index].reset_index(drop=True), ours.reset_index(drop=True)
        for name in joined:
            for target in problem.targets:
                if how := gives_away(joined[name], ours[target]):
                    return f"its column {name!r} {how}"
                if is_rescaled(joined[name].head(SAMPLE_ROWS), ours[target].head(SAMPLE_ROWS)):
                    return f"its column {name!r} is {target!r} in another unit"
    return None


def _joins(problem: Problem, table: pd.DataFrame, rows: pd.DataFrame) -> Iterator[dict[str, str]]:
    """The ways to pair a table's rows with ours, each from its columns to ours."""
    shared = {}
    ids = rows[problem.id_column].astype(str)
    for name in table:
        if ours := find_name(name, rows):
            shared[name] = ours
            if ours in (problem.id_column, problem.time_column) or table[name].is_unique:
                yield {name: ours}
        elif table[name].is_unique and table[name].isin(ids).any():
            yield {name: problem.id_column}
    if len(shared) > 1:
        yield shared


def _names_any(path: Path, names: tuple[str, ...]) -> bool:
    """Whether one of the names is a cell of a text's first lines, or a JSON key."""
    name = "|".join(map(re.escape, names))
    cell = rf'\A(?:.*\n){{0,3}}(?:.*[,;\t])?"?(?:{name})"?(?:[,;\t]|$)'
    return bool(re.search(rf'{cell}|"(?:{name})"\s*:', _head(path), re.I | re.M))


def _head(path: Path) -> str:
    """The start of a file, or nothing if it is not UTF-8 text."""
    with path.open("rb") as file:
        start = file.read(2**16)
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
    except UnicodeDecodeError:
        return ""
    return "" if "\0" in text else re.sub("\r\n?", "\n", text)


def _is_delimited(path: Path) -> bool:
    """Whether the first lines of a text other than JSON are cut alike, or are numbers alone."""
    lines = _head(path).strip().splitlines()[:20]
    if len(lines) < 5 or lines[0].startswith(("{", "[")):
        return False
    for mark in SEPARATORS:
        counts = {line.count(mark) for line in lines}
        if len(counts) == 1 and 0 not in counts:
            return True
    return bool(re.fullmatch(r"[-+\d.eE\s]+", "".join(lines)))
