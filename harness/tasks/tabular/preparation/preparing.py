"""Making a task's prepared folder: once, under a lock, and whole or not at all."""

import filecmp
import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.common.errors import HarnessError
from harness.common.files import replacing_folder, write_json
from harness.tasks.listing import data_dir, shipped_definitions
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.layout import (
    RECORD,
    answers_file,
    files_in,
    holders,
    made_by_mlebench,
    sample_file,
    source_folder,
)
from harness.tasks.tabular.preparation.builtin import packaged_files

FORMAT = 2  # Format 1, whose record has no number, was made before the leak gate.
NOT_IN_THE_DATA = (
    "id",
    "description",
    "direction",
    "source",
    "root",
    "leaderboard",
    "thresholds",
    "train_md5",
    "checked",
)


def ensure_prepared(task: Definition) -> None:
    if not (task.is_prepared or task.builtin or task.source):
        name = _name(task)
        how = f"`harness prepare {name}`, which downloads it, or " if task.kaggle else ""
        raise HarnessError(f"{task.id} is not prepared. Run {how}`harness prepare {name} --from DIR_OR_ZIP`.")
    for note in prepare(task) or []:
        print(f"{task.id}: {note}", file=sys.stderr)


def prepare(task: Definition, source: Path | None = None, force: bool = False) -> list[str] | None:
    """Returns what the user should know about the data, or None if the task was prepared already."""
    if not force and _is_current(task, source):
        return None
    task.prepared.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(task.prepared.with_name(f".{task.prepared.name}.lock")):
        if not force and _is_current(task, source):
            return None
        _refuse_foreign_folder(task)
        source = None if task.builtin else source or task.source or _download(task)
        with replacing_folder(task.prepared) as new:
            record = _make(task, source, new)
            if source:
                record |= {"source": str(source.resolve()), **_digests(task, source)}
            write_record(task, new, record)
            notes = list(record["notes"])
            if _is_format_1(task) and not _kept(task).exists():
                task.prepared.rename(_kept(task))
                notes.append(f"The former split is now in {_kept(task)}, for the runs that were made on it.")
    return notes


def write_record(task: Definition, prepared: Path, facts: dict[str, Any]) -> None:
    write_json(prepared / RECORD, {"format": FORMAT, "recipe": _recipe(task.to_config()), **facts})


def _make(task: Definition, source: Path | None, out: Path) -> dict[str, Any]:
    """Fill `out`, and return what its record says of the data."""
    from harness.tasks.tabular.preparation.loading import build_from

    if source and (made := made_by_mlebench(source, task.id)):
        for part in ("public", "private"):
            shutil.copytree(made / part, out / part, copy_function=shutil.copyfile)
        files = f"{sample_file(out / 'public').name} and private/{answers_file(out).name}"
        return {"notes": [f"Copied the split in {made} as it is, with {files}."]}
    build = build_from(task, source, out, out.with_name("unpacked"))
    known = [f"{leak} The split is fixed, so each result records this." for leak in build.known_leaks]
    return {"notes": build.notes + known, "leaks": build.known_leaks}


def known_leaks(task: Definition) -> list[str]:
    """What the prepared folder gives away. Only a split that is fixed, or was not made here, has any."""
    record = _record(task)
    if "leaks" in record:
        return list(record["leaks"])
    if task.builtin and task.is_fixed:
        return []
    from harness.tasks.tabular.gate.audit import audit

    return audit(task, task.prepared)


def others_digest(task: Definition) -> str | None:
    """Of the files other than the tables, as they were when the task was prepared."""
    return _record(task).get("others")


def refuse_leaky(task: Definition) -> None:
    """No search may run on a split that leaks only because it was prepared before the gate."""
    if not _is_format_1(task) or task.is_fixed or _is_copied(task):
        return
    if found := known_leaks(task):
        raise HarnessError(
            f"{task.prepared} was prepared by an earlier version, and leaks. {' '.join(found)} "
            f"Run `harness prepare {_name(task)} --force`, which keeps that split for the runs made on it. "
            "If a column is no leak, name it in `keep`."
        )


def earlier(task: Definition) -> Definition | None:
    """The task on the format-1 split that `harness prepare --force` has replaced."""
    if _kept(task).exists():
        return task.but(root=_kept(task), source=None)
    return None


def _kept(task: Definition) -> Path:
    return task.prepared.with_name(f"{task.prepared.name}-format1")


def _is_format_1(task: Definition) -> bool:
    record = _record(task)
    return bool(record) and "format" not in record


