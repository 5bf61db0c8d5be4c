"""AIDE's data preview: a file tree, then a few lines on each table, small file and kind of file."""

import re
from pathlib import Path

from harness.prompts import fenced
from harness.tasks.preview.columns import Account
from harness.tasks.preview.file_tree import notable_files, tree
from harness.tasks.preview.glimpses import describe, read_start

MAX_CHARACTERS = 6000
MAX_FULL_CHARACTERS = 24_000  # of the full preview's tables, and as many of its descriptions
MAX_FILES = 30
PROSE_SUFFIXES = {".md", ".rst", ".txt", ".names"}
DESCRIBES = re.compile(r"read_?me|descri|dictionary|code_?book|glossary|legend", re.I)


def preview(public: Path) -> str:
    accounts = _accounts(public, notable_files(public))
    detailed = [account.detailed for account in accounts]
    brief = [account.brief for account in accounts]
    return _first_that_fits(public, [detailed, brief], MAX_CHARACTERS)


def full_preview(public: Path, description: str) -> str:
    """With every column, and the files that describe the data, unless the task's description has them."""
    files = notable_files(public)
    descriptions = [path for path in files if _is_description(path, public)]
    accounts = _accounts(public, [path for path in files if path not in descriptions])
    detailed = [account.detailed for account in accounts]
    columns = [account.columns for account in accounts]
    parts = [_first_that_fits(public, [detailed, columns], MAX_FULL_CHARACTERS)]
    room = MAX_FULL_CHARACTERS
    for path in sorted(descriptions, key=lambda path: not DESCRIBES.search(path.name))[:MAX_FILES]:
        text = read_start(path, MAX_FULL_CHARACTERS + 1).strip()
        if room > 0 and text not in description:
            parts.append(f"-> {path.relative_to(public)} says:\n{fenced(_within(text, room))}")
            room -= len(text)
    return "\n\n".join(parts)


def _accounts(public: Path, files: list[Path]) -> list[Account]:
    accounts = []
    for path in [path for path in files if path.name != "description.md"][:MAX_FILES]:
        account = describe(path, str(path.relative_to(public)))
        if account:
            accounts.append(account)
    return accounts


def _first_that_fits(public: Path, choices: list[list[str]], room: int) -> str:
    drawn = fenced(tree(public))
    for accounts in choices:
        text = "\n\n".join([drawn, *accounts])
        if all(accounts) and len(text) <= room:
            break
    return _within(text, room)


def _within(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    return re.sub(r"(?<=\s)\S{0,100}\Z", "", text[:room]).rstrip() + "\n... (cut short)"


def _is_description(path: Path, public: Path) -> bool:
    """By its name. Other prose counts only beside the tables and if short, as it may be data."""
    if DESCRIBES.search(path.stem):
        return path.suffix in {"", ".csv", ".tsv", *PROSE_SUFFIXES} and path.stat().st_size < 1_000_000
    beside = path.parent == public and path.suffix in PROSE_SUFFIXES
    return beside and path.stat().st_size < MAX_FULL_CHARACTERS
