"""Turning a signal into an orderly stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from desklane.errors import Interrupted
from desklane.system.signals import stopping_signals


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """The first signal raises Interrupted. A second ends us, and the keepers clean up."""

    def interrupt(number: int, _frame: FrameType | None) -> None:
        for each in previous:
            signal.signal(each, signal.SIG_DFL)
        raise Interrupted(number)

    previous = {number: signal.signal(number, interrupt) for number in stopping_signals()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
