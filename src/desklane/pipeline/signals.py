"""Turning a signal into an orderly stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

from desklane.errors import Interrupted
from desklane.system.signals import stopping_signals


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
