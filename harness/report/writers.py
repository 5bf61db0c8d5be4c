"""A table as CSV, Markdown and LaTeX. In each, names stay text."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from harness.report.latex import table_tex
from harness.report.numbers import Bold
from harness.report.tables import Table

FORMULA = re.compile(r"\s*[=+\-@]")
MARKUP = re.compile(r"[\\`*<>|&~$]|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])")


def frame_csv(frame: pd.DataFrame) -> str:
    texts = frame.select_dtypes(["object", "str"]).map(_not_a_formula)
    return frame.assign(**texts).rename(columns=_not_a_formula).to_csv(index=False, lineterminator="\n")


def _not_a_formula(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell


def table_csv(table: Table) -> str:
    return frame_csv(table.data)


def table_markdown(table: Table) -> str:
    rule = ["---:" if table.is_number(heading) else "---" for heading in table.columns]
    lines = "\n".join(map(_markdown_row, [table.columns, rule, *table.rows]))
    return f"**{_markdown(table.layout.title)}.** {_markdown(table.caption)}\n\n{lines}\n"


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_markdown, cells))} |"


def _markdown(text: str) -> str:
    escaped = MARKUP.sub(r"\\\g<0>", text)
    return f"**{escaped}**" if isinstance(text, Bold) else escaped


FORMATS = {"csv": table_csv, "md": table_markdown, "tex": table_tex}
