"""Turning a signal into an orderly stop, in the main thread and in the threads of lanes."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType

from desklane.errors import Interrupted


@dataclass
class _Deferral:
    is_on: bool = False
    pending: Interrupted | None = None


_deferral = _Deferral()
_cancellation: ContextVar["Cancellation | None"] = ContextVar("cancellation", default=None)


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Raise Interrupted at the first signal. A second one ends us, and the keepers clean up."""

    def interrupt(number: int, _frame: FrameType | None) -> None:
        for each in previous:
            signal.signal(each, signal.SIG_DFL)
        _deferral.pending = Interrupted(number)
        if not _deferral.is_on:
            raise_deferred_signal()

    previous = {number: signal.signal(number, interrupt) for number in _stopping_signals()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _deferral.pending = None


def _stopping_signals() -> list[signal.Signals]:
    if sys.platform == "win32":
        return [signal.SIGINT, signal.SIGTERM, signal.SIGBREAK]
    # Under nohup, a hang-up stays ignored.
    is_ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_ignored else [signal.SIGHUP])]


@contextmanager
def deferring_signals() -> Iterator[None]:
    """Put a signal off until the block ends, for work that would lose records if it broke off."""
    was_on, _deferral.is_on = _deferral.is_on, True
    try:
        yield
    finally:
        _deferral.is_on = was_on
    if not was_on:
        raise_deferred_signal()


def raise_deferred_signal() -> None:
    if pending := _deferral.pending:
        _deferral.pending = None
        raise pending


class Cancellation:
    """Passes a signal from the main thread to another, which raises it where that is safe."""

    def __init__(self) -> None:
        self._signal: Interrupted | None = None
        self._was_raised = False

    def cancel(self, interruption: Interrupted) -> None:
        self._signal = interruption

    def check(self) -> None:
        """Raise the signal if one has come. It is raised only once, so that cleanup can run."""
        if self._signal and not self._was_raised:
            self._was_raised = True
            raise self._signal

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let the signal also cut off the waits within the block, such as that for a build."""
        self.check()
        token = _cancellation.set(self)
        try:
            yield
        finally:
            _cancellation.reset(token)


def check_cancellation() -> None:
    """Raise the signal that has cancelled this thread, if it is in an `interruptible` block."""
    if cancellation := _cancellation.get():
        cancellation.check()


def accept_interrupts() -> None:
    """Make `ManagedProcess.interrupt` in our owner raise KeyboardInterrupt here, on any system."""
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)


def leave_signals_to_main_thread() -> None:
    """Block signals in this thread, since one that landed here wouldn't wake the main thread.

    A thread that starts programs must not call this, because they would inherit the block.
    """
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM, signal.SIGINT, signal.SIGTERM])
