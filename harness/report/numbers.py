"""How numbers are shown to people. CSV files keep them whole."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

Row = Mapping[str, Any]
Cell = Callable[[Row], str]

UNKNOWN = "n/a"


class Bold(str):
    """A cell that stands out."""


def show(value: Any, pattern: str = "") -> str:
    return UNKNOWN if pd.isna(value) else format(value, pattern)


def show_p(value: float) -> str:
    if pd.isna(value):
        return UNKNOWN
    if value < 0.001:
        return "<0.001"
    return f"{value:.4f}" if 0.0495 <= value < 0.0505 else f"{value:.3f}"


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def value(column: str, pattern: str = "") -> Cell:
    return lambda row: show(row[column], pattern)


def percent(column: str) -> Cell:
    return value(column, ".1f")


def p_value(column: str) -> Cell:
    return lambda row: show_p(row[column])


def joined(separator: str, *columns: str) -> Cell:
    return lambda row: separator.join(show(row[column]) for column in columns)


def plus_minus(centre: str, error: str, pattern: str | None = None, sign: str = "") -> Cell:
    def cell(row: Row) -> str:
        if pd.isna(row[centre]):
            return UNKNOWN
        digits = pattern or _digits(row[error])
        return f"{show(row[centre], sign + digits)} ± {show(row[error], digits)}"

    return cell


def _digits(error: float) -> str:
    """Enough for three digits of the error, but not more than a grade has."""
    if not error > 0:
        return ".5g"
    if error <= 1e-5:
        return ".7g"
    return f".{min(max(2 - math.floor(math.log10(error)), 0), 5)}f"


def interval(centre: str, low: str = "", high: str = "") -> Cell:
    def cell(row: Row) -> str:
        ends = row[low or f"{centre}_low"], row[high or f"{centre}_high"]
        return show(row[centre], ".2f") + ("" if pd.isna(ends[0]) else " [{:.2f}, {:.2f}]".format(*ends))

    return cell


def share(measure: str) -> Cell:
    """A percentage, ± its SEM if that is known."""
    alone, with_error = percent(f"{measure}_pct"), plus_minus(f"{measure}_pct", f"{measure}_sem", ".1f")
    return lambda row: alone(row) if pd.isna(row[f"{measure}_sem"]) else with_error(row)


def direction(row: Row) -> str:
    return "lower" if row["lower_is_better"] else "higher"


def effect_name(row: Row) -> str:
    name = "{factor}: {level} vs {reference}".format_map(row)
    if row["kind"] == "interaction":
        name += " × {by}: {by_level} vs {by_reference}".format_map(row)
    return name


def rate(measure: str) -> Cell:
    """A percentage ± its SEM, then the count behind it, with its total if that is not all the runs."""
    centre = plus_minus(f"{measure}_pct", f"{measure}_sem", ".1f")
    known = {"valid": "runs", "above_median": "median_runs"}.get(measure, "medal_runs")

    def cell(row: Row) -> str:
        total = "" if row[known] == row["runs"] else f"/{row[known]}"
        return UNKNOWN if pd.isna(row[measure]) else f"{centre(row)} ({row[measure]}{total})"

    return cell
