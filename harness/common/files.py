"""Where shipped files are, and writes that survive a kill."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.common.errors import HarnessError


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
def work_folder(path: Path) -> Iterator[Path]:
    """An empty folder, whatever a killed process left there. It is removed afterwards."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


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
