"""The hooks that keep secrets out of tests' ids, failures and uncaptured output.

A failure shows the test's source, so the passwords that are written there are found first.

PYTEST_DONT_REWRITE
"""

import ast
import linecache
import re
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO, cast

import pytest

from desklane.config.load import load_project
from desklane.config.model import Project
from desklane.config.secret_variables import unset_warnings
from desklane.errors import DesklaneError
from desklane.redaction import Secret, is_common, learn, redact

_PASSWORD = re.compile(r"pass[ _-]?(word|phrase|code)|passwd|(?<![a-z])(pwd?|pin)(?![a-z])", re.I)
_PASSWORD_NAME = re.compile(rf"(?:{_PASSWORD.pattern})\d*$", re.I)
_TAKES_TEXT = ("fill", "type", "to_have_value")
_PROJECTS = pytest.StashKey[dict[Path, Project]]()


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


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Load the config, and so learn its secrets, before a parameter can become part of an id."""
    projects = metafunc.config.stash.setdefault(_PROJECTS, {})
    folder = metafunc.definition.path.parent
    if metafunc.definition.get_closest_marker("cell") and folder not in projects:
        # The cell's declaration reports what is wrong with the config.
        with suppress(DesklaneError):
            projects[folder] = load_project(folder)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    projects = terminalreporter.config.stash.get(_PROJECTS, {}).values()
    for warning in dict.fromkeys(text for each in projects for text in unset_warnings(each)):
        terminalreporter.write_line(f"desklane: {warning}", yellow=True)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    """Learn the passwords in a failure's source, whose fields no action may have found yet."""
    if not (call.excinfo and item.get_closest_marker("cell")):
        return
    paths = {item.path, *(Path(entry.path) for entry in call.excinfo.traceback)}
    for path in paths:
        is_library = "site-packages" in path.parts or path.is_relative_to(Path(__file__).parents[1])
        if path.is_relative_to(item.config.rootpath) and not is_library:
            with suppress(SyntaxError, ValueError, RecursionError):
                for password in passwords_in("".join(linecache.getlines(str(path)))):
                    learn(Secret(password), for_steps=False)


@pytest.hookimpl(wrapper=True, trylast=True)
def _mask_uncaptured_output(item: pytest.Item) -> Generator[None]:
    is_shown = item.config.getoption("capture", "no") in ("no", "tee-sys")
    if not (is_shown and item.get_closest_marker("cell")):
        return (yield)
    out, err = _MaskedStream(sys.stdout), _MaskedStream(sys.stderr)
    sys.stdout, sys.stderr = cast("TextIO", out), cast("TextIO", err)
    try:
        return (yield)
    finally:
        # A fixture such as capsys may have put a stream of its own there, which has to stay.
        for name, stream in (("stdout", out), ("stderr", err)):
            if getattr(sys, name) is stream:
                stream.flush()
                setattr(sys, name, stream.target)


pytest_runtest_setup = pytest_runtest_call = pytest_runtest_teardown = _mask_uncaptured_output


class _MaskedStream:
    """A text stream that passes whole lines on, masked, so that no secret slips by in halves."""

    def __init__(self, target: TextIO) -> None:
        self.target = target
        self._unfinished = ""

    def write(self, text: str) -> int:
        lines, newline, self._unfinished = (self._unfinished + text).rpartition("\n")
        self.target.write(redact(lines + newline))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        # The start of a secret is found at an ellipsis.
        self.target.write(redact(f"{self._unfinished}…").removesuffix("…"))
        self._unfinished = ""
        self.target.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.target, name)
