"""The sentinel's journal, and what it proves of the four oracles that guard the background."""

import itertools
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from desklane.records.cells import Milliseconds, Oracle

GUARDS: tuple[Oracle, ...] = ("focus", "z_order", "cursor", "no_leaked_input")
# Fifteen heartbeats.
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
    """A line of sentinel.jsonl. Its time counts from the first line, which is "covered"."""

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
        return f"at {self.t_ms:g} ms" + (f" ({self.detail})" if self.detail else "")


def disturbances(journal: Sequence[SentinelEvent]) -> dict[Oracle, str]:
    """For each guard, the first thing that the sentinel saw against it."""
    found: dict[Oracle, str] = {}
    for entry in journal:
        if entry.event in _FINDINGS:
            guard, what = _FINDINGS[entry.event]
            found.setdefault(guard, f"{what} {entry.when()}")
    return found


def guard_faults(journal: Sequence[SentinelEvent]) -> dict[Oracle, str]:
    """Why each guard that failed did. A sentinel that might have missed something fails all."""
    blindness = _blindness(journal)
    return (dict.fromkeys(GUARDS, blindness) if blindness else {}) | disturbances(journal)


def _blindness(journal: Sequence[SentinelEvent]) -> str | None:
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
