"""Tables and figures as floats that suit a page of one column or of two."""

import re
from collections.abc import Iterable

from harness.report.numbers import Bold
from harness.report.tables import Table

ESCAPES = str.maketrans(
    {
        **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
        **{symbol: "{" + symbol + "}" for symbol in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "†": r"$^\dagger$",
        "Δ": r"$\Delta$",
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
    }
)
MOST_ROWS = 45  # A longer table goes on in further floats.
COLUMN_LETTERS = 75  # A wider table spans both columns.
COLUMN_INCHES = 3.6


def table_tex(table: Table) -> str:
    rows = [_row(row) for row in table.rows]
    if table.footers:
        rows[-table.footers] = "\\midrule\n" + rows[-table.footers]
    caption = rf"\caption{{{_text(table.layout.title)}. {_text(table.caption)}}}\label{{tab:{table.name}}}"
    floats = [_table_float(table, caption, rows[:MOST_ROWS])]
    continued = rf"\addtocounter{{table}}{{-1}}\caption{{{_text(table.layout.title)}, continued.}}"
    for start in range(MOST_ROWS, len(rows), MOST_ROWS):
        floats.append(_table_float(table, continued, rows[start : start + MOST_ROWS]))
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\\clearpage\n".join(floats)


def _table_float(table: Table, caption: str, rows: list[str]) -> str:
    letters = sum(max(map(len, [heading, *cells])) + 2 for heading, cells in table.columns.items())
    kind = "table*" if letters > COLUMN_LETTERS else "table"
    alignment = "".join("r" if table.is_number(heading) else "l" for heading in table.columns)
    lines = [
        rf"\begin{{{kind}}}",
        r"\centering",
        caption,
        r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(map(_heading, table.columns)) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def figure_tex(name: str, caption: str, inches: float) -> str:
    kind = "figure*" if inches > COLUMN_INCHES else "figure"
    size = r"width=\linewidth,height=0.75\textheight,keepaspectratio"
    lines = [
        r"% Needs \usepackage{graphicx}",
        rf"\begin{{{kind}}}",
        r"\centering",
        rf"\includegraphics[{size}]{{figures/{name}.pdf}}",
        rf"\caption{{{_text(caption)}}}\label{{fig:{name}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _heading(text: str) -> str:
    """An arm's settings go under its name."""
    lines = re.split(r" (?=\[)", text)
    if len(lines) == 1:
        return _text(text)
    return r"\shortstack[r]{" + r"\\".join(map(_text, lines)) + "}"


def _row(cells: Iterable[str]) -> str:
    texts = []
    for cell in cells:
        texts.append(rf"\textbf{{{_text(cell)}}}" if isinstance(cell, Bold) else _text(cell))
    return " & ".join(texts) + r" \\"


def _text(text: str) -> str:
    return re.sub(r"(^|(?<=[ }]))-(?=\d)", "$-$", text.translate(ESCAPES)).replace("--", "-{}-")
