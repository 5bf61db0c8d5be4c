"""What `solve` and `optimize` share: their settings, a folder in which nothing is overwritten, and output."""

import html
import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock, Timeout

from harness.app.config import compose
from harness.common.errors import HarnessError
from harness.common.files import replacing, replacing_folder, write_json
from harness.common.text import printable
from harness.study.parts import make_arm
from harness.study.settings import Settings


def settings_for(command: str, defaults: Mapping[str, str], overrides: Sequence[str]) -> Settings:
    """A slip in them is found here, before anything is paid for."""
    keys = {override.lstrip("+~").partition("=")[0] for override in overrides}
    for key in keys:
        if key.partition(".")[0] in ("task", "results_dir"):
            raise HarnessError(
                f"`{command}` sets {key} itself. See `harness {command} --help` for its options."
            )
    unset = [f"{key}={value}" for key, value in defaults.items() if key not in keys]
    settings = compose([*unset, *overrides])
    make_arm(settings)
    return settings


class Delivery:
    """A command's `--out` folder."""

    command: ClassVar[str]
    delivered: ClassVar[tuple[str, ...]]  # by each search
    also_written: ClassVar[tuple[str, ...]] = ()

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / f"harness-{self.command}.json"
        self.runs = path / "record" / "runs"

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not self.record.exists():
            self._claim()
        try:
            lock = FileLock(self.path / "record" / ".lock").acquire(timeout=1)
        except Timeout:
            raise HarnessError(f"Another process is already working in {self.path}.") from None
        with lock:
            yield

    def read(self) -> dict[str, Any]:
        try:
            return json.loads(self.record.read_bytes())
        except ValueError as error:
            raise HarnessError(f"{self.record} is damaged: {error}") from None

    def update(self, **changes: Any) -> None:
        write_json(self.record, self.read() | changes)

    def make_room(self, run: str) -> None:
        """Move aside what another search delivered."""
        present = [name for name in self.delivered if (self.path / name).exists()]
        if present and self.read().get("delivered") != run:
            taken = [int(path.name) for path in self.path.glob("earlier/*") if path.name.isdecimal()]
            aside = self.path / "earlier" / str(max(taken, default=0) + 1)
            aside.mkdir(parents=True)
            for name in present:
                (self.path / name).rename(aside / name)
            print(f"The files of the search with other settings are now in {aside}.")
        self.update(delivered=run)

    def _claim(self) -> None:
        for name in (*self.delivered, *self.also_written, "record", "earlier"):
            if (self.path / name).exists():
                raise HarnessError(
                    f"{self.path / name} exists, and `{self.command}` did not write it. Choose another --out."
                )
        self.path.mkdir(parents=True, exist_ok=True)
        write_json(self.record, {"format": 1})


def write_once(path: Path, write: Callable[[Path], object]) -> None:
    """A file that is there may have been edited since, so it stays."""
    if not path.exists():
        with replacing(path) as scratch:
            write(scratch)


def copy_once(folder: Path, copy: Callable[[Path], object]) -> None:
    if not folder.exists():
        with replacing_folder(folder) as new:
            copy(new)


def show(facts: Mapping[str, str], notes: Sequence[str]) -> None:
    for name, text in facts.items():
        print(printable(f"{name:17}{text}"), flush=True)
    for note in notes:
        print(printable(f"{'note':17}{note}"), flush=True)


def inert(text: str) -> str:
    """Markdown that holds no HTML, links or images, and opens no code block."""
    return html.escape(text, quote=False).replace("[", "&#91;").replace("```", "").replace("~~~", "")


def line(text: str) -> str:
    return inert(printable(" ".join(text.split())))


def cell(text: str) -> str:
    short = textwrap.shorten(text, 400, break_on_hyphens=False, placeholder=" ...")
    return line(short).replace("|", "&#124;")
