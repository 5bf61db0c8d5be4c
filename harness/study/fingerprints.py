"""Digests of what shapes a run besides settings and data: prompts, its parts' code, and files they name."""

import ast
import hashlib
import inspect
import pkgutil
import re
import shutil
import site
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from harness import prompts
from harness.common.files import write_text
from harness.common.nesting import differing, flatten
from harness.record.folder import RunFolder
from harness.record.formats import FORMAT
from harness.study.settings import Settings

VERSION = "format"  # format 1 recorded no other fingerprint
PROMPT, CODE, FILE = "prompt ", "code ", "file "
OUR_PARTS = ("harness.agents", "harness.interventions")
NAMED_FILE = re.compile(r"[^\s'\"=,]+\.(?:py|sh|js|md|jinja|txt)\b")

# Read once for a command or a run, so that an edit meanwhile cannot change which run it is.
_texts: dict[str, str | None] = {}


def look_again() -> None:
    _texts.clear()


def edits(settings: Settings, stored: dict[str, str]) -> list[str]:
    """The names of the fingerprints that the settings would not give now. Unused prompts have none."""
    texts: dict[str, str | None] = dict(_sources(settings))
    for name in stored:
        if name.startswith(PROMPT):
            texts[name] = _prompt(name)
    now = {name: _digest(text) for name, text in texts.items()} | {VERSION: str(FORMAT)}
    return differing(now, stored)


@contextmanager
def recording(settings: Settings, folder: RunFolder) -> Iterator[dict[str, str]]:
    """A run's fingerprints, which grow as it uses prompts. Where it went on after an edit, one is OLD+NEW."""
    used = dict(folder.state().fingerprints) if folder.begun else {}
    if not folder.begun:
        shutil.rmtree(folder.sources, ignore_errors=True)

    def add(name: str, digest: str) -> None:
        earlier = used.get(name, digest)
        used[name] = earlier if digest in earlier.split("+") else f"{earlier}+{digest}"

    def on_prompt(template: str, text: str) -> None:
        _texts[PROMPT + template] = text
        add(PROMPT + template, _digest(text))

    add(VERSION, str(FORMAT))
    for name, text in _sources(settings).items():
        add(name, _digest(text))
        _keep(name, text, folder)
    prompts.listen(on_prompt)
    try:
        yield used
    finally:
        prompts.listen(None)


def _digest(text: str | None) -> str:
    return "none" if text is None else hashlib.sha256(text.encode()).hexdigest()[:12]


def _prompt(name: str) -> str | None:
    if name not in _texts:
        _texts[name] = prompts.source(name.removeprefix(PROMPT))
    return _texts[name]


def _keep(name: str, text: str, folder: RunFolder) -> None:
    """Only the user's own, and no .txt file, which may hold a key."""
    if name.startswith(f"{CODE}harness/") or name.endswith(".txt"):
        return
    path = folder.sources / name.removeprefix(CODE)
    if name.startswith(FILE):
        path = folder.sources / Path(name.removeprefix(FILE)).name
    if path.exists() and _read(path) != text:
        path = path.with_stem(f"{path.stem}.{_digest(text)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text)


def _sources(settings: Settings) -> dict[str, str]:
    parts = {"agent": settings.agent, "variant": settings.variant}
    if settings.llm and not str(settings.llm.get("_target_")).startswith("harness."):
        parts["llm"] = {"_target_": settings.llm.get("_target_")}
    sources: dict[str, str] = {}
    for key, value in flatten(parts).items():
        if key.endswith("._target_"):
            with suppress(ImportError, AttributeError, ValueError, SyntaxError):  # `make` says what is wrong
                sources |= _code_of(pkgutil.resolve_name(value))
        else:
            sources |= _files_named_in(str(value), only_absolute=key == "agent.command")
    return sources


def _files_named_in(value: str, only_absolute: bool) -> dict[str, str]:
    """Such as the script in an agent's command, where a relative path means a file of its workspace."""
    files = {}
    for word in {value, *NAMED_FILE.findall(value)}:
        if only_absolute and not word.startswith(("/", "~")):
            continue
        name = FILE + word
        if NAMED_FILE.fullmatch(word.replace(" ", "_")) and name not in _texts:
            with suppress(OSError, RuntimeError):
                _texts[name] = _read(Path(word).expanduser())
        if text := _texts.get(name):
            files[name] = text
    return files


@cache
def _code_of(target: Any) -> dict[str, str]:
    """Its module and those beside it that it imports. Like Python, this goes on with what it first read."""
    module = inspect.getmodule(target)
    if module is None or not getattr(module, "__file__", None):
        return {f"{CODE}{target.__name__}.py": _typed_source(target)}
    first = Path(str(module.__file__))
    root = first.parents[module.__name__.count(".") + (first.name == "__init__.py")]
    code, paths = {}, [first]
    while paths:
        path = paths.pop()
        relative = path.relative_to(root)
        if (name := CODE + relative.as_posix()) in code:
            continue
        code[name] = _read(path)
        for imported in _imports(code[name], package=".".join(relative.parent.parts)):
            if _belongs(imported, module.__name__, root):
                stem = root.joinpath(*imported.split("."))
                paths += [file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
    return code


def _typed_source(target: Any) -> str:
    """A class in a notebook has no file, but its methods have source."""
    pieces = []
    for member in (target, *vars(target).values()):
        with suppress(OSError, TypeError):
            pieces.append(inspect.getsource(member))
    return "\n".join(pieces)


def _imports(source: str, package: str) -> Iterator[str]:
    """Every name that may be a module."""
    with suppress(SyntaxError, ImportError, ValueError):
        for node in ast.walk(ast.parse(source.encode())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _belongs(imported: str, module: str, root: Path) -> bool:
    """Whether it is more of the part, and neither the harness's core nor an installed library."""
    top = imported.partition(".")[0]
    if top == "harness":
        return imported.startswith(OUR_PARTS)
    is_installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    return not is_installed or top == module.partition(".")[0]


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
