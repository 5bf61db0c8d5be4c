"""A few lines on a table and its columns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pandas as pd

from harness.tasks.preview.file_tree import COUNTED_BYTES, count_lines

MAX_ROWS = 1_000_000
MAX_BYTES = 500_000_000
MAX_DETAILED_COLUMNS = 300


@dataclass(frozen=True)
class Account:
    """One file, in three lengths."""

    detailed: str  # empty if it could fit no preview
    columns: str  # every column's name, type and gaps
    brief: str


def describe_table(path: Path, name: str) -> Account:
    """Types are those that `pd.read_csv` gives, since that is how scripts will read the file."""
    size, lines = path.stat().st_size, count_lines(path)
    most_rows = min(MAX_ROWS, lines * MAX_BYTES // size) if size > MAX_BYTES else MAX_ROWS
    separator = "\t" if path.suffix == ".tsv" else ","
    table = pd.read_csv(path, sep=separator, nrows=most_rows, low_memory=False)
    rows, width = table.shape
    scope = ""
    if rows == most_rows:
        rows, scope = lines - 1, f" In its first {most_rows} rows:"
    about = "about " if size > COUNTED_BYTES else ""
    head = f"-> {name} has {about}{rows} rows and {width} columns."
    brief = f"{head}\nThe columns are: {', '.join(table.columns[:15])}"
    if width > 15:
        brief += f" ... and {width - 15} more"
    columns = "\n".join([head + scope, *_columns_by_kind(table)])
    if width > MAX_DETAILED_COLUMNS:
        return Account("", columns, brief)
    details = [f"{column} ({table[column].dtype}) {_describe_column(table[column])}" for column in table]
    return Account("\n".join([head + scope, *details]), columns, brief)


def _columns_by_kind(table: pd.DataFrame) -> Iterator[str]:
    kinds = defaultdict(list)
    for column, missing in table.isna().sum().items():
        kinds[f"{table[column].dtype}, {missing} missing"].append(str(column))
    for kind, names in kinds.items():
        yield f"({kind}) {', '.join(_ranges(names))}"


def _ranges(names: list[str]) -> Iterator[str]:
    """Names that count upwards, as in `pixel0 to pixel783`."""

    def series(entry: tuple[int, str]) -> tuple[str, int]:
        place, name = entry
        numbered = re.fullmatch(r"(.*?)([0-9]{1,9})", name)
        return (numbered[1], int(numbered[2]) - place) if numbered else (name, place)

    for _, entries in groupby(enumerate(names), series):
        run = [name for _, name in entries]
        if len(run) > 10:
            yield f"{run[0]} to {run[-1]}"
        else:
            yield from run


def _describe_column(column: pd.Series) -> str:
    if pd.api.types.is_bool_dtype(column):
        return f"is {column.mean():.2%} True, {1 - column.mean():.2%} False"
    missing = column.isna().sum()
    numeric = pd.api.types.is_numeric_dtype(column)
    if numeric and (column.head(1000).nunique() >= 10 or column.nunique() >= 10):
        return f"has range: {column.min():.6g} to {column.max():.6g}, {missing} missing"
    counts = column.value_counts()
    values = [value[:60] if isinstance(value, str) else value for value in counts.index[:10].tolist()]
    if len(counts) < 10:
        return f"has {len(counts)} unique values: {values}, {missing} missing"
    return f"has {len(counts)} unique values, most often {values[:4]}, {missing} missing"
