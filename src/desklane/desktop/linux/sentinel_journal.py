"""What a sentinel's process does on any display server: it takes orders and keeps its journal.

It stands for a person who works in another window, and shares no code with the driver that it
watches. records/sentinel.py reads the journal.
"""

import json
import os
import select
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

_BEAT_SECONDS, _RETRY_SECONDS = 0.2, 0.02


class Journal:
    def __init__(self, path: Path) -> None:
        self._file = path.open("a", buffering=1)
        self._armed_at: float | None = None

    def arm(self) -> None:
        self._file.truncate(0)
        self._armed_at = time.monotonic()
        self.note("covered")

    def disarm(self) -> None:
        self._armed_at = None

    def note(self, name: str, detail: str = "") -> None:
        if self._armed_at is not None:
            t_ms = int((time.monotonic() - self._armed_at) * 1000)
            entry = {"schema": "desklane-sentinel/v1", "t_ms": t_ms, "event": name}
            self._file.write(json.dumps(entry | ({"detail": detail} if detail else {})) + "\n")


class Watcher(Protocol):
    @property
    def sources(self) -> Sequence[Any]:
        """What to wait on for events."""

    def show(self) -> int:
        """Returns the id of its outermost window."""

    def take_front(self) -> bool:
        """Whether it now covers the screen and has the focus."""

    def sync(self) -> None:
        """Take all the events up to now."""

    def await_manager(self) -> None:
        """The same, once the window manager has also done what it was asked."""

    def take_events(self) -> None: ...


def serve(watcher: Watcher, journal: Journal, answers: int) -> None:
    """Reads orders from stdin, and answers each with a line. Its owner has the deadlines."""
    next_beat = 0.0
    while True:
        if time.monotonic() >= next_beat:
            watcher.sync()
            journal.note("beat")
            next_beat = time.monotonic() + _BEAT_SECONDS
        watcher.take_events()
        left = max(next_beat - time.monotonic(), 0)
        if 0 not in select.select([0, *watcher.sources], [], [], left)[0]:
            continue
        answer: object = "done"
        match os.read(0, 64).split():
            case [b"show", *_]:
                answer = watcher.show()
            case [b"cover", *_]:
                journal.disarm()
                while not watcher.take_front():
                    time.sleep(_RETRY_SECONDS)
                journal.arm()
                watcher.sync()
                journal.note("beat")
            case [b"read", *_]:
                # An app's last request for the focus may still lie with the window manager.
                watcher.await_manager()
                journal.note("read")
                journal.disarm()
            case _:
                return
        os.write(answers, f"{answer}\n".encode())
