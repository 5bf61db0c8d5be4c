"""The fenced Python blocks of a reply, and the script that they amount to."""

import ast
import builtins
import re
import textwrap
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

OPENING = re.compile(r"(?:^[ \t]*|(?<=[:.] )|(?<!`)(?=`{3,}py))(`{3,}) *([\w+-]*)[^\n`]*\n", re.M | re.I)
PYTHON = ("python", "python3", "py")
IMPORT = re.compile(r"^(import \w|from [\w.]+ import )", re.M)
WRITES = r"\.to_csv\("
RESULTS = (WRITES, r"(?<!sample_)submission\.csv", r"VALIDATION_SCORE")  # what a script ends with
ASIDE = re.compile(r"alternativ|optional|if you (prefer|want|would)", re.I)
MOST_FENCES = 30  # inside one block


def parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@dataclass(eq=False)
class Block:
    language: str
    code: str
    span: range  # in the reply
    lead_in: str  # the prose since the block before

    @cached_property
    def tree(self) -> ast.Module | None:
        return parse(self.code)

    @cached_property
    def lines(self) -> set[str]:
        return {line.strip() for line in self.code.splitlines()} - {""}

    @cached_property
    def results(self) -> set[str]:
        return {pattern for pattern in RESULTS if re.search(pattern, self.code)}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree)) if self.tree else []

    @cached_property
    def uses(self) -> set[str]:
        return {node.id for node in self.nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Load}

    @cached_property
    def defines(self) -> set[str]:
        names = set()
        for node in self.nodes:
            match node:
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.alias(asname=str(name)):
                    names.add(name)
                case ast.AST(name=str(name)):  # type: ignore[misc]
                    names.add(name.partition(".")[0])
        return names

    @property
    def needs(self) -> set[str]:
        return self.uses - self.defines - {"__file__", *vars(builtins)}

    @property
    def imports(self) -> bool:
        return bool(IMPORT.search(self.code))

    @property
    def is_code(self) -> bool:
        return bool(self.tree) or self.imports or len(self.lines) > 2

    def repeats(self, other: "Block") -> bool:
        return 2 * len(self.lines & other.lines) > len(self.lines)


def find_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    position = 0
    while opening := OPENING.search(text, position):
        language = opening[2].lower()
        closing = _closing(text, opening, may_be_python=language in ("", *PYTHON))
        if not closing:
            break
        code = _code(text, opening, closing)
        blocks.append(
            Block(language, code, range(opening.end(), closing.start()), text[position : opening.start()])
        )
        reopens = text[closing.end() : closing.end() + 2].lower() == "py"
        position = closing.start() if reopens else closing.end()
    return blocks


def script_in(blocks: list[Block]) -> str:
    """The main block, with those that are parts of the same script. It need not compile."""
    candidates = [block for block in blocks if block.language in PYTHON and block.lines]
    if not candidates:
        candidates = [block for block in blocks if not block.language and block.imports]
    candidates = [block for block in candidates if block.is_code] or candidates
    if len(candidates) < 2:
        return "".join(block.code for block in candidates)
    main = _main(candidates)
    place = candidates.index(main)
    rest = [main, *_continuation(main, candidates[place + 1 :])]
    return "\n".join(block.code for block in [*_preamble(candidates[:place], rest), *rest])


def _closing(text: str, opening: re.Match[str], may_be_python: bool) -> re.Match[str] | None:
    """The first fence that is in no string or comment."""
    fences = []
    for fence in islice(re.compile(opening[1] + "`*").finditer(text, opening.end()), MOST_FENCES):
        before = text[text.rfind("\n", 0, fence.start()) + 1 : fence.start()]
        if "#" in before and text[fence.end() : fence.end() + 1].strip("\n"):
            continue
        if may_be_python and "#" not in before and parse(_code(text, opening, fence)):
            return fence
        fences.append((fence, not before.strip()))
    for fence, starts_line in fences:
        code = _code(text, opening, fence)
        in_string = may_be_python and (code.count('"""') % 2 or code.count("'''") % 2)
        if starts_line and not in_string:
            return fence
    return fences[0][0] if fences else None


def _code(text: str, opening: re.Match[str], closing: re.Match[str]) -> str:
    return textwrap.dedent(text[opening.end() : closing.start()]).rstrip(" \t")


def _main(blocks: list[Block]) -> Block:
    """The longest block, or the last that is another version of it: models quote a script, then mend it."""
    main = max(blocks, key=lambda block: len(block.code))
    for block in blocks[blocks.index(main) + 1 :]:
        stands_alone = block.imports and not block.needs and block.results >= main.results
        is_version = main.repeats(block) or (main.imports and not main.needs and bool(main.results))
        if block.tree and stands_alone and is_version and not ASIDE.search(block.lead_in):
            main = block
    return main


def _continuation(main: Block, later: list[Block]) -> list[Block]:
    """The blocks up to the last that adds something which the script still lacks."""
    later = [block for block in later if not block.repeats(main)]
    without_asides = [block for block in later if not ASIDE.search(block.lead_in)]
    if any(WRITES in block.results for block in (main, *without_asides)):
        later = without_asides
    results, unused = set(main.results), _functions(main) - main.uses
    end = 0
    for count, block in enumerate(later, start=1):
        only_adds = not results and block.tree and not block.defines & main.defines
        if block.results - results or block.needs & unused or only_adds:
            end = count
        results |= block.results
        unused = (unused | _functions(block)) - block.uses
    return later[:end]


def _preamble(earlier: list[Block], rest: list[Block]) -> list[Block]:
    """The earlier blocks that can run where they stand, unless the script does without them."""
    needed, defined = set(), set()
    for block in rest:
        needed |= block.needs
        defined |= block.defines
    if rest[0].imports and needed <= defined:
        return []
    parts: list[Block] = []
    known: set[str] = set()
    for block in earlier:
        if block.needs <= known and not block.repeats(rest[0]):
            parts.append(block)
            known |= block.defines
    return parts


def _functions(block: Block) -> set[str]:
    statements = block.tree.body if block.tree else []
    return {node.name for node in statements if isinstance(node, ast.FunctionDef)}
