"""A cell's time limit, which holds for a hang in C as well as in Python."""

import faulthandler
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pytest

from desklane.errors import OutOfTimeError
from desklane.messages import GRACE_SECONDS
from desklane.system.process import alarm


class Deadline:
    """The time limit of the cell that is running."""

    def __init__(self) -> None:
        self._limit = 0.0
        self._ends: float | None = None
        self._stack_file: BinaryIO | None = None

    def start(self, seconds: float, stack_log: Path | None) -> None:
        """Start the clock. With `stack_log`, a process that ignores it logs its stack and ends."""
        self._limit = seconds
        self._ends = None if _is_debugging() and not stack_log else time.monotonic() + seconds
        if stack_log:
            self._stack_file = stack_log.open("ab")
            faulthandler.dump_traceback_later(
                seconds + GRACE_SECONDS, exit=True, file=self._stack_file
            )

    @contextmanager
    def enforced(self, at_least: float = 0.001) -> Iterator[None]:
        """Fail the block at the limit. It is only for the cell's code, not for pytest's own."""
        if self._ends is None:
            yield
            return
        with alarm.ringing_after(max(self._ends - time.monotonic(), at_least), self._expire):
            yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock during the block."""
        left = alarm.cancel()
        try:
            yield
        finally:
            if left and self._ends is not None:
                self._ends = time.monotonic() + left
                alarm.ring_after(left)

    def cancel(self) -> None:
        self._ends = None
        alarm.cancel()
        if self._stack_file:
            faulthandler.cancel_dump_traceback_later()
            self._stack_file.close()
            self._stack_file = None

    def _expire(self) -> None:
        __tracebackhide__ = True
        alarm.cancel()
        pytest.fail(
            f"the cell timed out after {self._limit:g} s; "
            "if it needs longer, raise its lane's timeout"
        )


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTimeError in the block after this long. It takes the timer of a cell's limit."""

    def expire() -> None:
        alarm.cancel()
        raise OutOfTimeError

    with alarm.ringing_after(seconds, expire):
        yield


def _is_debugging() -> bool:
    return "pydevd" in sys.modules or "debugpy" in sys.modules
