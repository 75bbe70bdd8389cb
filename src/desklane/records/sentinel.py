"""The sentinel's journal, and what it proves of the four oracles that guard the background."""

import itertools
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from desklane.records.cells import Milliseconds, Oracle

GUARDS: tuple[Oracle, ...] = ("focus", "z_order", "cursor", "no_leaked_input")
# This is fifteen heartbeats.
MAX_SILENCE_MS = 3000

_FINDINGS: dict[str, tuple[Oracle, str]] = {
    "focus_lost": ("focus", "the focus was taken from the sentinel"),
    "obscured": ("z_order", "a window came over the sentinel"),
    "pointer": ("cursor", "the pointer was moved"),
    "key": ("no_leaked_input", "a key reached the sentinel"),
    "button": ("no_leaked_input", "a click reached the sentinel"),
    "wheel": ("no_leaked_input", "the wheel reached the sentinel"),
}


class SentinelEvent(Struct, kw_only=True):
    """Something that the sentinel saw.

    It is a line of sentinel.jsonl. Its time counts from the first line, which is "covered".
    """

    schema: Literal["desklane-sentinel/v1"] = "desklane-sentinel/v1"
    t_ms: Milliseconds
    event: Literal[
        "covered",
        "beat",
        "read",
        "focus_lost",
        "focus_gained",
        "obscured",
        "unobscured",
        "uncovered",
        "pointer",
        "key",
        "button",
        "wheel",
    ]
    detail: str = ""

    def when(self) -> str:
        """Return the event's time and detail, for the end of a message."""
        return f"at {self.t_ms:g} ms" + (f" ({self.detail})" if self.detail else "")


class JournalWriter:
    """Writes the journal in the sentinel's process. It ignores events until it is armed."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a", buffering=1, encoding="utf-8", newline="\n")
        self._armed_at: float | None = None

    @property
    def is_armed(self) -> bool:
        return self._armed_at is not None

    def arm(self) -> None:
        """Start the journal anew."""
        self._file.truncate(0)
        self._armed_at = time.monotonic()
        self.note("covered")

    def disarm(self) -> None:
        self._armed_at = None

    def note(self, name: str, detail: str = "") -> None:
        """Append an event, if the journal is armed."""
        if self._armed_at is not None:
            t_ms = int((time.monotonic() - self._armed_at) * 1000)
            entry = {"schema": "desklane-sentinel/v1", "t_ms": t_ms, "event": name}
            self._file.write(json.dumps(entry | ({"detail": detail} if detail else {})) + "\n")


def read_journal(path: Path) -> list[SentinelEvent]:
    """Return the events in a journal that may still be growing."""
    *lines, _unfinished = path.read_text(encoding="utf-8").split("\n")
    return [msgspec.json.decode(line, type=SentinelEvent) for line in lines]


def disturbances(journal: Sequence[SentinelEvent]) -> dict[Oracle, str]:
    """Return, for each guard, the first thing that the sentinel saw against it."""
    found: dict[Oracle, str] = {}
    for entry in journal:
        if entry.event in _FINDINGS:
            guard, what = _FINDINGS[entry.event]
            found.setdefault(guard, f"{what} {entry.when()}")
    return found


def guard_faults(journal: Sequence[SentinelEvent]) -> dict[Oracle, str]:
    """Return why each failed guard failed. All fail if the sentinel may have missed something."""
    fault = _coverage_fault(journal)
    return (dict.fromkeys(GUARDS, fault) if fault else {}) | disturbances(journal)


def _coverage_fault(journal: Sequence[SentinelEvent]) -> str | None:
    if not journal or journal[0].event != "covered":
        return "the sentinel never covered the app"
    for earlier, later in itertools.pairwise(journal):
        if (silence := later.t_ms - earlier.t_ms) > MAX_SILENCE_MS:
            return f"the sentinel's heartbeat stopped for {silence:g} ms {earlier.when()}"
    if journal[-1].event != "read":
        return f"the sentinel's heartbeat stopped {journal[-1].when()}"
    for entry in journal:
        if entry.event in ("uncovered", "obscured"):
            return f"the sentinel's cover was partial {entry.when()}"
    return None
