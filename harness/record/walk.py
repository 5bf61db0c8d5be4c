"""The folders below a results folder."""

import os
from collections.abc import Iterator
from pathlib import Path

STANDING, RESULT = "run.json", "result.json"
RUN_FILES = frozenset({STANDING, RESULT})


def walk_results(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with its files. Follows links, and skips MLflow's copies and the inside of runs."""
    seen = set()
    for name, inner, files in os.walk(root, followlinks=True):
        if (real := Path(name).resolve()) in seen:
            inner.clear()
            continue
        seen.add(real)
        if RUN_FILES.intersection(files):
            inner.clear()
        inner[:] = sorted(each for each in inner if each != "mlartifacts" and not each.startswith("."))
        yield Path(name), sorted(files)
