"""Cuts a function out of its file with all that it needs, so that repro.py runs the text that the host runs."""

from __future__ import annotations

import ast
import inspect
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator


def names_bound(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [(alias.asname or alias.name).partition(".")[0] for alias in statement.names]
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return [statement.name]
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def names_read(node: ast.AST) -> Iterator[str]:
    """Annotations are never evaluated, so they need nothing."""
    if isinstance(node, ast.Name):
        yield node.id
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in ("annotation", "returns"):
                yield from names_read(child)


def source_of(function: Callable[..., Any], given: Collection[str] = ()) -> str:
    """`given` are the names that the script defines itself."""
    text = inspect.getsource(inspect.getmodule(function) or function)
    lines, statements = text.splitlines(), ast.parse(text).body
    needed: list[ast.stmt] = []
    names = {function.__name__}
    while fresh := [each for each in statements if each not in needed and names.intersection(names_bound(each))]:
        needed += fresh
        names.update(name for each in fresh for name in names_read(each) if name not in given)
    blocks: list[str] = []
    for statement in sorted(needed, key=lambda each: each.lineno):
        first = min(part.lineno for part in [statement, *getattr(statement, "decorator_list", [])]) - 1
        while first > 0 and lines[first - 1].startswith("#"):
            first -= 1
        while first > 0 and blocks and not lines[first - 1]:
            first -= 1
        blocks.append("\n".join(lines[first : statement.end_lineno]))
    return "\n".join(blocks) + "\n"
