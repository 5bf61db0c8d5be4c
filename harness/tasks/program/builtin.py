"""The shipped projects. Each is set out in the data folder, where no script can read its hidden files."""

import pydoc_data
import random
import shutil
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock

from harness.common.errors import HarnessError
from harness.common.files import replacing_folder, shipped
from harness.common.hashing import file_hash, short_hash
from harness.tasks.listing import data_dir

PROJECTS = shipped("benchmarks") / "programs"
ORIGINS = [PROJECTS, Path(pydoc_data.__file__).parent]  # they hold what the projects hide
WITH_TEXT = "tiny-language-model"
HELD_OUT = 200  # paragraphs, for `score` and again for `test`


def folder(name: str) -> Path:
    return data_dir() / "programs" / f"{name}-{_version(name)}"


def set_out(name: str) -> None:
    target = folder(name)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.parent / ".lock"):
        if not target.exists():
            with replacing_folder(target) as new:
                shutil.copytree(PROJECTS / name, new, ignore=shutil.ignore_patterns("__pycache__"))
                if name == WITH_TEXT:
                    write_text_of_python(new)


def write_text_of_python(project: Path) -> None:
    """The language reference that Python ships for `help()`, © Python Software Foundation."""
    from pydoc_data.topics import topics

    distinct = set()
    for topic in topics.values():
        for paragraph in topic.split("\n\n"):
            distinct.add(" ".join(paragraph.split()))
    paragraphs = sorted(distinct - {""})
    random.Random(0).shuffle(paragraphs)
    parts = {
        "private/validation.txt": paragraphs[:HELD_OUT],
        "private/test.txt": paragraphs[HELD_OUT : 2 * HELD_OUT],
        "train.txt": paragraphs[2 * HELD_OUT :],
    }
    (project / "private").mkdir(exist_ok=True)
    for name, part in parts.items():
        (project / name).write_bytes("\n".join(part).encode("ascii", errors="replace"))


@cache
def _version(name: str) -> str:
    files = sorted((PROJECTS / name).glob("*.py"))
    if not files:
        raise HarnessError(f"There is no built-in project {name!r}. For your own, give `project`.")
    return short_hash([sys.version_info[:3], *map(file_hash, files)])
