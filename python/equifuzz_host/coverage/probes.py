"""Inserts a call at each point of a module's syntax tree. Every node of the module keeps its position."""

from __future__ import annotations

import ast
from typing import Any, Sequence, TypeVar

Node = TypeVar("Node", bound=ast.AST)

#: These may be read back as text, or allow no call.
UNTOUCHED = {"annotation", "returns", "type_params", "pattern", "ctx", "op", "ops"}
#: After one of these, the next statement may not run.
INTERRUPTING = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom)
JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Assert, ast.Import, ast.ImportFrom)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
#: Arms 0 and 1 of a line are the two ways out of its statement.
FIRST_INNER_ARM = 2


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def is_compound(test: ast.expr) -> bool:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return is_compound(test.operand)
    return isinstance(test, ast.BoolOp)


def placed(node: Node, at: ast.AST) -> Node:
    return ast.copy_location(node, at)


class Probes:
    """`name(i)` notes the point `i` and gives None. The module's own code runs in the context `{name}importing__`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.points: list[dict[str, Any]] = []
        self.scope: list[str] = []
        self.inner_arms: dict[int, int] = {}
        #: Those of the point that the code being read belongs to.
        self.lines: set[int] = set()
        self.may_leave = False

    def module(self, tree: ast.Module) -> ast.Module:
        futures = [at for at, node in enumerate(tree.body) if getattr(node, "module", None) == "__future__"]
        head = futures[-1] + 1 if futures else sum(map(is_docstring, tree.body[:1]))
        if rest := tree.body[head:]:
            context = ast.withitem(placed(ast.Name(f"{self.name}importing__", ast.Load()), rest[0]), None)
            tree.body[head:] = [placed(ast.With([context], self.suite(rest)), rest[0])]
        return tree

    def probe(self, at: ast.AST, branch: tuple[int, int] | None = None) -> ast.expr:
        """Begins a new point."""
        self.lines = set()
        index = placed(ast.Constant(len(self.points)), at)
        arm = {"branch": {"line": branch[0], "arm": branch[1]}} if branch else {}
        self.points.append({"lines": self.lines, "function": ".".join(self.scope) or "<module>", **arm})
        return placed(ast.Call(placed(ast.Name(self.name, ast.Load()), at), [index], []), at)

    def inner_arm(self, line: int) -> tuple[int, int]:
        self.inner_arms[line] = self.inner_arms.get(line, FIRST_INNER_ARM - 1) + 1
        return line, self.inner_arms[line]

    def suite(
        self, body: Sequence[ast.stmt], branch: tuple[int, int] | None = None, heading: int | None = None
    ) -> list[ast.stmt]:
        """Statements share a point as long as none can keep the next from running."""
        probed: list[ast.stmt] = []
        for at, node in enumerate(body):
            if at == 0 or self.may_leave:
                probed.append(placed(ast.Expr(self.probe(node, branch if at == 0 else None)), node))
            if at == 0 and heading:
                self.lines.add(heading)
            self.may_leave = isinstance(node, JUMPS)
            self.statement(node)
            probed.append(node)
        self.may_leave = True
        return probed

    def statement(self, node: Any) -> None:
        self.lines.add(node.lineno)
        kind = type(node).__name__
        if kind in ("FunctionDef", "AsyncFunctionDef", "ClassDef"):
            self.definition(node)
        elif kind in ("If", "While", "For", "AsyncFor"):
            self.fork(node)
        elif kind in ("Try", "TryStar"):
            node.body = self.suite(node.body)
            for handler in node.handlers:
                handler.body = self.suite(handler.body, heading=handler.lineno)
            node.orelse, node.finalbody = self.suite(node.orelse), self.suite(node.finalbody)
        elif kind in ("With", "AsyncWith"):
            self.fields(node, but="body")
            node.body = self.suite(node.body)
        elif kind == "Match":
            node.subject = self.expression(node.subject)
            for case in node.cases:
                case.guard = case.guard and self.operands(case.guard)
                case.body = self.suite(case.body, (case.pattern.lineno, 0), case.pattern.lineno)
        elif kind == "Assert":
            # Its message is only made when it fails.
            node.test = self.condition(node.test)
        elif kind != "TypeAlias":
            self.fields(node)

    def definition(self, node: Any) -> None:
        self.fields(node, but="body")
        outer = self.lines, self.may_leave or bool(node.decorator_list) or isinstance(node, ast.ClassDef)
        head = int(is_docstring(node.body[0]))
        self.scope.append(node.name)
        node.body[head:] = self.suite(node.body[head:])
        self.scope.pop()
        self.lines, self.may_leave = outer

    def fork(self, node: Any) -> None:
        """An `else` is added where there is none. That of a loop runs when the loop has run out."""
        if hasattr(node, "test"):
            node.test = self.condition(node.test)
        else:
            node.iter = self.expression(node.iter)
        if isinstance(getattr(node, "test", None), ast.Constant):
            node.body, node.orelse = self.suite(node.body), self.suite(node.orelse)
            return
        node.body = self.suite(node.body, (node.lineno, 0))
        otherwise = (node.lineno, 1)
        node.orelse = self.suite(node.orelse, otherwise) or [placed(ast.Expr(self.probe(node, otherwise)), node)]

    def condition(self, test: ast.expr) -> ast.expr:
        """For a test whose outcome has points already."""
        return self.operands(test) if is_compound(test) else self.expression(test)

    def operands(self, test: ast.expr) -> ast.expr:
        """Gives each operand a point for true and one for false. Only the truth of the result is kept."""
        if isinstance(test, ast.BoolOp):
            test.values = [self.operands(value) for value in test.values]
            return test
        if isinstance(test, ast.UnaryOp) and is_compound(test):
            test.operand = self.operands(test.operand)
            return test
        outer = self.lines
        true = placed(ast.UnaryOp(ast.Not(), self.probe(test, self.inner_arm(test.lineno))), test)
        own = self.lines
        false = self.probe(test, self.inner_arm(test.lineno))
        self.points[-1]["lines"] = self.lines = own
        probed = placed(ast.IfExp(self.expression(test), true, false), test)
        self.lines = outer
        return probed

    def optional(self, node: ast.expr, branch: tuple[int, int] | None = None) -> ast.expr:
        """For a part of an expression that may not be evaluated."""
        outer = self.lines
        probed = placed(ast.BoolOp(ast.Or(), [self.probe(node, branch), self.expression(node)]), node)
        self.lines = outer
        return probed

    def expression(self, node: Any) -> Any:
        if hasattr(node, "lineno"):
            # In a chain of calls, the attribute's name is all that a line may have.
            self.lines.add((type(node) is ast.Attribute and node.end_lineno) or node.lineno)
        if isinstance(node, INTERRUPTING):
            self.may_leave = True
        if isinstance(node, ast.IfExp):
            node.test = self.condition(node.test)
            node.body = self.optional(node.body, self.inner_arm(node.lineno))
            node.orelse = self.optional(node.orelse, self.inner_arm(node.lineno))
        elif isinstance(node, ast.BoolOp):
            # A predicate often returns its guard. The last operand's truth is not ours to ask for.
            first, *others = node.values
            node.values = [self.expression(first), *(self.optional(x, self.inner_arm(x.lineno)) for x in others)]
        elif isinstance(node, ast.Lambda):
            self.fields(node.args)
            node.body = self.optional(node.body)
        elif isinstance(node, COMPREHENSIONS):
            self.comprehension(node)
        else:
            self.fields(node)
        return node

    def comprehension(self, node: Any) -> None:
        for generator in node.generators:
            generator.iter = self.expression(generator.iter)
            generator.ifs = [self.operands(test) for test in generator.ifs]
        for field in ("elt", "key", "value"):
            if part := getattr(node, field, None):
                # A probe for each element is dear, and only needed for a line of its own.
                is_apart = part.end_lineno > node.lineno and not isinstance(part, ast.Starred)
                setattr(node, field, self.optional(part) if is_apart else self.expression(part))

    def fields(self, node: ast.AST, but: str = "") -> None:
        for field in node._fields:
            if field != but and field not in UNTOUCHED:
                value = getattr(node, field, None)
                for child in value if type(value) is list else (value,):
                    if isinstance(child, ast.AST):
                        self.expression(child)


def probed(source: bytes, name: str) -> tuple[ast.Module, list[dict[str, Any]]]:
    probes = Probes(name)
    tree = probes.module(ast.parse(source))
    return tree, [{**point, "lines": sorted(point["lines"])} for point in probes.points]
