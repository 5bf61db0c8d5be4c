"""Where shipped files are, and writes that survive a kill."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from harness.common.errors import HarnessError

T = TypeVar("T")


def shipped(name: str) -> Path:
    """A top-level folder such as `conf`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is completely on disk."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield where to make the folder that takes the place of `path`. What is put beside it is removed."""
    work = path.with_name(f".{path.name}.work")
    shutil.rmtree(work, ignore_errors=True)  # what a killed process left
    work.mkdir(parents=True)
    try:
        yield work / "new"
        if os.path.lexists(path):
            path.rename(work / "old")
        (work / "new").rename(path)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def until_changed(function: Callable[..., T]) -> Callable[..., T]:
    """Remember what a function says of the path that is its first argument, until that file changes."""

    @lru_cache(maxsize=4096)
    def of_version(version: object, *arguments: Any) -> T:
        return function(*arguments)

    def of_path(path: Path, *others: Any) -> T:
        status = path.stat()
        return of_version((status.st_ino, status.st_size, status.st_mtime_ns), path, *others)

    return of_path


def unzip(archive: Path, target: Path) -> None:
    target.mkdir(parents=True)
    try:
        with zipfile.ZipFile(archive) as opened:
            size = sum(member.file_size for member in opened.infolist())
            if size > shutil.disk_usage(target).free:
                raise HarnessError(f"{archive.name} unpacks to {size / 1e9:,.1f} GB, more than is free.")
            opened.extractall(target)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise HarnessError(f"{archive} is not a complete, readable zip file: {error}") from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def append_line(path: Path, record: dict[str, Any]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record, allow_nan=False) + "\n")
        file.flush()
        os.fsync(file.fileno())


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The complete records of a JSON Lines file. A last line that a kill cut short is not one."""
    if path.exists():
        with path.open("rb", buffering=2**18) as file:
            yield from (json.loads(line) for line in file if line.endswith(b"\n"))


def drop_torn_line(path: Path) -> None:
    """Make a JSON Lines file safe to append to again."""
    if path.exists():
        with path.open("rb") as file:
            complete = sum(len(line) for line in file if line.endswith(b"\n"))
        os.truncate(path, complete)
