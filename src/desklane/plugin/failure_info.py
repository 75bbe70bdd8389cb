"""From what pytest knows of a failure to its message, its line, and what was expected."""

import linecache
import reprlib
from pathlib import Path
from typing import NamedTuple

import pytest

from desklane.driver.action_log import CheckError
from desklane.driver.expectations import ExpectationError
from desklane.errors import DesklaneError
from desklane.records.failure import SourcePlace
from desklane.system.call_stack import Caller, callers_of
from desklane.text import shorten

_LINES_AROUND = 4
_MAX_VALUE = 2000


class Comparison(NamedTuple):
    """The two sides of a plain assert."""

    operator: str
    left: object
    right: object


class FailureInfo(NamedTuple):
    message: str
    is_failed_check: bool = False
    source: SourcePlace | None = None
    expected: str | None = None
    actual: str | None = None
    error: BaseException | None = None


def describe_failure(
    item: pytest.Item,
    excinfo: pytest.ExceptionInfo[BaseException],
    comparison: Comparison | None,
    root: Path,
) -> FailureInfo:
    error = excinfo.value
    callers = error.callers if isinstance(error, CheckError) else callers_of(error)
    source = source_of(callers, getattr(item, "originalname", item.name), root) or _place(
        item.path, (item.location[1] or 0) + 1, root
    )
    message = f"{describe(error)}\n{source.as_details()}"
    expected = actual = None
    if isinstance(error, ExpectationError):
        expected, actual = error.expected, error.actual
    elif isinstance(error, AssertionError) and comparison:
        operator = "" if comparison.operator == "==" else f"{comparison.operator} "
        expected, actual = operator + _shown(comparison.right), _shown(comparison.left)
    return FailureInfo(message, isinstance(error, AssertionError), source, expected, actual, error)


def source_of(callers: list[Caller], test_name: str, root: Path) -> SourcePlace | None:
    """The line of the test, or else of the fixture, with that of the helper that it led to."""
    names = [caller.function for caller in callers]
    if test_name in names:
        callers = callers[names.index(test_name) :]
    else:
        callers = [caller for caller in callers if not caller.function.startswith("pytest_")]
    if not callers:
        return None
    outer, inner = callers[0], callers[-1]
    source = _place(Path(outer.file), outer.line, root)
    if (inner.file, inner.line) != (outer.file, outer.line):
        source.helper = _place(Path(inner.file), inner.line, root)
    return source


def describe(error: BaseException) -> str:
    """The error's message, after its type where the message alone might not tell."""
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
