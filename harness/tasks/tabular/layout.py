"""Where files lie: in a source folder, and in a prepared one that this harness or MLE-bench made."""

import shutil
from itertools import product
from pathlib import Path

from harness.common.errors import HarnessError

NO_ANSWERS = "private/no_answers"  # Stands in for the answers when nobody knows them.
RECORD = "preparation.json"
OWN_FILES = ("train.csv", "test.csv", "sample_submission.csv")


def train_file(public: Path) -> Path:
    return _first(public, "train.csv", "labels.csv", "train_labels.csv", "*train*.csv")


def sample_file(public: Path) -> Path:
    return _first(public, "sample_submission.csv", "*[sS]ample*[sS]ubmission*.csv")


def answers_file(prepared: Path) -> Path:
    return _first(prepared / "private", "test.csv", "answers.csv", "gold_submission.csv", "*.csv")


def made_by_mlebench(source: Path, task_id: str) -> Path | None:
    for path in (source, source / "prepared", source / task_id / "prepared"):
        if (path / "public").is_dir() and (path / "private").is_dir():
            return path
    return None


def holders(folder: Path, name: str) -> list[Path]:
    """What may be or hold `name`: itself, or its zip, in the folder or in one wrapping folder."""
    entries = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    places = [folder]
    if len(entries) == 1 and entries[0].is_dir():
        places.append(entries[0])
    names = dict.fromkeys([name, f"{name}.zip", f"{Path(name).stem}.zip"])
    paths = [place / each for place, each in product(places, names)]
    return list(filter(Path.exists, paths))


def source_folder(source: Path) -> Path:
    """Where the other files are: in the source, or beside it if it is the table itself."""
    if source.is_file() and source.suffix.lower() != ".zip":
        return source.parent
    return source


def files_in(name: str, path: Path) -> dict[str, Path]:
    """A file, or all that lie in a folder, by the names that they get under `name`."""
    if not path.is_dir():
        return {name: path}
    found = sorted(file for file in path.rglob("*") if file.is_file())
    return {(name / file.relative_to(path)).as_posix(): file for file in found}


def link(source: str | Path, target: str | Path) -> None:
    try:
        Path(target).hardlink_to(Path(source).resolve())
    except OSError:  # another file system
        shutil.copyfile(source, target)


def _first(folder: Path, *patterns: str) -> Path:
    for pattern in patterns:
        found = list(folder.glob(pattern))
        if len(found) == 1:
            return found[0]
    raise HarnessError(f"{folder} has no {patterns[0]}. Prepare the task with `harness prepare`.")