def _is_copied(task: Definition) -> bool:
    """Format 1 says only in a note that the split is a copy of MLE-bench's."""
    return any(note.startswith("Copied the split") for note in _record(task).get("notes", ()))


def _name(task: Definition) -> str:
    return task.id if task.id in shipped_definitions() else "ITS_FILE.yaml"


def secret_paths(task: Definition) -> list[Path]:
    """All that holds the answers or the rows they came from. The public folder may lie inside."""
    beside = task.prepared.resolve().parent
    paths = [
        data_dir(),
        task.prepared,
        task.prepared / "private",
        _kept(task),
        beside / "raw",  # `mlebench prepare` leaves this and the zip.
        beside / f"{task.id}.zip",
        *packaged_files(),
    ]
    for source in (task.source, _record(task).get("source")):
        if source:
            paths += _hideable(Path(source))
    found = {path.resolve() for path in paths if path.exists() or path == data_dir()}
    return sorted(path for path in found if found.isdisjoint(path.parents))


def _hideable(source: Path) -> list[Path]:
    """A folder that holds Python itself cannot be hidden whole."""
    if not Path(sys.prefix).resolve().is_relative_to(source.resolve()):
        return [source]
    return [path for path in source.iterdir() if path.is_file()]


def _download(task: Definition) -> Path:
    if not task.kaggle:
        raise HarnessError(f"{task.id} has no `source` and is not on Kaggle. Give `--from DIR_OR_ZIP`.")
    from harness.tasks.tabular.preparation.kaggle import download_data

    return download_data(task.kaggle, task.folder)


def _record(task: Definition) -> dict[str, Any]:
    path = task.prepared / RECORD
    return json.loads(path.read_bytes()) if path.exists() else {}


def _recipe(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in NOT_IN_THE_DATA}


def _digests(task: Definition, source: Path) -> dict[str, str | None]:
    """Of the labelled table, its zip or MLE-bench's tables; and of the other files."""
    tables = _packed(source, task.train_file)[:1]
    if not tables and (made := made_by_mlebench(source, task.id)):
        tables = sorted([*made.glob("public/*.csv"), *made.glob("private/*.csv")])
    return {"digest": _digest(tables), "others": _digest_of_others(task, source_folder(source))}


def _digest_of_others(task: Definition, folder: Path) -> str | None:
    paths: list[Path] = []
    for name in (*task.extra_files, task.row_files):
        if name and folder.is_dir() and (found := holders(folder, name)):
            paths += files_in(name, found[0]).values()
    return _digest(paths)


def _digest(paths: list[Path]) -> str | None:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest() if paths else None


def _packed(source: Path, name: str) -> list[Path]:
    if not source.is_dir():
        return [source] if source.is_file() else []
    found = []
    for holder in holders(source, name):
        found += _packed(holder, name)
    return found


def _is_other_data(task: Definition, source: Path, record: dict[str, Any]) -> bool:
    """What is no longer there has not changed. A record without a digest vouches only for its own source."""
    if "source" not in record or (not record["digest"] and record["source"] == str(source.resolve())):
        return False
    if _is_format_1(task) and _has_stale_copies(task, source_folder(source)):
        return True
    now = _digests(task, source)
    return any(now[key] not in (None, record[key]) for key in now if key in record)


def _has_stale_copies(task: Definition, folder: Path) -> bool:
    """Format 1 has no digest of the extra files, but copied them unchanged."""
    for entry in task.extra_files:
        for name, path in files_in(entry, folder / entry).items():
            copy = task.public / name
            if path.is_file() and copy.is_file() and not filecmp.cmp(path, copy, shallow=False):
                return True
    return False


def _is_current(task: Definition, source: Path | None) -> bool:
    """A folder without our record is MLE-bench's, and is used as it is."""
    record, source = _record(task), source or task.source
    if not (task.is_prepared and record):
        return task.is_prepared
    recipe = _recipe(task.to_config())
    if _is_format_1(task):
        recipe.pop("keep", None)  # Nothing was left out then.
    if _recipe(record["recipe"]) != recipe or (source and _is_other_data(task, source, record)):
        raise HarnessError(
            f"{task.prepared} was prepared from other data or another definition of {task.id}. "
            "Give this task a new id, or replace that folder with `harness prepare --force`."
        )
    return True


def _refuse_foreign_folder(task: Definition) -> None:
    if not _record(task) and any(path.is_file() for path in task.prepared.rglob("*")):
        raise HarnessError(
            f"{task.prepared} holds files that `harness prepare` did not make. Move it away first."
        )
