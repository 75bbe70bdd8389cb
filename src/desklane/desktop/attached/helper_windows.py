"""The code that runs inside the probe's and the sentinel's processes, on both systems.

The sentinel stands for a person who works in another window. It shares no code with the driver that
it watches.
"""

import base64
import queue
import sys
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path

from desklane.records.sentinel import JournalWriter

CAPTION = "desklane sentinel: the app is behind this window. Its turn images show it."
# Neither system tells a window that another has come over it, so it checks this often.
_POLL_SECONDS, _BEAT_SECONDS = 0.01, 0.2
# For input and requests that are still on their way.
_SETTLING_SECONDS = 0.1
_COVER_TIMEOUT = 0.5


class SentinelWindow(ABC):
    """The sentinel's window, which keeps the journal. Each system has a subclass."""

    def __init__(self, journal: Path) -> None:
        self._journal = JournalWriter(journal)
        self.note = self._journal.note
        self._next_beat = 0.0
        self._position: tuple[float, float] = (0, 0)
        self._had_focus, self._above, self._gap = True, "", ""

    @abstractmethod
    def show(self) -> int:
        """Show the window, and return its id."""

    @abstractmethod
    def take_events(self, timeout: float) -> None:
        """Handle waiting events, and report them to `note`, `note_focus` and `note_pointer`."""

    @abstractmethod
    def has_focus(self) -> bool: ...

    @abstractmethod
    def window_above(self) -> str:
        """Name a window that is over this one, or return "". The system's bars don't count."""

    @abstractmethod
    def gap(self) -> str:
        """Say how the window fails to cover the screen, or return "" if it covers it."""

    @abstractmethod
    def pointer(self) -> tuple[float, float]: ...

    def run(self) -> None:
        """Answer commands until the owner closes stdin."""
        serve({"show": self.show, "cover": self._cover, "read": self._read}, self._work)

    def _work(self) -> None:
        self.take_events(_POLL_SECONDS)
        if not self._journal.is_armed:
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
        """Arm the journal once the window is in front. Return why it isn't, or else ""."""
        self._journal.disarm()
        deadline = time.monotonic() + _COVER_TIMEOUT
        self._settle()
        while problem := self._cover_problem():
            if time.monotonic() > deadline:
                return problem
            self._work()
        self._position, self._had_focus, self._above, self._gap = self.pointer(), True, "", ""
        self._next_beat = 0
        self._journal.arm()
        return ""

    def _cover_problem(self) -> str:
        if not self.has_focus():
            return "it doesn't have the focus"
        return f"{above} is over it" if (above := self.window_above()) else self.gap()

    def _read(self) -> None:
        self._settle()
        self.note("read")
        self._journal.disarm()

    def note_focus(self, has_focus: bool) -> None:
        """Record a change of the focus, and of the windows above, which change with it."""
        if not self._journal.is_armed:
            return
        if has_focus != self._had_focus:
            self.note("focus_gained" if has_focus else "focus_lost")
        if (above := self.window_above()) != self._above:
            self.note("obscured" if above else "unobscured", above)
        self._had_focus, self._above = has_focus, above

    def note_pointer(self, position: tuple[float, float]) -> None:
        # Both systems also report motion when only the windows under the pointer have changed.
        if position != self._position:
            self.note("pointer", f"to ({position[0]:g}, {position[1]:g})")
        self._position = position


def serve(commands: Mapping[str, Callable[..., object]], work: Callable[[], None]) -> None:
    """Answer each command on stdin with a line. In between, `work` handles the window's events."""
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
            print(commands[words[0]](*words[1:]) or "", flush=True)


def unpack_pixels(text: str) -> bytes:
    """Decode the picture that the probe's `show` command carries."""
    return zlib.decompress(base64.b64decode(text))
