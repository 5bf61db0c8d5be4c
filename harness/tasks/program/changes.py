"""What a model's reply does to the files: whole files in fenced blocks, SEARCH/REPLACE edits, or both."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import PurePosixPath

from harness.prompts.blocks import Block, find_blocks, script_in
from harness.prompts.edits import EDIT, Edit, EditError, edited, find_edits, plan_in
from harness.prompts.replies import without_reasoning
from harness.tasks.program.editable import language_of

DECORATION = re.compile(r"^[\s#*`>/=-]*((file|path)(name)?\W*:[\s*`]*)?|[\s*`:<=]*$", re.I)
FILE_NAME = re.compile(r"[\w./-]+\.[A-Za-z]\w*")

Texts = dict[str, str]


def changed(texts: Texts, reply: str) -> tuple[str, Texts] | None:
    """The plan and all the files. None if the reply changes none; an EditError if it is unclear how."""
    reply = without_reasoning(reply)
    edits = find_edits(reply)
    new = _whole_files(texts, reply, edits)
    for edit in edits:
        name, text = _edited(texts | new, edit, reply[: edit.span.start])
        new[name] = text
    if not new:
        return None
    plan = plan_in(reply)
    rest, _, last_line = plan.rpartition("\n")
    return rest.strip() if _label(last_line, texts) else plan, texts | new


def _whole_files(texts: Texts, reply: str, edits: list[Edit]) -> Texts:
    """Once a reply has edits, or labels one of several files, a block without a label is a quotation."""
    labels = {}
    for block in find_blocks(reply):
        if not any(edit.span.start < block.span.stop and block.span.start < edit.span.stop for edit in edits):
            lead_in, _ = _last_lines(reply[: block.span.start])
            labels[block] = _label(lead_in, texts)
    needs_labels = edits or (len(texts) > 1 and any(labels.values()))
    blocks = defaultdict(list)
    for block, name in labels.items():
        if not name and not needs_labels:
            introduction = "\n".join(_last_lines(reply[: block.span.start]))
            name = _mentioned(introduction, texts) or _by_content(block, texts)
        if name and block.lines:
            blocks[name].append(block)
    return {name: _the_file(name, candidates) for name, candidates in blocks.items()}


def _by_content(block: Block, texts: Texts) -> str | None:
    if len(texts) == 1:
        return next(iter(texts))
    heading = DECORATION.sub("", block.code.partition("\n")[0])
    alike = [name for name in texts if language_of(name) == block.language]
    if heading in texts:
        return heading
    if len(alike) > 1:
        raise EditError("a fenced block does not have its file's name on the line before it")
    return alike[0] if alike else None


def _the_file(name: str, blocks: list[Block]) -> str:
    """Of several blocks, the one in the file's language that is more than a quoted piece."""
    if name.endswith(".py") and (script := script_in(blocks)):
        return script
    fitting = [block for block in blocks if block.language == language_of(name)] or blocks
    longest = max(len(block.code) for block in fitting)
    return [block.code for block in fitting if 2 * len(block.code) > longest][-1]


def _edited(texts: Texts, edit: Edit, before: str) -> tuple[str, str]:
    """An edit is for the file that is named above it, or else for the only one that it fits."""
    lead_in, last_line = _last_lines(before)
    named = _label(lead_in if last_line.startswith("```") else last_line, texts)
    results = {}
    for name in [named] if named else texts:
        with suppress(EditError):
            results[name] = edited(texts[name], edit)
    if len(results) == 1:
        return results.popitem()
    named = named or _mentioned(EDIT.sub("", before), texts)
    if results and not named:
        raise EditError(f"an edit fits {' and '.join(results)}; put its file's name on the line before it")
    named = named or next(iter(texts))
    return named, edited(texts[named], edit)


def _last_lines(text: str) -> list[str]:
    return ["", "", *filter(None, map(str.strip, text.split("\n")))][-2:]


def _label(line: str, texts: Texts) -> str | None:
    """The file whose name is all that the line says."""
    said = DECORATION.sub("", line).removeprefix("./")
    if said in texts:
        return said
    endings = [name for name in texts if PurePosixPath(name).name == said]
    if len(endings) == 1:
        return endings[0]
    if FILE_NAME.fullmatch(said):
        raise EditError(f"it changes {said}, but only {', '.join(texts)} may change")
    return None


def _mentioned(text: str, texts: Texts) -> str | None:
    """The last file that the text names."""
    names = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    found = re.findall(rf"(?<![\w/-])(?:\./)?({names})(?![\w/-]|\.\w)", text)
    return found[-1] if found else None
