"""What the model is told of the files that it may not change."""

import re
from pathlib import Path

from harness.common.text import printable
from harness.tasks.program import contents
from harness.tasks.program.definition import Program
from harness.tasks.program.editable import EditFiles, plain, shown

MOST_LISTED = 60
MOST_QUOTED = 24_000  # bytes, of all files together
IMPORTS = re.compile(r"^\W*(?:import|from|include|use|mod|source)\b.*|\brequire\(.*", re.M)


def overview(program: Program, files: EditFiles, secrets: list[Path]) -> str:
    """A listing, and the text of the code that the commands name or that the edited files import."""
    entries = dict(contents.files_of(program.root, secrets))
    names = [name for name in entries if not name.startswith(".")]
    lines = [f"- {printable(name)}" for name in names[:MOST_LISTED]]
    if len(names) > MOST_LISTED:
        lines.append(f"- and {len(names) - MOST_LISTED:,} more")
    parts, room = ["\n".join(lines)], MOST_QUOTED
    for name in _related(program, files, names):
        entry = entries[name]
        if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= room:
            room -= entry.stat().st_size
            parts.append(shown(name, plain(Path(entry).read_bytes().decode(errors="replace"))))
    return "\n\n".join(parts)


def _related(program: Program, files: EditFiles, names: list[str]) -> list[str]:
    suffixes = {".py", ".sh", ".h", *(Path(name).suffix for name in files.names)} - {""}
    named = re.findall(r"[\w./-]+", f"{program.run} {program.score or ''}")
    imported = set(re.findall(r"[\w-]+", " ".join(IMPORTS.findall(files.start))))
    code = [name for name in names if name.endswith(tuple(suffixes)) and name not in files.names]
    commands = [name for name in code if name in named or f"./{name}" in named]
    return commands + [name for name in code if Path(name).stem in imported and name not in commands]
