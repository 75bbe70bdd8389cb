"""Collects the errors that an app reports in its output and in the console of its pages."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from desklane.driver.page.pages import Pages
from desklane.text import printable, shorten

_ERRORS = re.compile(
    "|".join(
        [
            r"Traceback \(most recent call last\):\n(?:[ \t].*\n)*.*",
            r"^.*\b(?:CRITICAL|ERROR)(?: \(recursed\))? \*\*:.*",  # GLib
            r"^.*\bASSERT(?:: \"| failure in ).*",  # Qt
            r"^(?:\[?(?:qt\.)?(?i:fatal)\]?:? |Fatal Python error|QWidget: Must construct).*",
            r"^\S+\.(?:qml|js):\d+(?::\d+)?: \w*Error\b.*",
            r"^.*\bCONSOLE (?:JS )?ERROR\b.*",  # WebKit
            r"^thread '.*panicked at .*(?:\n.*)?",
            r"^(?:Exception in thread |Unhandled [Ee]xception\b|panic: |Uncaught ).*",
            r"^.*(?:UnhandledPromiseRejection|Unhandled Exception:|JS ERROR:).*",
            r'(?<=] ")Uncaught .*?(?=", source: |$)',  # Chromium
            r"^js: Uncaught .*",  # Qt WebEngine
            r"^terminate called after throwing .*(?:\n +what\(\): .*)?",
            r"^\S+:\d+:in [`'].*\(\w*(?:Error|Exception)\)$",  # Ruby
        ]
    ),
    re.M,
)
_MAX_LINE, _MAX_ERROR = 1000, 2000


class ConsoleErrors(NamedTuple):
    """What has gone wrong in an app and in its pages."""

    errors: list[str]
    network_failures: list[str]


def errors_in(output: str) -> list[str]:
    """Return the uncaught exceptions and other errors in an app's output."""
    text = "\n".join(line[:_MAX_LINE] for line in printable(output).split("\n"))
    return [shorten(found.strip(), _MAX_ERROR) for found in _ERRORS.findall(text)]


class Console:
    """The errors of one app and its pages. `output` returns all that the app has printed."""

    def __init__(
        self, output: Callable[[], str], pages: Pages | None, *, needs_pages: bool
    ) -> None:
        self._output, self._pages, self._needs_pages = output, pages, needs_pages
        self._reported: Counter[str] = Counter()

    def listen(self) -> bool:
        """Start collecting the pages' errors, across navigations. False if no page is reached."""
        return bool(self._pages and self._pages.listen())

    def take(self) -> ConsoleErrors | None:
        """Return what is new since the last call, or None if the app's pages can't be asked."""
        # All of it each time, since a log that grows too long is cut in its middle.
        found = Counter(errors_in(self._output()))
        errors, self._reported = list(found - self._reported), found
        if self._pages and self.listen():
            on_pages, failures = self._pages.console.take()
            # A page's uncaught error comes both ways, and this way with its stack.
            errors = [e for e in errors if not any(whole.startswith(e) for whole in on_pages)]
            return ConsoleErrors(errors + on_pages, failures)
        return None if self._needs_pages else ConsoleErrors(errors, [])

    def close(self) -> None:
        if self._pages:
            self._pages.close()
