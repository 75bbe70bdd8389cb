"""Collects the errors that an app reports in its output and in the console of its pages."""

import re
from collections import Counter, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from desklane.driver.page.pages import Pages
from desklane.text import printable, shorten

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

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
_MAX_MESSAGES = 1000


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
        # What the pages have sent and nobody has taken yet. It arrives on the client's thread.
        self._errors: deque[str] = deque()
        self._failures: deque[str] = deque()

    def listen(self) -> bool:
        """Start collecting the pages' errors, across navigations. False if no page is reached."""
        return bool(self._pages and self._pages.listen(self._subscribe))

    def take(self) -> ConsoleErrors | None:
        """Return what is new since the last call, or None if the app's pages can't be asked."""
        # All of it each time, since a log that grows too long is cut in its middle.
        found = Counter(errors_in(self._output()))
        errors, self._reported = list(found - self._reported), found
        if self.listen():
            on_pages, failures = _drained(self._errors), _drained(self._failures)
            # A page's uncaught error comes both ways, and this way with its stack.
            errors = [e for e in errors if not any(whole.startswith(e) for whole in on_pages)]
            return ConsoleErrors(errors + on_pages, failures)
        return None if self._needs_pages else ConsoleErrors(errors, [])

    def close(self) -> None:
        if self._pages:
            self._pages.close()

    async def _subscribe(self, session: "CDPSession") -> None:
        """Subscribe to a page's events. It first repeats all that it has logged since it loaded."""
        session.on("Runtime.consoleAPICalled", self._on_call)
        session.on("Runtime.exceptionThrown", self._on_exception)
        session.on("Log.entryAdded", self._on_entry)
        await session.send("Runtime.enable")
        await session.send("Log.enable")

    def _on_call(self, event: dict[str, Any]) -> None:
        if event["type"] in ("error", "assert"):
            _add(self._errors, " ".join(map(_as_text, event["args"])).strip() or "console.error()")

    def _on_exception(self, event: dict[str, Any]) -> None:
        details = event["exceptionDetails"]
        thrown = _as_text(details["exception"]) if "exception" in details else ""
        _add(self._errors, f"{details['text']} {thrown}".strip())

    def _on_entry(self, event: dict[str, Any]) -> None:
        if (entry := event["entry"])["level"] == "error":
            found = self._failures if entry["source"] == "network" else self._errors
            _add(found, f"{entry['text']} {entry.get('url', '')}".strip())


def _add(found: deque[str], text: str) -> None:
    # Repeats of one error, which may be ignored, must not crowd out another.
    if len(found) < _MAX_MESSAGES and text not in found:
        found.append(text)


def _drained(found: deque[str]) -> list[str]:
    return [found.popleft() for _ in range(len(found))]


def _as_text(remote: dict[str, Any]) -> str:
    return str(remote.get("description") or remote.get("value", remote["type"]))
