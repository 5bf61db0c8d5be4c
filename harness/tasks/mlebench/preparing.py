"""Filling MLE-bench's data folder from files that the user has: whole, or not at all."""

import os
import shutil
import uuid
from pathlib import Path

from filelock import FileLock

from harness.common.errors import HarnessError
from harness.common.files import replacing_folder, unzip, write_text
from harness.tasks.mlebench.competition import Competition
from harness.tasks.tabular.layout import made_by_mlebench

SOURCE = "source.txt"  # beside public/ and private/, so that scripts can be kept from the raw files


def prepare(competition: Competition, source: Path, force: bool = False) -> list[str] | None:
    """Returns what the user should know about the data, or None if it was prepared already."""
    source, folder = source.resolve(), competition.prepared.parent
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        made = made_by_mlebench(source, competition.id) if source.is_dir() else None
        if made and made.resolve().is_relative_to(competition.prepared.resolve()):
            return None
        if competition.is_prepared and not force:
            return None
        if not force and any(path.is_file() for path in competition.prepared.rglob("*")):
            raise HarnessError(f"{competition.prepared} holds an incomplete split. --force replaces it.")
        with replacing_folder(competition.prepared) as new:
            return _link(competition, made, new) if made else _make(competition, source, new)


def recorded_source(competition: Competition) -> Path | None:
    record = competition.prepared / SOURCE
    return Path(record.read_text(encoding="utf-8")) if record.exists() else None


def read_leaderboard(competition: Competition, file: Path) -> list[float]:
    from harness.tasks.tabular.grading.leaderboard import read_scores

    if competition.has_own_board:
        raise HarnessError(f"MLE-bench has its own leaderboard, {competition.leaderboard}, and uses that.")
    scores = read_scores(file)
    if len(set(scores)) < 2 or scores != sorted(scores, reverse=scores[0] > scores[-1]):
        raise HarnessError(f"{file.name} must hold different scores, sorted best first.")
    return scores


def store_leaderboard(competition: Competition, scores: list[float]) -> None:
    """MLE-bench reads the direction from a board's order, so one upside down would turn every search."""
    lower_is_better = competition.ask("natural_direction")
    if lower_is_better not in (None, scores[0] < scores[-1]):
        leader = "lowest" if lower_is_better else "highest"
        raise HarnessError(f"the leaderboard is not sorted best first: here the {leader} score leads.")
    competition.stand_in_board.parent.mkdir(parents=True, exist_ok=True)
    write_text(competition.stand_in_board, "".join(f"{line}\n" for line in ["score", *scores]))


def _link(competition: Competition, made: Path, new: Path) -> list[str]:
    new.symlink_to(made.resolve())
    notes = [f"It is a link to {made}, which must stay there."]
    unlike = competition.ask("unlike_checksums", prepared=made)
    if unlike:
        notes.append(f"Scores on it are not MLE-bench's, whose checksums differ for {', '.join(unlike)}.")
    return notes


def _make(competition: Competition, source: Path, new: Path) -> list[str]:
    raw = new.with_name("raw")
    _unpack(source, raw)
    try:
        competition.ask("prepare", raw=raw, out=new)
    except HarnessError as error:
        raise HarnessError(
            f"{error}\nIts preparer wants Kaggle's download as it comes, with any inner zips left packed."
        ) from None
    write_text(new / SOURCE, str(source))
    unlike = competition.ask("unlike_checksums", prepared=new)
    if unlike:
        kept = competition.prepared.with_name(f"unverified-{uuid.uuid4().hex[:6]}")
        new.rename(kept)
        raise HarnessError(
            f"{', '.join(unlike)} came out unlike MLE-bench's checksums, so scores would not be comparable. "
            f"To use that split anyway, give `--from {kept}`."
        )
    return ["It matches MLE-bench's checksums."]


def _unpack(source: Path, raw: Path) -> None:
    """A copy, because preparers move and overwrite the raw files."""
    if raw.resolve().is_relative_to(source):  # what `mlebench prepare` downloaded
        left = [*source.glob("*.zip"), *source.glob("raw")]
        if not left:
            raise HarnessError(f"{source} holds MLE-bench's data folder. Give the download itself.")
        source = left[0]
    if source.is_dir():
        shutil.copytree(source, raw, copy_function=shutil.copyfile)
        for folder, _, _ in os.walk(raw):
            Path(folder).chmod(0o700)  # the originals may be read-only
    else:
        unzip(source, raw)
