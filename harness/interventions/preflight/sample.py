"""Whether a failure on a few rows would also happen on all of them."""

import ast
import re
from collections.abc import Sequence

from harness.interventions.preflight.flow import MAY_SKIP, certain_statements
from harness.interventions.preflight.uses import bindings

WRONG_CALL = re.compile(
    r"TypeError: .*(unexpected keyword argument|missing \d+ required|multiple values for argument)"
    r"|AttributeError: (module|type object) '"
    r"|(ModuleNotFound|Import)Error"
)
UNENCODED_TEXT = re.compile(r"ValueError: (could not convert string to float|.*dtypes .*must be int, float)")
COUNTS_VALUES = {"nunique", "unique", "value_counts"}  # then which columns get encoded may differ


def holds_on_all_rows(
    error: str, lines: Sequence[int], tree: ast.Module, targets: Sequence[str], typical: bool
) -> bool:
    """Only for errors that lie in the code, on a path that no data can avoid."""
    if not lines or not set(lines) <= _unconditional_lines(tree):
        return False
    return _in_the_code(error, tree, targets, typical)


def tests_its_size(tree: ast.Module) -> bool:
    """Whether a script may behave differently on few rows by design, as with `if len(train) > 100_000`."""
    bound = bindings(tree)
    compared = [node for node in ast.walk(tree) if isinstance(node, ast.Compare)]
    for comparison in compared:
        if _has_large_number(comparison):
            return True
        for part in ast.walk(comparison):
            for value in bound.get(getattr(part, "id", ""), []):
                if isinstance(value, ast.Constant | ast.BinOp) and _has_large_number(value):
                    return True
    return False


def _has_large_number(tree: ast.AST) -> bool:
    constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return any(isinstance(value, int | float) and value >= 500 for value in constants)


def _in_the_code(error: str, tree: ast.Module, targets: Sequence[str], typical: bool) -> bool:
    attributes = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    if found := re.match(r"NameError: name '(\w+)' is not defined", error):
        return found[1] not in bindings(tree)
    if found := re.match(r"AttributeError: '([\w.]+)' object has no attribute '(\w+)'", error):
        called = {getattr(node.func, "attr", None) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        return found[1] == "numpy.ndarray" or (found[1] != "NoneType" and found[2] in called)
    if UNENCODED_TEXT.match(error):
        return typical and not attributes & COUNTS_VALUES
    if error.startswith("KeyError"):  # the test table never has the target
        return typical and any(repr(target) in error for target in targets)
    return bool(WRONG_CALL.match(error))


def _unconditional_lines(tree: ast.Module) -> set[int]:
    """The lines that run whenever their function, or the script, does."""
    bodies = [tree.body, *(node.body for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))]
    lines: set[int] = set()
    for body in bodies:
        for statement in certain_statements(body):
            if not any(isinstance(part, MAY_SKIP) for part in ast.walk(statement)):
                lines.update(range(statement.lineno, (statement.end_lineno or statement.lineno) + 1))
    return lines
