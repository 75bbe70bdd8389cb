"""A timer that calls a function in the main thread, even during a sleep.

It repeats until it is cancelled, since a signal that lands on another thread doesn't wake the main
one.
"""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_REPEAT_SECONDS = 0.5

if sys.platform == "win32":
    # Windows has no SIGALRM, and only SIGINT ends a sleep there. So a thread raises that.
    _SIGNAL = signal.SIGINT
    _rung = threading.Event()

    class _Timer(threading.Thread):
        """A thread that raises the signal when it is due, and again after each interval."""

        current: "_Timer | None" = None

        def __init__(self, seconds: float, interval: float) -> None:
            super().__init__(name="desklane-alarm", daemon=True)
            self.due, self._interval = time.monotonic() + seconds, interval
            self.cancelled = threading.Event()

        def run(self) -> None:
            while not self.cancelled.wait(max(self.due - time.monotonic(), 0)):
                self.due = time.monotonic() + self._interval
                _rung.set()
                signal.raise_signal(_SIGNAL)

    def _set_timer(seconds: float, interval: float) -> float:
        """Set or cancel the timer, and return the time that was left, as setitimer does."""
        earlier, _Timer.current = _Timer.current, None
        if earlier:
            earlier.cancelled.set()
            # So that no ring comes after our handler has gone, and passes for Ctrl-C.
            earlier.join()
        if seconds:
            _Timer.current = _Timer(seconds, interval)
            _Timer.current.start()
        return max(earlier.due - time.monotonic(), 0.001) if earlier else 0

    def _handler_for(on_ring: Callable[[], None]) -> Callable[..., None]:
        on_ctrl_c = signal.getsignal(_SIGNAL)

        def handle(number: int, frame: FrameType | None) -> None:
            __tracebackhide__ = True
            if _rung.is_set():
                _rung.clear()
                on_ring()
            elif callable(on_ctrl_c):
                on_ctrl_c(number, frame)

        return handle

else:
    _SIGNAL = signal.SIGALRM

    def _handler_for(on_ring: Callable[[], None]) -> Callable[..., None]:
        def handle(*_: object) -> None:
            __tracebackhide__ = True
            on_ring()

        return handle

    def _set_timer(seconds: float, interval: float) -> float:
        return signal.setitimer(signal.ITIMER_REAL, seconds, interval)[0]


def ring_after(seconds: float) -> None:
    """Set the alarm anew, inside a `ringing_after` block."""
    _set_timer(seconds, _REPEAT_SECONDS)


def cancel() -> float:
    """Cancel the alarm. Return the seconds that were left, or 0 if it wasn't set."""
    return _set_timer(0, 0)


@contextmanager
def ringing_after(seconds: float, on_ring: Callable[[], None]) -> Iterator[None]:
    """Call `on_ring` in the main thread if the block lasts longer than `seconds`."""
    previous = signal.signal(_SIGNAL, _handler_for(on_ring))
    ring_after(seconds)
    try:
        yield
    finally:
        cancel()
        signal.signal(_SIGNAL, previous)
