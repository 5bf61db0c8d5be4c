"""The one reader of CSV files that people, spreadsheets and scripts wrote."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial, reduce
from itertools import compress, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells.spelling import NUMBER, canonical_cells

MAX_BYTES = 2**31 - 2**20
MAX_COLUMNS = 20_000
SEPARATORS = "\t;,|"  # Of two that fit equally well, the first wins.
SAMPLE_ROWS = 60
SAMPLE_CHARACTERS = 2**20
FOOTER_ROWS = 5
WORDS = r"[A-Za-z]{2}\S* \S"


def read_table(path: Path, columns: Sequence[str] = (), verbatim: Sequence[str] = ()) -> pd.DataFrame:
    """Text cells in canonical spelling, "" where missing.

    `columns` must be present. They help to find the header, and are matched whatever their case.
    The cells of `verbatim` columns, such as ids, only lose the spaces around them.
    """
    try:
        text = _read_text(path)
        if declared := re.match(r'"?sep=(.)"?\n', text):
            text, separator = text[declared.end() :], declared[1]
        else:
            separator = max(SEPARATORS, key=partial(_fit, text))
        start, header = _find_header(text, separator, columns)
        cells = _parse(text, start, separator, len(header))
        table = match_columns(_name_columns(cells, header), columns)
        _refuse_footer(table)
        as_spelled = [find_name(name, table) for name in verbatim]
        return canonical_cells(table, separator, set(filter(None, as_spelled)))
    except (HarnessError, csv.Error, pa.ArrowInvalid) as error:
        raise HarnessError(f"{path.name}: {error}") from None


def read_plain(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """A file that `harness prepare` or `mlebench prepare` wrote, as text and exactly as spelled."""
    names = list(columns or pd.read_csv(path, nrows=0).columns)
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=2**23),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
    ).to_pandas()


def read_start(path: Path, rows: int) -> pd.DataFrame:
    """The first rows of such a file."""
    return pd.read_csv(path, nrows=rows, dtype=str, keep_default_na=False)


def match_columns(table: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    """Give the wanted columns their wanted spelling."""
    others = table.columns.difference(wanted)
    for name in wanted:
        if name not in table:
            found = find_name(name, others)
            if not found:
                raise HarnessError(f"there is no column {name!r}. The columns are {listed(table, 20)}.")
            table = table.rename(columns={found: name})
    return table


def find_name(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is meant, whatever the case and spacing."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if _loose(other) == _loose(name)]
    return alike[0] if len(alike) == 1 else None


def listed(names: Iterable[str], most: int = 60) -> str:
    shown = [repr(name[:60]) for name in islice(names, most + 1)]
    if len(shown) > most:
        shown[most] = "..."
    return ", ".join(shown)


@cache
def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise HarnessError(f"there is no such file in {path.parent}.")
    if path.stat().st_size > MAX_BYTES:
        raise HarnessError("it is larger than 2 GB, the most that is read.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise HarnessError('it is not UTF-8 text. Save it as "CSV UTF-8".') from None
    if "\0" in text:
        raise HarnessError('it holds NUL bytes, so it is not UTF-8 text. Save it as "CSV UTF-8".')
    if not text or text.isspace():
        raise HarnessError("it is empty.")
    return text


def _first_rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the position at which it ends."""
    sample, rows = io.StringIO(text[:SAMPLE_CHARACTERS]), []
    for row in csv.reader(sample, delimiter=separator, skipinitialspace=True):
        cells = list(map(str.strip, row))
        if any(cells):
            rows.append((sample.tell(), cells))
        if len(rows) == SAMPLE_ROWS:
            break
    return rows


def _fit(text: str, separator: str) -> tuple[int, int]:
    """The most rows that it cuts into the same number of cells, and that number."""
    fits = [(0, int(separator == ","))]
    with suppress(csv.Error):
        widths = Counter(len(row) for _, row in _first_rows(text, separator))
        fits += [(count, width) for width, count in widths.items() if width > 1]
    return max(fits)


