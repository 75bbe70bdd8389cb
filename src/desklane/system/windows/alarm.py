"""Windows has no SIGALRM, and only SIGINT ends a sleep there. So a thread raises that."""

import signal
import threading
import time
from collections.abc import Callable
from types import FrameType

SIGNAL = signal.SIGINT
_rung = threading.Event()


class _Timer(threading.Thread):
    current: "_Timer | None" = None

    def __init__(self, seconds: float, again: float) -> None:
        super().__init__(name="desklane-alarm", daemon=True)
        self.due, self._again = time.monotonic() + seconds, again
        self.cancelled = threading.Event()

    def run(self) -> None:
        while not self.cancelled.wait(max(self.due - time.monotonic(), 0)):
            self.due = time.monotonic() + self._again
            _rung.set()
            signal.raise_signal(SIGNAL)


def set_timer(seconds: float, again: float) -> float:
    """As setitimer does."""
    earlier, _Timer.current = _Timer.current, None
    if earlier:
        earlier.cancelled.set()
        # So that no ring comes after our handler has gone, and passes for Ctrl-C.
        earlier.join()
    if seconds:
        _Timer.current = _Timer(seconds, again)
        _Timer.current.start()
    return max(earlier.due - time.monotonic(), 0.001) if earlier else 0


def handler_for(on_ring: Callable[[], None]) -> Callable[..., None]:
    on_ctrl_c = signal.getsignal(SIGNAL)

    def handle(number: int, frame: FrameType | None) -> None:
        __tracebackhide__ = True
        if _rung.is_set():
            _rung.clear()
            on_ring()
        elif callable(on_ctrl_c):
            on_ctrl_c(number, frame)

    return handle
