"""The imports, attributes and keyword arguments that a script is sure to use, for the probe to try."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from harness.interventions.preflight.flow import certain_parts, certain_statements

Check = dict[str, Any]
IMPORTS = (ast.Import, ast.ImportFrom)
# With any of these, a name may not mean what the syntax says.
DYNAMIC = {
    "setattr",
    "exec",
    "eval",
    "globals",
    "vars",
    "__import__",
    "importlib",
    "subprocess",
    "mock",
    "site",
}
DYNAMIC_ATTRIBUTES = {
    "sys.path",
    "sys.modules",
    "sys.meta_path",
    "os.system",
    "os.chdir",
    "os.environ",
    "os.putenv",
}


def checks_for(tree: ast.Module) -> list[Check]:
    bound = bindings(tree)
    if _dynamic(tree, bound):
        return []
    imported: set[str] = set()
    checks = []
    for statement in _reached(tree.body, bound, set()):
        if isinstance(statement, IMPORTS):
            checks.append({"line": statement.lineno, "statement": ast.unparse(statement)})
            for name in map(_bound_name, statement.names):
                if _only_imported(bound[name]):
                    imported.add(name)
        for part in certain_parts(statement):
            if isinstance(part, ast.Attribute) and _root(part) in imported:
                checks.append({"line": part.lineno, "path": ast.unparse(part)})
            elif isinstance(part, ast.Call) and part.keywords and (callee := _callee(part, bound, imported)):
                keywords = [keyword.arg for keyword in part.keywords if keyword.arg]
                arguments = {"positional": len(part.args), "keywords": keywords}
                checks.append({"line": part.lineno, **callee, **arguments})
    return checks


def bindings(tree: ast.Module) -> dict[str, list[ast.AST]]:
    """Everything that gives each name a value, in any scope."""
    bound: dict[str, list[ast.AST]] = defaultdict(list)
    values = {node.targets[0]: node.value for node in ast.walk(tree) if isinstance(node, ast.Assign)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound[node.id].append(values.get(node, node))
        elif isinstance(node, IMPORTS):
            for alias in node.names:
                bound[_bound_name(alias)].append(node)
        elif isinstance(node, ast.arg):
            bound[node.arg].append(node)
        elif not isinstance(node, ast.alias) and isinstance(getattr(node, "name", None), str):
            bound[node.name].append(node)  # type: ignore[attr-defined]
    return bound


def _reached(body: list[ast.stmt], bound: dict[str, list[ast.AST]], entered: set[str]) -> Iterator[ast.stmt]:
    """The certain statements of a block, and of the script's own functions that those call."""
    for statement in certain_statements(body):
        for part in certain_parts(statement):
            name = getattr(part.func, "id", "") if isinstance(part, ast.Call) else ""
            match bound.get(name):
                case [ast.FunctionDef(decorator_list=[]) as function] if name not in entered:
                    entered.add(name)
                    if not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function)):
                        yield from _reached(function.body, bound, entered)
        yield statement


def _callee(call: ast.Call, bound: dict[str, list[ast.AST]], imported: set[str]) -> Check | None:
    """A library's function, or a method of a name that only ever holds one library class."""
    if _root(call.func) in imported:
        return {"path": ast.unparse(call.func)}
    if not isinstance(call.func, ast.Attribute):
        return None
    owner = call.func.value
    makers = bound.get(owner.id, []) if isinstance(owner, ast.Name) else [owner]
    classes = set()
    for maker in makers:
        if not isinstance(maker, ast.Call) or _root(maker.func) not in imported:
            return None
        classes.add(ast.unparse(maker.func))
    if len(classes) != 1:
        return None
    return {"path": classes.pop(), "method": call.func.attr}


def _dynamic(tree: ast.Module, bound: dict[str, list[ast.AST]]) -> bool:
    if "*" in bound:
        return True
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.alias(name=name) if name.partition(".")[0] in DYNAMIC:
                return True
            case ast.Constant(value=value) if str(value).endswith(".py"):
                return True
            case ast.Attribute() if ast.unparse(node) in DYNAMIC_ATTRIBUTES or _patches(node, bound):
                return True
            case ast.Import() | ast.ImportFrom() if node not in tree.body:
                if "experimental" in ast.unparse(node):  # such an import adds names to a library
                    return True
    return False


def _patches(node: ast.Attribute, bound: dict[str, list[ast.AST]]) -> bool:
    """Whether it replaces a part of a library, or a model's `fit`."""
    if not isinstance(node.ctx, ast.Store):
        return False
    for maker in bound.get(_root(node) or "", []):
        if _is_import(maker) or (isinstance(maker, ast.Call) and node.attr.startswith("fit")):
            return True
    return False


def _is_import(node: ast.AST) -> bool:
    return isinstance(node, IMPORTS)


def _only_imported(makers: list[ast.AST]) -> bool:
    return all(map(_is_import, makers)) and len(set(map(ast.unparse, makers))) == 1


def _bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _root(node: ast.expr) -> str | None:
    """`a` of `a.b.c`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return getattr(node, "id", None)
