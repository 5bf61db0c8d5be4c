"""A file tree that stays short and quick, however many files there are."""

import heapq
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from harness.common.files import until_changed

MANY = 30
MAX_LINES = 60
COUNTED_BYTES = 2**30  # the lines of a larger file are estimated
TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".md", ".json", ".jsonl", ".py", ".yaml", ".yml", ".xyz"}


@dataclass(frozen=True)
class Listing:
    files: list[Path]  # the first by name; of many, those of the rarest kinds
    folders: list[Path]
    file_count: int
    folder_count: int
    suffixes: Counter[str]
    examples: list[Path]  # of the commonest suffixes


@until_changed
def listing(folder: Path) -> Listing:
    """It makes no Path and no system call for each entry."""
    files, folders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                files.append(entry.name)
            elif entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
    by_suffix = defaultdict(list)
    for name in files:
        by_suffix[suffix_of(name)].append(name)
    suffixes = Counter({suffix: len(by_suffix[suffix]) for suffix in sorted(by_suffix)})
    kinds = [files] if len(files) <= MANY else sorted(map(by_suffix.__getitem__, suffixes), key=len)
    firsts = chain.from_iterable(heapq.nsmallest(MANY, names) for names in kinds)
    return Listing(
        files=[folder / name for name in islice(firsts, MANY)],
        folders=[folder / name for name in heapq.nsmallest(MANY, folders)],
        file_count=len(files),
        folder_count=len(folders),
        suffixes=suffixes,
        examples=[folder / min(by_suffix[suffix]) for suffix, _ in suffixes.most_common(4)],
    )


def tree(public: Path) -> str:
    lines = list(islice(_lines(public, 0, narrow=False), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        lines = list(islice(_lines(public, 0, narrow=True), 2 * MAX_LINES))
    return "\n".join(lines)


def _lines(folder: Path, depth: int, narrow: bool) -> Iterator[str]:
    found, indent = listing(folder), "    " * depth

    def shown(count: int, if_narrow: int) -> int:
        if depth and narrow:
            return if_narrow
        if count > MANY:
            return 4
        return 8 if depth else MANY

    files = found.files[: shown(found.file_count, 3)]
    for path in files:
        yield f"{indent}{path.name} ({_size(path)})"
    rest = found.suffixes - Counter(suffix_of(path.name) for path in files)
    if rest:
        yield f"{indent}... and {rest.total()} other files ({census(rest)})"
    folders = found.folders[: shown(found.folder_count, 1)]
    for path in folders:
        yield f"{indent}{path.name}/"
        yield from _lines(path, depth + 1, narrow)
    if found.folder_count > len(folders):
        yield f"{indent}... and {found.folder_count - len(folders)} other folders"


def notable_files(public: Path) -> list[Path]:
    """Those at the top, the text files of small folders there, and one of each kind further down."""
    files = list(listing(public).files)
    for folder in listing(public).folders:
        found = listing(folder)
        if found.file_count <= MANY:
            files += [path for path in found.files if path.suffix in {"", ".rst", ".names", *TEXT_SUFFIXES}]
    kinds = set()
    for folder in listing(public).folders[:8]:
        for path in _first_branch(folder):
            if (folder, path.suffix) not in kinds:
                kinds.add((folder, path.suffix))
                files.append(path)
    return list(dict.fromkeys(files))


def _first_branch(folder: Path) -> Iterator[Path]:
    found = listing(folder)
    yield from found.examples
    for first in found.folders[:1]:
        yield from _first_branch(first)


def suffix_of(name: str) -> str:
    stem, dot, ending = name.rpartition(".")
    return dot + ending if stem else ""


def census(suffixes: Counter[str]) -> str:
    if len(suffixes) == 1:
        return next(iter(suffixes)) or "no suffix"
    commonest = sorted(suffixes.items(), key=lambda kind: (-kind[1], kind[0]))[:4]
    return ", ".join(f"{count} {suffix or 'without a suffix'}" for suffix, count in commonest)


@until_changed
def count_lines(path: Path) -> int:
    size = path.stat().st_size
    lines, last = 0, b"\n"
    with path.open("rb") as file:
        if size > COUNTED_BYTES:
            start = file.read(COUNTED_BYTES // 16)
            return max(1, start.count(b"\n") * size // len(start))
        while block := file.read(2**20):
            lines += block.count(b"\n")
            last = block[-1:]
    return lines + (last != b"\n")


def _size(path: Path) -> str:
    size = path.stat().st_size
    if path.suffix in TEXT_SUFFIXES and size <= COUNTED_BYTES:
        return f"{count_lines(path)} lines"
    return f"{size / 1000:,.1f} kB"
