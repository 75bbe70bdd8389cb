"""The main loop of the sentinel's process, for both X11 and Wayland.

The sentinel stands for a person who works in another window. It shares no code with the driver that
it watches.
"""

import os
import select
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from desklane.records.sentinel import JournalWriter

_BEAT_SECONDS, _RETRY_SECONDS = 0.2, 0.02


class SentinelWindow(Protocol):
    """The sentinel's window on one display server."""

    @property
    def sources(self) -> Sequence[Any]:
        """The sockets on which its events arrive."""

    def show(self) -> int:
        """Show the window, and return the id of its outermost frame."""

    def take_front(self) -> bool:
        """Ask to be in front, and return whether it now covers the screen and has the focus."""

    def sync(self) -> None:
        """Record every event that the display server has had up to now."""

    def await_manager(self) -> None:
        """Do as `sync`, once the window manager has also done what it was asked."""

    def take_events(self) -> None:
        """Record the events that have arrived, without waiting."""


def serve(open_window: Callable[[JournalWriter], SentinelWindow]) -> None:
    """Answer each command on stdin with a line. The journal's path is the first argument."""
    # What a library prints, as Xlib does with its warnings, must go to the log and be no answer.
    answers = os.dup(1)
    os.dup2(2, 1)
    commands = os.fdopen(0, "rb", buffering=0)
    journal = JournalWriter(Path(sys.argv[1]))
    window = open_window(journal)
    next_beat = 0.0
    while True:
        if time.monotonic() >= next_beat:
            window.sync()
            journal.note("beat")
            next_beat = time.monotonic() + _BEAT_SECONDS
        window.take_events()
        left = max(next_beat - time.monotonic(), 0)
        if 0 not in select.select([0, *window.sources], [], [], left)[0]:
            continue
        answer: object = "done"
        match commands.readline().strip():
            case b"show":
                answer = window.show()
            case b"cover":
                journal.disarm()
                while not window.take_front():
                    time.sleep(_RETRY_SECONDS)
                journal.arm()
                window.sync()
                journal.note("beat")
            case b"read":
                # An app's last request for the focus may still lie with the window manager.
                window.await_manager()
                journal.note("read")
                journal.disarm()
            case _:
                return
        os.write(answers, f"{answer}\n".encode())
