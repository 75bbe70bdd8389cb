"""Finding the passwords that are written in a test's source, before a failure shows that source."""

import ast
import re
from collections.abc import Iterator

from desklane.redaction import is_common

_PASSWORD = re.compile(r"pass[ _-]?(word|phrase|code)|passwd|(?<![a-z])(pwd?|pin)(?![a-z])", re.I)
_PASSWORD_NAME = re.compile(rf"(?:{_PASSWORD.pattern})\d*$", re.I)
_TAKES_TEXT = ("fill", "type", "to_have_value")


def passwords_in(source: str) -> Iterator[str]:
    """Yield the literals that go through `secret()`, or that the code around calls a password."""
    module = ast.parse(source)
    constants = [pair for node in module.body for pair in _named_values(node)]
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    others = [node for node in module.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    for part in (*functions, *others):
        yield from _passwords_among(list(ast.walk(part)), constants)


def _passwords_among(nodes: list[ast.AST], constants: list[tuple[str, ast.expr]]) -> Iterator[str]:
    own = [pair for node in nodes for pair in _named_values(node)]

    def meanings(node: ast.expr) -> list[ast.expr]:
        """Return the expression with all that is assigned to the names in it."""
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        return [node, *(value for name, value in (*own, *constants) if name in names)]

    for name, value in own:
        if _PASSWORD_NAME.search(name) and (text := _literal(value)) and not is_common(text):
            yield text
    for call in (node for node in nodes if isinstance(node, ast.Call) and node.args):
        is_secret = ast.unparse(call.func).rpartition(".")[2] == "secret"
        if isinstance(call.func, ast.Attribute) and call.func.attr in _TAKES_TEXT:
            is_secret = any(_PASSWORD.search(ast.unparse(e)) for e in meanings(call.func.value))
        if is_secret and isinstance(call.args[0], ast.Constant | ast.Name):
            yield from filter(None, map(_literal, meanings(call.args[0])))


def _named_values(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            yield name, value
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            yield name, value
        case ast.keyword(arg=str(name), value=value):
            yield name, value
        case ast.Dict(keys=keys, values=values):
            yield from zip(map(_literal, keys), values, strict=True)


def _literal(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
