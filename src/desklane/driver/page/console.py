"""Collects the errors and failed requests of an app's pages from CDP's events."""

from collections import deque
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

_MAX_MESSAGES = 1000


class PageConsole:
    """The messages that haven't been taken yet. They arrive on the client's thread."""

    def __init__(self) -> None:
        self._errors: deque[str] = deque()
        self._failures: deque[str] = deque()

    async def attach(self, session: "CDPSession") -> None:
        """Subscribe to a page, which first repeats all that it has logged since it loaded."""
        session.on("Runtime.consoleAPICalled", self._on_call)
        session.on("Runtime.exceptionThrown", self._on_exception)
        session.on("Log.entryAdded", self._on_entry)
        await session.send("Runtime.enable")
        await session.send("Log.enable")

    def take(self) -> tuple[list[str], list[str]]:
        """Return the errors and the failed requests since the last call."""
        return _drained(self._errors), _drained(self._failures)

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
