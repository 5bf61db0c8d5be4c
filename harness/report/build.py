"""Write a report: tables, figures and pages."""

import base64
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pandas as pd

from harness.analysis.study import OVER, Question, Study, study
from harness.common.files import write_text
from harness.report.canvas import Canvas, make_canvas
from harness.report.figures import CHARTS, SUFFIXES, write_figures
from harness.report.findings import Finding, findings
from harness.report.inputs import Paths, as_list, load, parse
from harness.report.layouts import SECTIONS
from harness.report.manifest import claim, settle
from harness.report.notes import medal_note, unfinished_note, warnings
from harness.report.numbers import Bold, plural
from harness.report.pages import render
from harness.report.readers.foreign import journal_page
from harness.report.readers.stopping_rules import read_decisions
from harness.report.records import to_frames
from harness.report.tables import Table, make_tables, unfinished_table
from harness.report.writers import FORMATS, frame_csv

PAGE = "report.html"
NODE_COLUMNS = ["step", "operator", "outcome", "validation_score", "test_score", "submitted_score"]
NODE_COLUMNS += ["elapsed", "spent_usd"]


@dataclass(frozen=True)
class Report:
    page: Path
    scope: str
    warnings: list[str]
    findings: list[Finding]
    tables: dict[str, Table]
    medals: str = ""  # where they come from
    figures: dict[str, str] = field(default_factory=dict)  # their captions, by name


def report(
    paths: Paths,
    out: str | Path | None = None,
    medals: str = "leaderboard",
    baseline: str = "baseline",
    figures: bool = True,
    *,
    compare: str | None = None,
    pool: Sequence[str] | str = (),
    arms: Mapping[str, str] | Sequence[str] = (),
    width: str | float | None = None,
    colour: str | None = None,
    marker: str | None = None,
) -> Report:
    """docs/report.md explains the inputs and the options."""
    pool = [pool] if isinstance(pool, str) else pool
    records = load(paths, medals, pool)
    runs, nodes = to_frames(records)
    places = [parse(path).place for path in as_list(paths)]
    inputs = [place for place in places if isinstance(place, Path)]
    folder = Path(out).expanduser() if out else _default_folder(as_list(paths), inputs)
    links, files = _trees(runs, folder)

    if not runs.status.isin(OVER).any():
        notes = ["No run has finished yet.", *unfinished_note(runs)]
        made = Report(folder / PAGE, plural(len(runs), "run"), notes, [], unfinished_table(runs, links))
        _write(made, files, inputs)
        return made

    names = arms if isinstance(arms, Mapping) else dict(zip(arms, arms, strict=True))
    found = study(runs, nodes, Question(baseline, compare, names), read_decisions(records))
    canvas = make_canvas(found.design, width, colour, marker)
    notes = warnings(found) + [f"Runs are pooled over {pattern}, as asked." for pattern in pool]
    tables = make_tables(found, links)
    made = Report(folder / PAGE, _scope(found), notes, findings(found), tables, medal_note(found.runs))
    if len(found.graded):
        names_of_runs = found.graded[["task", "arm", "seed", "offline"]]
        nodes = found.nodes.set_index("run")[NODE_COLUMNS]
        files["nodes.csv"] = frame_csv(names_of_runs.join(nodes, how="inner"))
    _write(made, files, inputs, (found, canvas) if figures else None)
    return made


def _default_folder(paths: Sequence[str | Path], inputs: list[Path]) -> Path:
    is_one_folder = len(paths) == len(inputs) == 1 and inputs[0].is_dir()
    return inputs[0] / "report" if is_one_folder else Path("report")


def _trees(runs: pd.DataFrame, folder: Path) -> tuple[dict[int, str], dict[str, str | Path]]:
    """The link to each run's page, and the pages that have no run folder to live in."""
    links, pages = {}, dict[str, str | Path]()
    home = folder.resolve()
    for run in runs[runs.tree.notna()].itertuples():
        name = f"trees/{len(pages)}.html"
        if run.status == "journal":
            pages[name] = journal_page(run.tree, run.task, run.agent, run.variant, run.seed)
        elif run.is_copy:
            pages[name] = run.tree
        page = home / name if name in pages else run.tree.resolve()
        links[run.Index] = quote(os.path.relpath(page, home))
    return links, pages


def _scope(found: Study) -> str:
    runs = found.everyone
    counts = [plural(runs[noun].nunique(), noun) for noun in ("arm", "task", "seed")]
    return ", ".join([plural(len(runs), "run"), *counts])


def _write(
    made: Report,
    files: dict[str, str | Path],
    inputs: list[Path],
    drawing: tuple[Study, Canvas] | None = None,
) -> None:
    """`files` has the text of each further file, or the path of its original."""
    folder = made.page.parent
    for table in made.tables.values():
        for suffix, convert in FORMATS.items():
            files[f"{table.name}.{suffix}"] = convert(table)
    pictures = []
    if drawing:
        pictures = [f"figures/{name}.{suffix}" for name, suffix in product(CHARTS, SUFFIXES)]
    claim(folder, [PAGE, *files, *pictures], inputs)
    for name, content in files.items():
        write_text(folder / name, content.read_text("utf-8") if isinstance(content, Path) else content)
    if drawing:
        made.figures.update(write_figures(*drawing, folder / "figures"))
    write_text(made.page, _page(made))
    settle(folder)


def _page(made: Report) -> str:
    folder = made.page.parent.resolve()
    sections: dict[str, dict[str, list[Any]]] = {title: {"figures": [], "tables": []} for title in SECTIONS}
    for table in made.tables.values():
        sections[table.layout.section]["tables"].append(table)
    for name, caption in made.figures.items():
        png = base64.b64encode((folder / "figures" / f"{name}.png").read_bytes()).decode()
        sections[CHARTS[name].section]["figures"].append({"name": name, "caption": caption, "png": png})

    def with_way_back(link: str) -> str:
        back = os.path.relpath(folder / PAGE, os.path.normpath((folder / unquote(link)).parent))
        return f"{link}?report={quote(quote(back))}"

    filled = {title: section for title, section in sections.items() if section["tables"]}
    return render(PAGE, report=made, sections=filled, with_way_back=with_way_back, Bold=Bold)
