"""Reads a test's source, for what its values can't tell: constant checks and empty handlers."""

import ast
import functools
import linecache
from typing import Literal

from desklane.system.call_stack import is_project_file

Handling = Literal["handled", "ignored", "retried"]

_CONSTANT_NODES = (
    *(ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare),
)
_ALWAYS_TRUE = {
    ast.Lambda: "a lambda is always true",
    ast.GeneratorExp: "a generator is always true",
    ast.JoinedStr: "an f-string is text, not a condition",
}
# A handler that only calls these reports the error, at best, and lets the cell go on.
_REPORTING_CALLS = {
    *("print", "print_exc", "sleep", "screenshot", "warn"),
    *("debug", "info", "warning", "error", "exception", "log"),
}


@functools.cache
def parsed(filename: str) -> ast.Module:
    """Return the file's syntax tree, which is empty if the file can't be read or parsed."""
    try:
        return ast.parse("".join(linecache.getlines(filename)))
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


@functools.cache
def nodes_at(filename: str, line: int) -> list[ast.stmt | ast.expr]:
    """Return the statements and expressions that span the line, from the outermost inwards."""
    return [
        node
        for node in ast.walk(parsed(filename))
        if isinstance(node, ast.stmt | ast.expr) and _spans(node, line)
    ]


def _spans(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def last_name(node: ast.AST) -> str:
    """Return the `c` of `c`, `a.b.c` and `a.b.c()`, and "" for any other expression."""
    match node:
        case ast.Call(func=function):
            return last_name(function)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def is_constant(node: ast.expr) -> bool:
    """Whether the expression consists of literals and operators alone."""
    parts = (part for part in ast.walk(node) if isinstance(part, ast.expr))
    return all(isinstance(part, _CONSTANT_NODES) for part in parts)


def is_same_variable(left: ast.expr, right: ast.expr) -> bool:
    """Whether both are one name or attribute. Two equal calls may well give different values."""
    has_call = any(isinstance(part, ast.Call) for part in ast.walk(left))
    return not has_call and ast.dump(left) == ast.dump(right)


def why_always_true(condition: ast.expr) -> str | None:
    """Say why a condition that has just held could never have failed, or return None."""
    match condition:
        case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items) if any(
            not isinstance(item, ast.Starred) for item in items
        ):
            return f"a {type(condition).__name__.lower()} that isn't empty is always true"
        case ast.Dict(keys=keys) if any(keys):
            return "a dict that isn't empty is always true"
        case ast.BoolOp(op=ast.Or(), values=options):
            for option in options:
                is_false = isinstance(option, ast.Constant) and not option.value
                is_literal = isinstance(option, ast.Constant) or not is_constant(option)
                if is_literal and not is_false and why_always_true(option):
                    return f"`or {ast.unparse(option)}` makes it always true"
        case ast.BoolOp(op=ast.And(), values=parts) if all(map(why_always_true, parts)):
            return "each of its parts is always true"
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.LtE() | ast.GtE()], [right]) if (
            is_same_variable(left, right)
        ):
            return "it compares a value with itself"
        case ast.Compare(ast.Call() as call, [ast.GtE()], [ast.Constant(value=0)]) if last_name(
            call
        ) in ("len", "count"):
            return "a count is never below 0"
    return "it is a constant" if is_constant(condition) else _ALWAYS_TRUE.get(type(condition))


def handling_of(error: BaseException) -> Handling:
    """Return what the code that caught the error did about it."""
    # A traceback starts at the frame in which its exception was caught.
    caught = error.__traceback__
    if not (caught and is_project_file(caught.tb_frame.f_code.co_filename)):
        return "handled"
    line, names = caught.tb_lineno, {kind.__name__ for kind in type(error).__mro__}

    def matches(kinds: ast.AST | None) -> bool:
        return kinds is None or any(last_name(part) in names for part in ast.walk(kinds))

    for node in reversed(nodes_at(caught.tb_frame.f_code.co_filename, line)):
        if not (isinstance(node, ast.With | ast.Try) and any(_spans(s, line) for s in node.body)):
            continue
        if isinstance(node, ast.With):
            managers = [item.context_expr for item in node.items if matches(item.context_expr)]
            if not managers:
                continue
            is_ignored, success_path = last_name(managers[-1]) == "suppress", node.body
        else:
            if not (handler := next((h for h in node.handlers if matches(h.type)), None)):
                continue
            is_ignored = all(map(_does_nothing, handler.body))
            success_path = node.body + node.orelse
        if not is_ignored:
            return "handled"
        # Code that notes its success, or leaves on it, may well try again after a failure.
        later = [step for step in success_path if step.lineno > line]
        return "retried" if any(map(_marks_success, later)) else "ignored"
    return "handled"


def _marks_success(statement: ast.stmt) -> bool:
    sets_flag = isinstance(statement, ast.Assign) and is_constant(statement.value)
    return sets_flag or isinstance(statement, ast.Break | ast.Return)


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call() as call):
            return last_name(call) in _REPORTING_CALLS
        case ast.Pass() | ast.Continue() | ast.Break() | ast.Return(value=None) | ast.Expr():
            return True
    return False
