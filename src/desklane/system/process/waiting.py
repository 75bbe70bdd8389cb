"""Waiting for a descriptor or a condition, in a way that a signal can cut off."""

import sys
import time
from collections.abc import Iterator

from desklane.system.process.signals import check_cancellation

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02


def ticks(timeout: float | None) -> Iterator[None]:
    """Yield at once, and then after ever longer pauses until the timeout."""
    deadline = None if timeout is None else time.monotonic() + timeout
    pause = _SHORTEST_PAUSE
    while True:
        check_cancellation()
        yield
        if deadline is not None and time.monotonic() >= deadline:
            return
        time.sleep(pause)
        pause = min(pause * 1.2, _LONGEST_PAUSE)


if sys.platform == "win32":
    import ctypes
    import msvcrt

    import pywintypes
    import win32pipe

    def wait_readable(fd: int, timeout: float | None) -> bool:
        """Wait until a read would not block. Returns False on a timeout."""
        return any(_is_readable(msvcrt.get_osfhandle(fd)) for _ in ticks(timeout))

    def _is_readable(handle: int) -> bool:
        # isatty would take NUL for a console too.
        mode = ctypes.byref(ctypes.c_uint32())
        if ctypes.windll.kernel32.GetConsoleMode(ctypes.c_void_p(handle), mode):
            return msvcrt.kbhit()
        try:
            return bool(win32pipe.PeekNamedPipe(handle, 0)[1])
        except pywintypes.error:
            return True  # A pipe at its end, or a file: neither keeps a reader waiting.

else:
    import math
    import select

    _CANCELLATION_CHECK_SECONDS = 0.1

    def wait_readable(fd: int, timeout: float | None) -> bool:
        """Wait until a read would not block. Returns False on a timeout."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            check_cancellation()
            left = max(deadline - time.monotonic(), 0)
            if _poll(fd, min(left, _CANCELLATION_CHECK_SECONDS)):
                return True
            if left <= _CANCELLATION_CHECK_SECONDS:
                return False

    def _poll(fd: int, timeout: float) -> bool:
        if sys.platform == "darwin":  # Its poll doesn't take a terminal.
            return bool(select.select([fd], [], [], timeout)[0])
        poller = select.poll()
        poller.register(fd, select.POLLIN)
        return bool(poller.poll(timeout * 1000))
