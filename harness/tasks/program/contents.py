"""A project's files: which there are, whether they have changed, and a copy that spares the large ones."""

import json
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from harness.common.files import write_json
from harness.common.hashing import file_hash, short_hash
from harness.tasks.listing import data_dir

CLUTTER = {".git", ".hg", ".svn", ".dvc", ".idea", ".vscode", ".DS_Store", "__pycache__"}
CLUTTER |= {".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
LARGEST_HASHED = 2**30  # a larger file is known by its size and date
SETTLED_NS = 2 * 10**9  # a file that is younger could change again and keep its dates
MOST_COPIED = 2**27

Entry = tuple[str, os.DirEntry[str]]


def files_of(root: Path, without: Collection[Path] = ()) -> Iterator[Entry]:
    """Files, links and Python environments, by their path from the root. No link is followed."""
    return ((name, entry) for name, entry in _entries(root, without) if not _is_entered(entry))


def is_own(root: Path, name: str) -> bool:
    """Whether it is among those files, and not in a folder of a tool or of installed packages."""
    folders = Path(name).parents[:-1]
    return CLUTTER.isdisjoint(Path(name).parts) and not any(_is_environment(root / up) for up in folders)


def linked(root: Path) -> list[Path]:
    """What the links at the project's top lead to outside it. The sandbox shows that too."""
    targets = [path.resolve() for path in root.iterdir() if path.is_symlink() and path.exists()]
    return sorted(path for path in targets if not path.is_relative_to(root))


def digest(root: Path) -> str:
    """Of the contents, so that a fresh checkout is the same project. Only changed files are read again."""
    memory = data_dir() / "digests" / f"{short_hash(str(root))}.json"
    known = json.loads(memory.read_bytes()) if memory.exists() else {}
    settled, marks = {}, {}
    for name, entry in files_of(root):
        if entry.is_symlink():
            marks[name] = str(Path(entry).readlink())
        elif entry.is_file():
            status = entry.stat()
            version = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            marks[name] = known.get(version) or _mark(Path(entry))
            if time.time_ns() - status.st_ctime_ns > SETTLED_NS:
                settled[version] = marks[name]
    if settled != known:
        memory.parent.mkdir(parents=True, exist_ok=True)
        write_json(memory, settled)
    return short_hash([marks, list(map(_dates, linked(root)))])


def copy(root: Path, target: Path, without: Collection[Path] = (), always: Collection[str] = ()) -> None:
    """Beyond the smallest 128 MB, and for an environment, the copy holds links to the originals."""
    entries = dict(_entries(root, without))
    total = 0
    for name in sorted(entries, key=lambda name: entries[name].stat(follow_symlinks=False).st_size):
        entry, path = entries[name], target / name
        path.parent.mkdir(parents=True, exist_ok=True)
        total += entry.stat(follow_symlinks=False).st_size
        if _is_entered(entry):
            path.mkdir(exist_ok=True)
        elif entry.is_symlink():
            real = Path(os.path.realpath(entry))
            path.symlink_to(os.path.relpath(real, Path(entry).parent) if real.is_relative_to(root) else real)
        elif entry.is_file() and os.access(entry, os.R_OK) and (total <= MOST_COPIED or name in always):
            shutil.copy2(entry, path)
            path.chmod(entry.stat().st_mode | 0o600)
        else:
            path.symlink_to(entry.path)


def _entries(root: Path, without: Collection[Path]) -> Iterator[Entry]:
    left_out = set(map(str, without))
    pending = [(str(root), "")]
    for folder, prefix in pending:
        with suppress(PermissionError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name in CLUTTER or entry.path in left_out:
                    continue
                if _is_entered(entry):
                    pending.append((entry.path, f"{prefix}{entry.name}/"))
                if entry.is_symlink() or entry.is_dir() or entry.is_file():
                    yield prefix + entry.name, entry


def _is_entered(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and not _is_environment(entry.path)


def _is_environment(folder: str | Path) -> bool:
    return os.access(f"{folder}/pyvenv.cfg", os.F_OK) or os.access(f"{folder}/conda-meta", os.F_OK)


def _mark(file: Path) -> str:
    if file.stat().st_size > LARGEST_HASHED or not os.access(file, os.R_OK):
        return _dates(file)
    return file_hash(file)


def _dates(path: Path) -> str:
    """For data that may be too large to read even once."""
    if _is_environment(path):
        return ""
    if not path.is_dir():
        return f"{path.stat().st_size}:{path.stat().st_mtime_ns}"
    statuses = {name: entry.stat(follow_symlinks=False) for name, entry in files_of(path)}
    return short_hash({name: (status.st_size, status.st_mtime_ns) for name, status in statuses.items()})
