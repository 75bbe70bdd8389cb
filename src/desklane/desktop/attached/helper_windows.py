"""The sentinel's own process. It stands for a person who works in another window.

It shares no code with the driver that it watches. records/sentinel.py reads its journal.

In the probe's or the sentinel's own process: answering orders while its window lives.
"""

import base64
import json
import queue
import sys
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path


def serve(orders: Mapping[str, Callable[..., object]], work: Callable[[], None]) -> None:
    """`work` handles the window's events for a moment."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line)
        lines.put("")

    threading.Thread(target=listen, daemon=True).start()
    while True:
        work()
        if not lines.empty():
            if not (words := lines.get().split()):
                return
            print(orders[words[0]](*words[1:]) or "", flush=True)


def unpack_pixels(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


CAPTION = "desklane sentinel: the app is behind this window. Its turn images show it."
# Neither system tells a window that another has come over it, so it looks this often.
_LOOK_SECONDS, _BEAT_SECONDS = 0.01, 0.2
# For input and requests that are still on their way.
_SETTLING_SECONDS = 0.1
_COVER_PATIENCE = 0.5


class Watch(ABC):
    def __init__(self) -> None:
        self._journal = Path(sys.argv[1]).open("a", 1, "utf-8", newline="\n")  # noqa: SIM115
        self._armed_at: float | None = None
        self._next_beat = 0.0
        self._place: tuple[float, float] = (0, 0)
        self._had_focus, self._above, self._gap = True, "", ""

    @abstractmethod
    def show(self) -> int:
        """Returns its window's id."""

    @abstractmethod
    def take_events(self, timeout: float) -> None:
        """Tells of them through `note`, `note_focus` and `note_pointer`."""

    @abstractmethod
    def has_focus(self) -> bool: ...

    @abstractmethod
    def window_above(self) -> str:
        """Names one that is over it, the system's own bars aside."""

    @abstractmethod
    def gap(self) -> str:
        """How the window falls short of the screen."""

    @abstractmethod
    def pointer(self) -> tuple[float, float]: ...

    def run(self) -> None:
        serve({"show": self.show, "cover": self._cover, "read": self._read}, self._work)

    def _work(self) -> None:
        self.take_events(_LOOK_SECONDS)
        if self._armed_at is None:
            return
        self.note_focus(self.has_focus())
        self.note_pointer(self.pointer())
        if (gap := self.gap()) and gap != self._gap:
            self.note("uncovered", gap)
        self._gap = gap
        if time.monotonic() >= self._next_beat:
            self.note("beat")
            self._next_beat = time.monotonic() + _BEAT_SECONDS

    def _settle(self) -> None:
        deadline = time.monotonic() + _SETTLING_SECONDS
        while time.monotonic() < deadline:
            self._work()

    def _cover(self) -> str:
        """Returns what it lacks."""
        self._armed_at = None
        deadline = time.monotonic() + _COVER_PATIENCE
        self._settle()
        while lack := self._lack():
            if time.monotonic() > deadline:
                return lack
            self._work()
        self._journal.truncate(0)
        self._place, self._had_focus, self._above, self._gap = self.pointer(), True, "", ""
        self._armed_at, self._next_beat = time.monotonic(), 0
        self.note("covered")
        return ""

    def _lack(self) -> str:
        if not self.has_focus():
            return "it doesn't have the focus"
        return f"{above} is over it" if (above := self.window_above()) else self.gap()

    def _read(self) -> None:
        self._settle()
        self.note("read")
        self._armed_at = None

    def note_focus(self, has_focus: bool) -> None:
        """Looks at the order of the windows too, which changes with the focus."""
        if self._armed_at is None:
            return
        if has_focus != self._had_focus:
            self.note("focus_gained" if has_focus else "focus_lost")
        if (above := self.window_above()) != self._above:
            self.note("obscured" if above else "unobscured", above)
        self._had_focus, self._above = has_focus, above

    def note_pointer(self, place: tuple[float, float]) -> None:
        # Both systems also report motion when only the windows under the pointer have changed.
        if place != self._place:
            self.note("pointer", f"to ({place[0]:g}, {place[1]:g})")
        self._place = place

    def note(self, name: str, detail: str = "") -> None:
        if self._armed_at is not None:
            t_ms = int((time.monotonic() - self._armed_at) * 1000)
            entry = {"schema": "desklane-sentinel/v1", "t_ms": t_ms, "event": name}
            self._journal.write(json.dumps(entry | ({"detail": detail} if detail else {})) + "\n")
