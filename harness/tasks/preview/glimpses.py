"""A few lines on one file, from as little of it as will do."""

import json
import tarfile
import wave
import zipfile
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.common.files import until_changed
from harness.prompts import fenced
from harness.tasks.preview.columns import Account, describe_table
from harness.tasks.preview.file_tree import TEXT_SUFFIXES, census, count_lines, suffix_of

MAX_JSON_BYTES = 50_000_000
MAX_TEXT_BYTES = 6000
MAX_MEMBERS = 4


def read_start(path: Path, characters: int) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(characters)


@until_changed
def describe(path: Path, name: str) -> Account | None:
    try:
        if path.suffix in (".csv", ".tsv"):
            return describe_table(path, name)
        words = READERS.get(path.suffix.lower(), _text)(path)
    except Exception as error:  # each library has its own, and no file is worth a run
        words = f"could not be read: {str(error).replace(str(path), name).strip()[:200]}"
    if not words:
        return None
    text = f"-> {name} {words}"
    return Account(text, text, text)


def _text(path: Path) -> str:
    if path.suffix in TEXT_SUFFIXES and path.stat().st_size < MAX_TEXT_BYTES and count_lines(path) < 30:
        return f"holds:\n{fenced(read_start(path, MAX_TEXT_BYTES))}"
    return ""


def _json(path: Path) -> str:
    if path.stat().st_size > MAX_JSON_BYTES:
        return f"starts with:\n{fenced(read_start(path, 400))}"
    return _structure(json.loads(path.read_text(encoding="utf-8-sig")))


def _json_lines(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        return _structure([json.loads(line) for line in islice(file, 100) if line.strip()])


def _structure(value: Any) -> str:
    return f"has this structure: {json.dumps(_schema(value))[:1000]}"


def _schema(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _schema(item) for key, item in list(value.items())[:30]}
    if not isinstance(value, list):
        return type(value).__name__
    if value and all(isinstance(item, dict) for item in value[:100]):
        merged = {}
        for record in value[:100]:
            merged.update(record)
        return [_schema(merged)]
    return [_schema(item) for item in value[:1]]


def _image(path: Path) -> str:
    from PIL import Image

    with Image.open(path) as image:
        return f"is an image of {image.width} x {image.height} pixels, mode {image.mode}."


def _sound(path: Path) -> str:
    try:
        with wave.open(str(path)) as sound:
            rate, seconds = sound.getframerate(), sound.getnframes() / sound.getframerate()
            return f"is {seconds:.3g} s of sound at {rate} Hz, in {sound.getnchannels()} channel(s)."
    except wave.Error:
        return ""  # it knows only whole-number samples


def _array(path: Path) -> str:
    array = np.load(path, mmap_mode="r")
    return f"is an array of {array.dtype} with shape {array.shape}."


def _parquet(path: Path) -> str:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        return f"has {file.metadata.num_rows} rows. {_columns(file.schema_arrow.names)}"


def _zip(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if len(names) == 1 and names[0].endswith(".csv"):
            with archive.open(names[0]) as table:
                return f"is a zip of the table {names[0]}. {_columns(list(pd.read_csv(table, nrows=0)))}"
    kinds = census(Counter(map(suffix_of, names)))
    return f"is a zip of {len(names)} files ({kinds}), such as {', '.join(names[:MAX_MEMBERS])}."


def _tar(path: Path) -> str:
    if not tarfile.is_tarfile(path):
        return ""
    with tarfile.open(path) as archive:
        names = [member.name for member in islice(archive, MAX_MEMBERS)]
    return f"is a tar archive that starts with {', '.join(names)}."


def _seven_zip(path: Path) -> str:
    return "is a 7-Zip archive."


def _columns(names: list[str]) -> str:
    more = f" ... and {len(names) - 15} more" if len(names) > 15 else ""
    return f"The columns are: {', '.join(names[:15])}{more}"


READERS: dict[str, Callable[[Path], str]] = {
    ".json": _json,
    ".jsonl": _json_lines,
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp"), _image),
    ".wav": _sound,
    ".npy": _array,
    ".parquet": _parquet,
    ".zip": _zip,
    **dict.fromkeys((".tar", ".tgz", ".gz"), _tar),
    ".7z": _seven_zip,
}
