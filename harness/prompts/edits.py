"""Applying a reply's SEARCH/REPLACE blocks to a script."""

import ast
import re
from typing import NamedTuple

from harness.prompts.replies import parse, without_reasoning

OPENING = re.compile(r"^<{5,9} ?SEARCH *$", re.M)
EDIT = re.compile(OPENING.pattern + r"\n(.*?)^>{5,9} ?REPLACE *$", re.S | re.M)
DIVIDER = re.compile(r"^={7} *\n", re.M)
LOOSE_DIVIDER = re.compile(r"^={5,9} *\n", re.M)  # It may also be a heading's underline.
NO_CUT = r"(?!(?<=\w)\w|(?<=\d)\.\d|(?<=\d\.)\d)"


class EditError(Exception):
    """The edits cannot be applied with certainty. The message tells the model why."""


class Edit(NamedTuple):
    number: int
    old: str
    new: str
    span: range  # in the reply


def find_edits(reply: str) -> list[Edit]:
    blocks = list(EDIT.finditer(reply))
    if len(blocks) != len(OPENING.findall(reply)):
        raise EditError("an edit lacks its `>>>>>>> REPLACE` line")
    edits = []
    for number, block in enumerate(blocks, start=1):
        divider = DIVIDER if DIVIDER.search(block[1]) else LOOSE_DIVIDER
        parts = divider.split(block[1])
        if len(parts) != 2:
            raise EditError(f"edit {number} needs exactly one `=======` line")
        edits.append(Edit(number, parts[0], parts[1], range(*block.span())))
    return edits


def plan_in(reply: str) -> str:
    return OPENING.split(reply)[0].partition("```")[0].strip()


def apply_edits(script: str, reply: str) -> tuple[str, str] | None:
    """The plan and the edited script, or None if the reply holds no edit. Either all apply or none."""
    reply = without_reasoning(reply)
    edits = find_edits(reply)
    if not edits:
        return None
    for edit in edits:
        script = edited(script, edit)
    if not parse(script):
        raise EditError(f"the edited script does not compile: {_syntax_error(script)}")
    return plan_in(reply), script


def edited(script: str, edit: Edit) -> str:
    """Whole lines are looked for first, then a part of a line that cuts no name or number."""
    script, old, new = f"{script.rstrip()}\n", edit.old, edit.new
    name = f"the SEARCH text of edit {edit.number}"
    if not old.strip():
        raise EditError(f"{name} is empty")
    pattern = r"[ \t]*\n".join(re.escape(line.rstrip()) for line in old[:-1].split("\n"))
    matches = list(re.finditer(rf"^(?=({pattern}[ \t]*\n))", script, re.M))
    if not matches:
        matches = list(re.finditer(rf"(?=({NO_CUT}{pattern}{NO_CUT}))", script))
        new = new.removesuffix("\n")
    quoted = repr(old.strip().partition("\n")[0][:80])
    if not matches:
        raise EditError(f"{name}, which starts with {quoted}, is not in the script")
    if len(matches) > 1:
        raise EditError(f"{name}, which starts with {quoted}, occurs {len(matches)} times; give more lines")
    start, end = matches[0].span(1)
    margin = script[script.rfind("\n", 0, start) + 1 : start]
    if margin.isspace() and not all(line.startswith(margin) for line in new.split("\n")[1:] if line):
        new = new.replace("\n", f"\n{margin}")  # the model left the indentation out
    return script[:start] + new + script[end:]


def _syntax_error(script: str) -> str:
    try:
        compile(script, "script", "exec", ast.PyCF_ONLY_AST)
    except SyntaxError as error:
        return f"{error.msg}, at {(error.text or '').strip()!r}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return ""
