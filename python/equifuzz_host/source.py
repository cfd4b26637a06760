"""Cuts a function out of its file with all that it needs, so that repro.py runs the text that the host runs."""

from __future__ import annotations

import ast
import importlib
import inspect
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from types import ModuleType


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


class Statement(NamedTuple):
    node: ast.stmt
    #: With the comments above it.
    text: str


def statements_of(module: ModuleType) -> Iterator[Statement]:
    """What it takes from the other files of its package stands in place of the import."""
    source = inspect.getsource(module)
    lines = source.splitlines()
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.level > 0 and node.module:
            yield from statements_of(importlib.import_module("." * node.level + node.module, module.__package__))
            continue
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
        while first > 0 and lines[first - 1].startswith("#"):
            first -= 1
        yield Statement(node, "\n".join(lines[first : node.end_lineno]))


def source_of(*functions: Callable[..., Any], given: Collection[str] = ()) -> str:
    """`given` are the names that the script defines itself."""
    modules = dict.fromkeys(sys.modules[function.__module__] for function in functions)
    statements = list({each.text: each for module in modules for each in statements_of(module)}.values())
    needed: list[Statement] = []
    names = {function.__name__ for function in functions}
    while fresh := [each for each in statements if each not in needed and names.intersection(names_bound(each.node))]:
        needed += fresh
        names.update(name for each in fresh for name in names_read(each.node) if name not in given)
    kept = [each for each in statements if each in needed]
    text = ""
    for last, each in zip([*kept[:1], *kept], kept):
        is_apart = any(isinstance(node, (ast.FunctionDef, ast.ClassDef)) for node in (last.node, each.node))
        text += ("\n\n" if is_apart else "") + f"{each.text}\n"
    return text.lstrip()
