"""The files that the agent may change, as one text for a node to hold, and back again."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from harness.common.errors import HarnessError
from harness.prompts import fenced

BOM = "\ufeff"
LARGEST = 2**20  # bytes
HEADING = re.compile(r"^# ==> (.*) <==\n", re.M)
LIKE_A_HEADING = re.compile(r"^(?=#+ ==> .* <==$)", re.M)
ESCAPED = re.compile(r"^#(?=#+ ==> .* <==$)", re.M)
LANGUAGES = {"py": "python", "js": "javascript", "ts": "typescript", "rs": "rust", "sh": "bash", "txt": ""}


class EditFiles:
    """The agent sees plain text. On disk, a file gets its own line ends and byte-order mark back."""

    def __init__(self, originals: Mapping[str, str]) -> None:
        self.originals = dict(originals)
        self.names = list(originals)
        self.start = self.join(originals)

    @classmethod
    def read(cls, root: Path, names: list[str]) -> Self:
        return cls({name: _text_of(root / name) for name in names})

    def join(self, texts: Mapping[str, str]) -> str:
        """One file is its text. Several each follow a heading."""
        if len(self.names) == 1:
            return plain(texts[self.names[0]])
        parts = []
        for name in self.names:
            parts.append(f"# ==> {name} <==\n{LIKE_A_HEADING.sub('#', plain(texts[name]))}")
        return "".join(parts)

    def split(self, code: str) -> dict[str, str]:
        if len(self.names) == 1:
            return {self.names[0]: code}
        texts = HEADING.split(code)[2::2]
        return {name: ESCAPED.sub("", text) for name, text in zip(self.names, texts, strict=True)}

    def show(self, code: str) -> str:
        return "\n\n".join(shown(name, text) for name, text in self.split(code).items())

    def written(self, code: str) -> dict[str, str]:
        """Each file as it goes on disk."""
        return {name: _dressed(text, self.originals[name]) for name, text in self.split(code).items()}

    def patch(self, code: str) -> str:
        """With no `diff --git` lines, so that it also applies where the project is a part of a repository."""
        lines = []
        for name, text in self.written(code).items():
            old, new = _lines(self.originals[name]), _lines(text)
            for line in difflib.unified_diff(old, new, _quoted(f"a/{name}"), _quoted(f"b/{name}")):
                lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
        return "".join(lines)


def plain(text: str) -> str:
    return re.sub(r"\r+\n", "\n", text.lstrip(BOM) + "\n").rstrip("\n") + "\n"


def shown(name: str, text: str) -> str:
    return f"`{name}`\n{fenced(text, language_of(name))}"


def language_of(name: str) -> str:
    suffix = Path(name).suffix[1:].lower()
    return LANGUAGES.get(suffix, suffix)


def _text_of(path: Path) -> str:
    if path.stat().st_size > LARGEST:
        raise HarnessError(f"edit: {path} is over 1 MB, which is too long for a model to work on.")
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise HarnessError(f"edit: {path} is not text in UTF-8. Save it in that encoding.")
    return text


def _dressed(text: str, original: str) -> str:
    if text == plain(original):
        return original
    if original and not original.endswith("\n") and text != "\n":
        text = text.removesuffix("\n")
    if 2 * original.count("\r\n") > original.count("\n"):
        text = text.replace("\n", "\r\n")
    text = text.encode(errors="replace").decode()
    return BOM + text if original.startswith(BOM) else text


def _lines(text: str) -> list[str]:
    """As git counts them. `splitlines` would also break at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _quoted(name: str) -> str:
    if re.search(r'["\\\t]', name):
        return '"' + re.sub(r'["\\]', r"\\\g<0>", name).replace("\t", r"\t") + '"'
    return f"{name}\t" if " " in name else name
