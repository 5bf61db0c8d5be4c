"""The spelling of numbers, booleans and dates in a table of text cells."""

import re
from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from harness.common.errors import HarnessError

NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
MISSING = r"(?i:|n/?a|nan|null|none|<na>|-|\?|#n/a|#div/0!|#value!|#num!|#ref!|#name\?|#null!)"
NO_VALUE = ["", "NA", "N/A", "#N/A", "n/a", "NaN", "nan", "NULL", "null", "?"]  # even among words
BOOLEANS = {"true": "True", "false": "False"}
GAPS = " \u00a0\u202f'’"
CURRENCY = "$€£¥₹"
CODES = r"\d{3}(?:[ ,.]\d{3})*|"  # such as 733 236 746


def _numbers_with(mark: str, grouping: str) -> str:
    """Also as accountants write them: $5, 5 €, and (5) or 5- for -5."""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}{GAPS}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)"
    unit = rf"(?:[{GAPS}]?[{CURRENCY}][{GAPS}]?)?"
    amount = rf"{unit}{digits}{unit}"
    return rf"[+−-]?{amount}|{unit}[+−-]?{digits}(?:[eE][+-]?\d+)?|\({amount}\)|{amount}-|{MISSING}"


STYLES = {".": _numbers_with(".", ","), ",": _numbers_with(",", ".")}


def canonical_cells(table: pd.DataFrame, separator: str, verbatim: Collection[str] = ()) -> pd.DataFrame:
    """Numbers get a decimal point and no grouping, booleans become True and False. Other text is kept."""
    columns = dict(table.items())
    verbatim = {name for name in columns if name in verbatim or columns[name].str.isdecimal().all()}
    plain = {name for name in columns if name in verbatim or _all_match(columns[name], f"{NUMBER}|")}
    if separator != ";" and len(plain) == len(columns):
        return table
    marks = {name: _decimal_marks(columns[name]) for name in columns if name not in verbatim}
    proven = set()
    for name, found in marks.items():
        if len(found) == 1 and _holds(columns[name], f"[{found[0]}]"):
            proven.add(found[0])
    for name, found in marks.items():
        column = columns[name]
        if found == [","] and separator == "," and "." in proven and _all_match(column, r"\d+(,\d+)?|"):
            continue  # Beside decimal points, 3,4 is a list.
        if found:
            mark = found[0] if len(found) == 1 else _settle_mark(column, proven, separator)
            if name not in plain or mark == ",":
                columns[name] = _plain_numbers(column, mark)
        elif _all_match(column, "(?i:true|false|)"):
            columns[name] = column.str.capitalize()
    return pd.DataFrame(columns)


def is_plain(column: pd.Series) -> bool:
    """Whether it holds only numbers or booleans, as `canonical_cells` spells them."""
    return _all_match(column, f"{NUMBER}|True|False|{MISSING}")


def _all_match(column: pd.Series, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, column.iloc[0]) and column.str.fullmatch(f"(?:{pattern})").all())


def _holds(column: pd.Series, pattern: str) -> bool:
    return bool(column.str.contains(pattern).any())


def _decimal_marks(column: pd.Series) -> list[str]:
    """The marks under which every cell is a number or missing. There are none if it only looks so."""
    marks = [mark for mark, style in STYLES.items() if _all_match(column, style)]
    if not marks or not _holds(column, r"\d") or _lists_codes(column):
        return []
    if _holds(column, f"[{CURRENCY}]") and sum(_holds(column, f"[{sign}]") for sign in CURRENCY) > 1:
        return []
    return marks


def _lists_codes(column: pd.Series) -> bool:
    """Among grouped amounts, some start with fewer than three digits or are round. No list of codes does."""
    if not _all_match(column, f"{CODES}|{MISSING}") or _holds(column, "000$"):
        return False
    return _holds(column, r"\d \d|,\d+,|\.\d+\.")


def _settle_mark(column: pd.Series, proven: set[str], separator: str) -> str:
    """For a column such as 1,234 and 56, which reads both ways: the mark that the rest of the file uses."""
    marked = column[column.str.contains("[.,]")]
    if marked.empty or (separator != ";" and "," not in proven and "." in marked.iloc[0]):
        return "."
    if len(proven) == 1:
        return next(iter(proven))
    raise HarnessError(
        f"{marked.iloc[0]!r} in column {column.name!r}, row {marked.index[0] + 1}, can be a decimal or a "
        "number of thousands. Save the file with commas between cells, decimal points and no grouping."
    )


def _plain_numbers(column: pd.Series, mark: str) -> pd.Series:
    """None stays, as it may be a level beside 1 and 2."""
    grouping = "," if mark == "." else "."
    is_none = column.str.lower() == "none"
    column = column.mask(column.str.fullmatch(MISSING) & ~is_none, "")
    column = column.str.replace(f"[{grouping}{GAPS}{CURRENCY})]", "", regex=True).str.replace(mark, ".")
    return column.str.replace("^[(−]", "-", regex=True).str.replace("^(.+)-$", r"-\1", regex=True)


def words(text: str) -> str:
    """SalePrice, sale_price and "Sale price" all give "sale price"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def label_key(label: str) -> str:
    """The same text for every spelling of a label: True, true, 1 and 1.0 all give "1"."""
    word = label.strip().casefold()
    if word in BOOLEANS:
        return "1" if word == "true" else "0"
    if re.fullmatch(NUMBER, word):
        with suppress(ValueError):
            return str(int(word))
        return str(int(float(word))) if float(word).is_integer() else repr(float(word))
    return word


def sorted_labels(labels: "pd.Series | pd.Index") -> list[str]:
    """The distinct labels: numbers by value, then words. Of two classes, the last is the positive one."""

    def order(label: str) -> tuple[int, float, str, str]:
        key = label_key(label)
        return (0, float(key), "", label) if re.fullmatch(NUMBER, key) else (1, 0, key, label)

    return sorted(map(str, labels.unique()), key=order)
