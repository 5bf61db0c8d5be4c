"""The output folder. It belongs to one request, and nothing in it is ever overwritten."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.app.front import Delivery
from harness.common.errors import HarnessError
from harness.common.nesting import differing

RECORD = "harness-solve.json"
DELIVERED = ("best_solution.py", "predictions.csv", "tree.html", "report.md")
WRITTEN = (RECORD, *DELIVERED, "input", "record", "earlier")
CLUTTER = (".", "__MACOSX", "__pycache__", "~$")


def users_files(path: Path) -> list[str]:
    """All but hidden files, Python environments and what `solve` itself wrote."""
    if not path.exists():
        raise HarnessError(f"{path} does not exist.")
    if not path.is_dir():
        return [path.name]
    found = []
    for place, folders, files in os.walk(path):
        folder = Path(place)
        if folder != path and (RECORD in files or "pyvenv.cfg" in files):
            folders.clear()
            continue
        ours = WRITTEN if RECORD in files else ()
        folders[:] = [name for name in folders if not name.startswith(CLUTTER) and name not in ours]
        for name in files:
            if not name.startswith(CLUTTER) and name not in ours and (folder / name).is_file():
                found.append((folder / name).relative_to(path).as_posix())
    return sorted(found)


class OutFolder(Delivery):
    command, delivered, also_written = "solve", DELIVERED, ("input",)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.calls = path / "record" / "setup_calls.jsonl"
        self.prepared = path / "record" / "prepared"

    @contextmanager
    def own(self, request: dict[str, Any]) -> Iterator[None]:
        with self.locked():
            if changes := _changes(self.read().get("request", request), request):
                raise HarnessError(
                    f"{self.path} holds the work on another request (changed: {', '.join(changes[:8])}). "
                    "Choose another --out, or delete that folder to start again."
                )
            yield


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """The names of the options and files that differ."""
    return differing(old["options"], new["options"]) + differing(old["files"], new["files"])