def _find_header(text: str, separator: str, columns: Sequence[str]) -> tuple[int, list[str]]:
    """The first row that names the wanted columns, or else the first that is too full to be a title."""
    rows = _first_rows(text, separator)
    if not rows:
        raise HarnessError("it is empty.")
    if max(len(row) for _, row in rows) > MAX_COLUMNS:
        raise HarnessError(f"it has more than {MAX_COLUMNS:,} columns, the most that is read.")
    for start, row in rows:
        if columns and set(map(_loose, columns)) <= set(map(_loose, row)):
            return start, row
    width = Counter(len(row) for _, row in reversed(rows)).most_common(1)[0][0]
    used: set[int] = set()
    for _, row in rows:
        used.update(compress(range(width), row))
    start, header = rows[0]
    for end, row in rows:
        if sum(map(bool, row[1:])) + 1 > len(used) / 2:  # An index column has no name.
            start, header = end, row
            break
    if _looks_like_data(header, rows[-1][1]):
        raise HarnessError(f"it has no header: the first row is {listed(header, 20)}. Add the column names.")
    return start, header


def _looks_like_data(header: list[str], row: list[str]) -> bool:
    """Numbers can be names if they count up, as years do, or if a word stands over a column of numbers."""
    for name, cell in zip(header, row, strict=False):
        if name and not _is_number(name) and _is_number(cell):
            return False
    numbers = list(filter(_is_number, header))
    if len(numbers) > 1 and numbers[0].isdecimal() and len(numbers[0]) < 10:
        first = int(numbers[0])
        return numbers != [str(first + step).zfill(len(numbers[0])) for step in range(len(numbers))]
    return bool(numbers)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.replace(",", ".")))


def _parse(text: str, start: int, separator: str, width: int) -> list[pa.ChunkedArray]:
    body = text[start:]
    if not body or body.isspace():
        raise HarnessError("it has a header but no rows.")
    ragged: list[pyarrow.csv.InvalidRow] = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**23),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=judge),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        line = text.count("\n", 0, text.find("\n" + row.text, start - 1)) + 2
        raise HarnessError(
            f"line {line} has {row.actual_columns} cells but the header has {width}: {row.text[:80]!r}. "
            f"Remove notes and totals, and put quotes around cells that hold {separator!r}."
        ) from None
    if table.num_rows and "\n" in table[-1][-1].as_py() and body.count('"') % 2:
        raise HarnessError(f"a quote opens in row {table.num_rows} and never closes.")
    return [pc.utf8_trim_whitespace(column) for column in table.columns]


def _name_columns(columns: list[pa.ChunkedArray], header: list[str]) -> pd.DataFrame:
    """Leaves out empty rows, repeats of the header, and nameless columns that are empty or count rows."""
    blank = reduce(pc.and_, (pc.equal(column, "") for column in columns))
    repeat = reduce(pc.and_, map(pc.equal, columns, header))
    keep = pc.invert(pc.or_(blank, repeat))
    if not pc.any(keep).as_py():
        raise HarnessError("it has a header but no rows.")
    if not pc.all(keep).as_py():
        columns = [column.filter(keep) for column in columns]
    table = {}
    for place, (name, cells) in enumerate(zip(header, columns, strict=True)):
        column = pd.Series(pd.array(cells, dtype="str"))
        if name in ("", "Unnamed: 0") and ((column == "").all() or (place == 0 and _is_index(column))):
            continue
        if name in table:
            raise HarnessError(f"two columns are named {name!r}.")
        table[name or f"column_{place + 1}"] = column
    if not table:
        raise HarnessError("no column has a name.")
    return pd.DataFrame(table)


def _refuse_footer(table: pd.DataFrame) -> None:
    """A total with at most notes below it, or words on their own below a column that has none."""
    first = table.iloc[:, 0]
    for cell, *others in table.tail(FOOTER_ROWS)[::-1].itertuples(index=False):
        if re.fullmatch(r"(grand )?(totals?|sum):?", cell, re.IGNORECASE) and (first == cell).sum() == 1:
            raise HarnessError(f"the row {cell!r} looks like a total and not like data. Remove it.")
        if any(others) or not others:
            return
        if re.search(WORDS, cell):
            body = first.iloc[:-FOOTER_ROWS]
            if len(body) > FOOTER_ROWS and not body.str.contains("[A-Za-z]").any():
                raise HarnessError(f"the row {cell[:60]!r} looks like a note and not like data. Remove it.")


def _is_index(column: pd.Series) -> bool:
    return bool(column.str.isdecimal().all()) and column.is_unique
