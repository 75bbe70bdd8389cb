"""From what pytest knows of a failure to its message, its line, and what was expected."""

import linecache
import reprlib
from pathlib import Path
from typing import NamedTuple

import pytest

from desklane.driver.expectations import ExpectationError
from desklane.errors import DesklaneError
from desklane.records.failure import SourcePlace
from desklane.text import shorten

_LINES_AROUND = 4
_MAX_VALUE = 2000


class Comparison(NamedTuple):
    """The two sides of a plain assert."""

    operator: str
    left: object
    right: object


class Blame(NamedTuple):
    message: str
    is_failed_check: bool = False
    source: SourcePlace | None = None
    expected: str | None = None
    actual: str | None = None


def blame(
    item: pytest.Item,
    excinfo: pytest.ExceptionInfo[BaseException],
    comparison: Comparison | None,
    root: Path,
) -> Blame:
    error = excinfo.value
    lines = [entry.lineno + 1 for entry in excinfo.traceback if entry.path == item.path]
    source = _place(item.path, lines[-1] if lines else (item.location[1] or 0) + 1, root)
    message = f"{_describe(error)}\n  at:     {source.path}:{source.line}"
    expected = actual = None
    if isinstance(error, ExpectationError):
        expected, actual = error.expected, error.actual
    elif isinstance(error, AssertionError) and comparison:
        operator = "" if comparison.operator == "==" else f"{comparison.operator} "
        expected, actual = operator + _shown(comparison.right), _shown(comparison.left)
    return Blame(message, isinstance(error, AssertionError), source, expected, actual)


def _describe(error: BaseException) -> str:
    if isinstance(error, pytest.FixtureLookupError):
        return f'there is no fixture "{error.argname}"'
    is_plain = isinstance(error, DesklaneError | AssertionError | pytest.fail.Exception)
    return str(error) if is_plain and str(error) else f"{type(error).__name__}: {error}"


def _shown(value: object) -> str:
    # Unlike repr(), it survives a value whose own repr raises.
    writer = reprlib.Repr()
    writer.maxstring = writer.maxother = writer.maxlong = _MAX_VALUE
    writer.maxlist = writer.maxtuple = writer.maxdict = writer.maxset = 50
    return shorten(writer.repr(value), _MAX_VALUE)


def _place(path: Path, line: int, root: Path) -> SourcePlace:
    start = max(line - _LINES_AROUND, 1)
    excerpt = linecache.getlines(str(path))[start - 1 : line + _LINES_AROUND]
    return SourcePlace(
        path=(path.relative_to(root) if path.is_relative_to(root) else path).as_posix(),
        line=line,
        excerpt_start=start,
        excerpt=[shorten(text.rstrip(), 400) for text in excerpt],
    )
