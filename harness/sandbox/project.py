"""A user's folder, and how a command's private copy of it differs."""

import glob
import importlib.machinery
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.common.errors import HarnessError
from harness.sandbox.server.view import inside, outermost

_IMPORTABLE = (*importlib.machinery.all_suffixes(), ".pth")
_HISTORIES = (".git", ".hg", ".svn", ".dvc")


@dataclass(frozen=True)
class Project:
    """Paths are relative to `root`. With `outputs`, the copy is the evaluator's, and shows what is hidden."""

    root: Path
    hidden: Sequence[str | Path] = ()
    replaced: Mapping[str, str] = field(default_factory=dict)  # path: text
    outputs: Path | None = None  # What an earlier command wrote. It replaces nothing.

    def secrets(self) -> list[Path]:
        """The hidden paths, and where tools keep copies of them."""
        root = Path(self.root).resolve()
        own = [(root / path).resolve() for path in self.hidden]
        return list(dict.fromkeys([*own, *_traces(root, own)]))


@dataclass(frozen=True)
class Changes:
    """A project's differences, checked. Paths are real: `root` and `concealed` absolute, others relative."""

    root: Path
    concealed: list[Path]  # wherever they lie
    replaced: dict[Path, str]
    added: dict[Path, Path]
    environment: Path | None  # The Python environment, if it lies in the project.

    @classmethod
    def of(cls, project: Project, always_hidden: Sequence[Path], prefix: Path) -> "Changes":
        root = Path(project.root).resolve()
        if not root.is_dir():
            raise HarnessError(f"The project, {root}, is not a folder.")
        own = [(root / path).resolve() for path in project.hidden]
        concealed = [path for path in always_hidden if not inside(root, [path]) and not inside(path, own)]
        if project.outputs is None:
            concealed += project.secrets()
        environment = prefix.relative_to(root) if root in prefix.parents else None
        fixed = [*concealed, prefix] if environment else concealed
        replaced = {_editable(root, name, fixed): text for name, text in project.replaced.items()}
        closed = [*own, prefix] if environment else own  # An evaluator trusts whatever it finds there.
        added = dict(_additions(root, project.outputs, closed)) if project.outputs else {}
        return cls(root, outermost(concealed), replaced, added, environment)

    @property
    def removed(self) -> list[Path]:
        return [path.relative_to(self.root) for path in self.concealed if inside(path, [self.root])]

    def linked(self) -> list[Path]:
        """What the links at the project's top lead to, as `data` often does."""
        with os.scandir(self.root) as entries:
            links = [Path(entry) for entry in entries if entry.is_symlink()]
        targets = [link.resolve() for link in links if link.exists()]
        return [path for path in targets if not inside(path, [self.root, *self.concealed])]

    def write(self, copy: Path) -> None:
        """Put the replaced and added files in `copy`."""
        for name, source in self.added.items():
            _make_way(copy / name)
            shutil.copy(source, copy / name)
        for name, text in self.replaced.items():
            _make_way(copy / name)
            (copy / name).write_text(text, encoding="utf-8", errors="replace", newline="")
            if (self.root / name).exists():
                (copy / name).chmod((self.root / name).stat().st_mode | 0o600)


def _make_way(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)


def _traces(root: Path, hidden: list[Path]) -> Iterator[Path]:
    """Where tools keep copies of hidden files."""
    for path in hidden:
        for folder in (root, *path.parents):
            yield from filter(os.path.lexists, (folder / name for name in _HISTORIES))
        yield from path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc")


def _editable(root: Path, name: str, fixed: list[Path]) -> Path:
    path = (root / name).resolve()
    if root not in path.parents or inside(path, fixed) or path.is_dir():
        raise HarnessError(f"{name} cannot be replaced: it is no file of {root}, or is hidden or installed.")
    return path.relative_to(root)


def _additions(root: Path, outputs: Path, closed: list[Path]) -> Iterator[tuple[Path, Path]]:
    """A new module would replace one too: Python prefers a `json.py` beside the evaluator to its own."""
    for source in Path(outputs).rglob("*"):
        name = source.relative_to(outputs)
        if source.is_symlink() or not source.is_file() or _is_module(name) or inside(root / name, closed):
            continue
        if not os.path.lexists(root / name) and not any(_blocks(root / up) for up in name.parents):
            yield name, source


def _is_module(name: Path) -> bool:
    is_library = name.name.startswith("lib") and name.suffix == ".so"
    return "node_modules" in name.parts or (name.name.endswith(_IMPORTABLE) and not is_library)


def _blocks(parent: Path) -> bool:
    return parent.is_symlink() or (parent.exists() and not parent.is_dir())
