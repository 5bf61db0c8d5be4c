"""The report's folder. Only the files that its manifest lists are ever replaced or deleted."""

import json
from collections.abc import Iterable
from pathlib import Path

from harness.common.errors import HarnessError
from harness.common.files import write_json

MANIFEST = "harness-report.json"


def claim(folder: Path, names: list[str], inputs: Iterable[Path]) -> None:
    """Make room for these files. An earlier report's all go, so that none outlives the runs it described."""
    earlier = _listed(folder)
    touched = {(folder / name).resolve() for name in (*earlier, *names)}
    for path in inputs:
        if path.resolve() in touched:
            raise HarnessError(f"The report would overwrite its input {path}. Choose another --out.")
    for path in (folder / name for name in names if name not in earlier):
        if path.exists() or path.is_symlink():
            raise HarnessError(f"{path} is not part of a report, and would be lost. Choose another --out.")
    for name in earlier:
        (folder / name).unlink(missing_ok=True)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    write_json(folder / MANIFEST, {"files": names})


def settle(folder: Path) -> None:
    """Give up the names that were claimed and not written."""
    written = sorted(name for name in _listed(folder) if (folder / name).exists())
    write_json(folder / MANIFEST, {"files": written})


def _listed(folder: Path) -> set[str]:
    path = folder / MANIFEST
    try:
        names = set(json.loads(path.read_bytes())["files"]) if path.exists() else set()
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in names):
            raise ValueError("it lists a file outside its folder")
    except (ValueError, KeyError, TypeError) as error:
        raise HarnessError(f"{path} is damaged ({error}). Choose another --out.") from None
    return names
