"""From a task's source, which is a file, a folder, a zip or a package, to its prepared folder."""

import hashlib
import io
import zlib
from contextlib import suppress
from pathlib import Path

import pandas as pd

from harness.common.errors import HarnessError
from harness.common.files import unzip
from harness.tasks.tabular.cells.reading import find_name, match_columns, read_table
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.gate import checks
from harness.tasks.tabular.gate.build import Build
from harness.tasks.tabular.gate.side_files import SideFile
from harness.tasks.tabular.gate.split import split
from harness.tasks.tabular.layout import OWN_FILES, files_in, holders, source_folder
from harness.tasks.tabular.preparation.builtin import load_builtin

MAX_DEPTH = 3


def build_from(task: Definition, source: Path | None, out: Path, scratch: Path) -> Build:
    """`source` is None for a built-in table. `scratch` takes what is unpacked."""
    if task.kind == "external" and task.submission_columns:
        raise HarnessError(
            f"{task.id} has its own submission format. Give a folder that `mlebench prepare` made."
        )
    notes: list[str] = []
    table = _read(task, source, scratch)
    own_id = find_name(task.id_column, table)
    if own_id:
        table = table.rename(columns={own_id: task.id_column})
    else:
        table.insert(0, task.id_column, table.index)
        if not task.builtin:
            notes.append(f"There is no column {task.id_column!r}, so the rows were numbered.")
        if not (task.is_fixed or task.renumber):
            task = task.but(renumber="continue")
    table = _labelled_rows(task, table, notes)
    checks.check_ids(table[task.id_column])
    checks.check_targets(task, table)
    task = task.but(keep=[find_name(name, table) or name for name in task.keep])
    build = Build(task, *split(task, table), notes=notes, has_own_ids=bool(own_id))
    old_ids = table[task.id_column]
    del table
    if source:
        build.files = _extra_files(task, source, scratch)
    build.run(out)
    (out / "public" / "description.md").write_text(task.description, encoding="utf-8")
    if source and task.row_files:
        _copy_row_files(build, old_ids, find(source_folder(source), task.row_files, scratch), out / "public")
    if task.train_md5:
        with (out / "public" / "train.csv").open("rb") as file:
            found = hashlib.file_digest(file, "md5").hexdigest()
        if found != task.train_md5:
            notes.append(f"train.csv has md5 {found}, not the published {task.train_md5}: scores may differ.")
    return build


def _read(task: Definition, source: Path | None, scratch: Path) -> pd.DataFrame:
    if source:
        return read_source(task, find_train(task, source, scratch)).drop(columns=list(task.drop))
    table = match_columns(load_builtin(str(task.builtin)), task.named_columns).drop(columns=list(task.drop))
    return table.drop_duplicates(table.columns.drop(list(task.targets)), ignore_index=True)


def _labelled_rows(task: Definition, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    unlabelled = checks.unlabelled(task, table)
    if unlabelled.all():
        raise HarnessError(f"No row has a value for {', '.join(task.targets)}.")
    if not unlabelled.any():
        return table
    first = unlabelled.argmax() + 1
    notes.append(f"Left out {unlabelled.sum():,} rows with no target; the first is row {first}.")
    table = table[~unlabelled]
    whole = [name for name in task.targets if table[name].dtype == float and (table[name] % 1 == 0).all()]
    return table.astype(dict.fromkeys(whole, int))  # The gaps had made pandas read them as floats.


def _extra_files(task: Definition, source: Path, scratch: Path) -> list[SideFile]:
    labelled = find_train(task, source, scratch).resolve()
    files: dict[str, Path] = {}
    for name in task.extra_files:
        found = find(source_folder(source), name, scratch)
        if not found:
            raise HarnessError(f"{source_folder(source)} has no {name}, which `extra_files` lists.")
        if labelled.is_relative_to(found.resolve()):
            raise HarnessError(f"`extra_files` lists {name}, which would show scripts the held-out answers.")
        if name in (*OWN_FILES, "description.md"):
            raise HarnessError(f"`extra_files` lists {name}, but the prepared folder has its own {name}.")
        files |= files_in(name, found)
    return [SideFile.read(name, path, task.id_column) for name, path in files.items()]


def _copy_row_files(build: Build, old_ids: pd.Series, folder: Path | None, public: Path) -> None:
    """Each row's own folder follows the row to its part and its new id."""
    if not folder:
        build.notes.append(
            f"There is no folder {build.task.row_files!r}, so the rows come without their files."
        )
        return
    for part, rows in (("train", build.train), ("test", build.test)):
        for old, new in zip(old_ids[rows.index].astype(str), rows[build.task.id_column], strict=True):
            if Path(old).name != old or old == ".." or not (folder / old).exists():
                raise HarnessError(f"{folder} has no folder for the id {old!r}.")
            for name, path in files_in(f"{part}/{new}", folder / old).items():
                SideFile(name, path).write(public)


def find(source: Path, name: str, scratch: Path, depth: int = MAX_DEPTH) -> Path | None:
    """`name` in a folder or zip. It may lie in one wrapping folder, or be zipped again, as train.csv.zip."""
    if source.is_file():
        source = _unpack(source, scratch)
    for path in holders(source, name):
        if path.name == Path(name).name and not (path / name).exists():
            return path
        if depth and (found := find(path, name, scratch, depth - 1)):
            return found
    return None


def find_train(task: Definition, source: Path, scratch: Path) -> Path:
    if not source.exists():
        raise HarnessError(f"{source} does not exist.")
    if source_folder(source) != source:
        return source
    if found := find(source, task.train_file, scratch):
        return found
    raise HarnessError(f"{source} has no {task.train_file}, the labelled table of {task.id}.")


def read_source(task: Definition, path: Path) -> pd.DataFrame:
    """As text. Only a published split is read as MLE-bench reads it, which gives its checksums."""
    is_published = task.kaggle and task.is_fixed
    if is_published:
        with suppress(ValueError):
            table = pd.read_csv(path, low_memory=False)
            is_whole = isinstance(table.index, pd.RangeIndex) and table.notna().any(axis=1).all()
            if is_whole and set(task.named_columns) <= set(table):
                return table
    table = read_table(path, task.named_columns, verbatim=[task.id_column])
    if is_published:  # but saved again, as by a spreadsheet
        return pd.read_csv(io.StringIO(table.to_csv(index=False)), low_memory=False)
    return table


def _unpack(archive: Path, scratch: Path) -> Path:
    target = scratch / f"{archive.name}-{zlib.crc32(bytes(archive))}"
    if not target.exists():
        unzip(archive, target)
    return target
