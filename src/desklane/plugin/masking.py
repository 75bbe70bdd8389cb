"""The hooks that keep secrets out of tests' ids, failures and uncaptured output.

PYTEST_DONT_REWRITE
"""

import linecache
import sys
from collections.abc import Generator, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO, cast

import pytest

from desklane.config.load import load_project
from desklane.config.model import Project
from desklane.config.secret_variables import unset_warnings
from desklane.errors import DesklaneError
from desklane.plugin.passwords import passwords_in
from desklane.redaction import Secret, learn, redact

_PROJECTS = pytest.StashKey[dict[Path, Project]]()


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
