"""Finding and reading columns of dates, and giving them one spelling."""

import re
from contextlib import suppress

import pandas as pd

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells.spelling import MISSING, NUMBER, words

DAY_AND_MONTH = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b"
DOUBTFUL_YEAR = 2040  # From here on, a year written with two digits may well be of the century before.
ISO = r"^\d{4}-\d\d(?:-\d\d(?:[ T]\d\d:|$)|$)"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
WORDED = rf"^(?:\w+,? )?(?:\d\d?\w*[ .-]+{MONTH},?[ -]\d\d|{MONTH} (?:\d\d?\w*,? )?\d{{4}})"
DATE = rf"{ISO}|^\d{{4}}[/.-]\d\d?[/.-]\d\d?\b|{DAY_AND_MONTH}(?:$|[ T,])|{WORDED}"
SERIAL_DAY_0 = "1899-12-30"  # of spreadsheets
SERIALS, RECENT_SERIALS = (18_264, 54_789), (32_874, 49_310)  # 1950 to 2050, and 1990 to 2035
NAMES_A_TIME = r"\b(date|datetime|datum|time|timestamp|day|week|month|period|when|ds)\b| (at|on)$"


def gaps(column: pd.Series) -> pd.Series:
    """Among dates, as among numbers, NA and NULL are empty cells."""
    return column.str.fullmatch(MISSING)


def holds_dates(column: pd.Series) -> bool:
    cells = column.head(10_000)
    cells = cells[~gaps(cells)].head(200)
    return len(cells) > 0 and cells.str.match(DATE).mean() >= 0.9


def holds_serial_dates(column: pd.Series) -> bool:
    """Numbers that a spreadsheet would show as dates, under a name that says so."""
    return bool(re.search(NAMES_A_TIME, words(str(column.name)))) and is_between(column, *SERIALS)


def is_between(column: pd.Series, low: int, high: int) -> bool:
    if not column.str.fullmatch(r"\d{5}(\.\d*)?").all():
        return False
    return bool(column.astype(float).between(low, high).all())


def parse_dates(
    column: pd.Series, date_format: str | None = None, format_option: str = "`time_format`"
) -> pd.Series:
    """Times in UTC without a zone, or numbers if the column counts time. Never guesses at 01/02/2024."""
    codes, distinct = pd.factorize(column.fillna("").astype(str).str.strip())
    cells = pd.Series(distinct, name=column.name)
    remedy = f"Write dates as 2024-02-01, or give {format_option}, such as %d/%m/%Y."
    if date_format is None and cells.str.fullmatch(NUMBER).all() and not cells.str.match(r"0\d{5}").any():
        return pd.to_numeric(cells).iloc[codes].set_axis(column.index)
    if date_format:
        times = _to_times(cells, date_format)
    elif cells.str.match(DAY_AND_MONTH).any():
        times = _to_times(cells.str.replace(DAY_AND_MONTH, _day_order(cells, remedy), regex=True), "mixed")
    else:
        times = _to_times(cells, "ISO8601")
        worded = times.isna() & cells.str.contains(r"[A-Za-z]{3}.*\d{4}|\d-[A-Za-z]{3}-\d|^\d{4}/")
        if worded.any():
            times = times.mask(worded, _to_times(cells[worded], "mixed"))
    if times.isna().any():
        bad = times.isna().argmax()
        row = column.index[codes == bad][0] + 1
        raise HarnessError(f"Column {column.name!r}, row {row}: {cells[bad]!r} is not a date. {remedy}")
    doubtful = cells[(times.dt.year >= DOUBTFUL_YEAR) & ~cells.str.contains(r"\d{4}")]
    if len(doubtful):
        raise HarnessError(
            f"Column {column.name!r} has dates that can be in either century, such as {doubtful.iloc[0]!r}. "
            "Write years with four digits."
        )
    return times.iloc[codes].set_axis(column.index)


def _to_times(cells: pd.Series, date_format: str) -> pd.Series:
    try:
        return pd.to_datetime(cells, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)
    except ValueError as error:
        raise HarnessError(f"Cannot read the dates in column {cells.name!r}: {error}") from None


def _day_order(cells: pd.Series, remedy: str) -> str:
    """The replacement that puts the month first. Only a number above 12 shows which one is the day."""
    parts = cells.str.extract(DAY_AND_MONTH).dropna().astype(int)
    day_first, month_first = (parts[0] > 12).any(), (parts[1] > 12).any()
    spans = parts.max() - parts.min()
    problem = "mixes day-first and month-first dates" if day_first else "can be day-first or month-first"
    ends_like_a_day = parts[2].between(1, 31).all() and (spans[2] > spans[0] or parts[2].max() == 1)
    if day_first and not month_first and ends_like_a_day:
        problem = "can be day-first or year-first"
    elif day_first != month_first or (not day_first and (parts[0] == parts[1]).all()):
        return r"\2/\1/\3" if day_first else r"\1/\2/\3"
    raise HarnessError(f"Column {cells.name!r} {problem}, as in {cells[parts.index[0]]!r}. {remedy}")


def times(column: pd.Series, time_format: str | None) -> pd.Series:
    """`time_format` applies to the columns that it fits."""
    if holds_serial_dates(column):
        return pd.to_datetime(column.astype(float), unit="D", origin=SERIAL_DAY_0).dt.round("s")
    if time_format:
        with suppress(HarnessError):
            return parse_dates(column, time_format)
    return parse_dates(column, format_option="--time-format")


def as_iso(column: pd.Series, time_format: str | None) -> pd.Series:
    filled = ~gaps(column).to_numpy()
    column = column.where(filled, "")
    if not column[filled].str.match(ISO).all():
        column[filled] = times(column[filled], time_format).astype(str).array
    return column
