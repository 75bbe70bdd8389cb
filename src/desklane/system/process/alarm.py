"""One alarm clock, which rings in the main thread, even through a sleep.

It rings until it is silenced: a signal that lands on another thread doesn't wake the main one.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_AGAIN_SECONDS = 0.5

if sys.platform == "win32":
    from desklane.system.windows.alarm import SIGNAL, handler_for, set_timer
else:
    SIGNAL = signal.SIGALRM

    def handler_for(on_ring: Callable[[], None]) -> Callable[..., None]:
        def handle(*_: object) -> None:
            __tracebackhide__ = True
            on_ring()

        return handle

    def set_timer(seconds: float, again: float) -> float:
        return signal.setitimer(signal.ITIMER_REAL, seconds, again)[0]


def ring_after(seconds: float) -> None:
    set_timer(seconds, _AGAIN_SECONDS)


def silence() -> float:
    """Returns the seconds that were left; 0 if it wasn't set."""
    return set_timer(0, 0)


@contextmanager
def ringing_after(seconds: float, on_ring: Callable[[], None]) -> Iterator[None]:
    previous = signal.signal(SIGNAL, handler_for(on_ring))
    ring_after(seconds)
    try:
        yield
    finally:
        silence()
        signal.signal(SIGNAL, previous)
