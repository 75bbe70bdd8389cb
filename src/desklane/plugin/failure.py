"""Describing a cell's failure from what pytest knows, and capturing the desktop at it."""

import linecache
import reprlib
from pathlib import Path
from typing import NamedTuple

import pytest

from desklane.driver.action_log import CheckError
from desklane.driver.checks import ExpectationError
from desklane.driver.failure_snapshot import FailureSnapshot
from desklane.errors import DesklaneError
from desklane.evidence.recording import Recording
from desklane.plugin.cell_session import CellSession
from desklane.plugin.deadline import time_limit
from desklane.records.failure import (
    DRIVER_LOG,
    FAILURE,
    FAILURE_FOLDER,
    TEST_LOG,
    Failure,
    SourcePlace,
    nothing_captured,
)
from desklane.records.jsonfiles import write_json, write_masked
from desklane.records.recording import evidence_in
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
    """What went wrong in a cell, and where."""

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
    """Describe a test's exception. `comparison` is that of the assert that failed."""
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
    """Return the line of the test or fixture, with that of the helper that it led to."""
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
    """Return the error's message, after its type where the message alone might not be clear."""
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


class FailureCapture:
    """Builds a result's `failure`. For a cell that passes, it touches no disk or desktop."""

    def __init__(self, session: CellSession, recording: Recording) -> None:
        self._session, self._recording = session, recording
        self._failure: Failure | None = None
        self._accounts: list[str] = []
        self.output: list[tuple[str, str]] = []

    def note(self, info: FailureInfo, account: str) -> None:
        """Take a failure, with pytest's account of it. The first one captures the desktop."""
        self._accounts.append(account or info.message)
        if self._failure:
            return
        session = self._session
        if session.desktop and account:
            failure = FailureSnapshot(
                session.desktop, session.apps, self._recording, time_limit
            ).capture()
        else:
            failure = nothing_captured("the cell had no desktop yet" if account else info.message)
        failure.source = info.source
        failure.expected, failure.actual = info.expected, info.actual
        self._failure = failure

    def conclude(self) -> Failure | None:
        """Write the failure's logs and its file, and return it, if there was one."""
        if not (failure := self._failure):
            return None
        sections = [f"--- {title}\n{text}" for title, text in self.output]
        try:
            failure.logs.app = evidence_in(self._recording.folder).log
            failure.logs.test = self._write_log(TEST_LOG, [*self._accounts, *sections])
            failure.logs.driver = self._write_log(DRIVER_LOG, self._recording.notes)
            if not failure.logs.app:
                failure.unavailable["logs.app"] = "the app was never started"
            write_json(self._recording.folder / FAILURE_FOLDER / FAILURE, failure)
        except OSError as error:
            failure.unavailable["logs"] = f"they couldn't be written: {error.strerror}"
        return failure

    def _write_log(self, name: str, lines: list[str]) -> str:
        path, in_bundle = self._recording.failure_file(name)
        write_masked(path, "".join(f"{line}\n" for line in lines))
        return in_bundle
