"""Turning a signal into an orderly stop.

The signals that ask a process to stop, and the thread that acts on them.

What each of our threads does first.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

from desklane.errors import Interrupted


def stopping_signals() -> list[signal.Signals]:
    if sys.platform == "win32":
        return [signal.SIGINT, signal.SIGTERM, signal.SIGBREAK]
    # Under nohup, a hang-up stays ignored.
    is_ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_ignored else [signal.SIGHUP])]


def heed_interrupts() -> None:
    """Let our owner's `Kept.interrupt` raise KeyboardInterrupt here."""
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)


def leave_signals_to_main_thread() -> None:
    """A signal that landed on another wouldn't wake the main thread, which has to act on it."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM, signal.SIGINT, signal.SIGTERM])


@dataclass
class _Hold:
    is_on: bool = False
    waiting: Interrupted | None = None


_hold = _Hold()


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """The first signal raises Interrupted. A second ends us, and the keepers clean up."""

    def interrupt(number: int, _frame: FrameType | None) -> None:
        for each in previous:
            signal.signal(each, signal.SIG_DFL)
        _hold.waiting = Interrupted(number)
        if not _hold.is_on:
            raise_held_signal()

    previous = {number: signal.signal(number, interrupt) for number in stopping_signals()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _hold.waiting = None


def raise_held_signal() -> None:
    waiting, _hold.waiting = _hold.waiting, None
    if waiting:
        raise waiting


@contextmanager
def holding_signals() -> Iterator[None]:
    """For work that would lose records if it broke off. A signal is raised at its end."""
    was_on, _hold.is_on = _hold.is_on, True
    try:
        yield
    finally:
        _hold.is_on = was_on
    if not was_on:
        raise_held_signal()


@contextmanager
def heeding_signals() -> Iterator[None]:
    """For a long wait within a hold. It must not span a yield to the schedule."""
    was_on, _hold.is_on = _hold.is_on, False
    try:
        raise_held_signal()
        yield
    finally:
        _hold.is_on = was_on
