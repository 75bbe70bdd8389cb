"""Waiting for a descriptor, and at a gate. Both poll, so that Ctrl-C is heard."""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import msvcrt

import pywintypes
import win32pipe

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02


def ticks(timeout: float | None) -> Iterator[None]:
    deadline = None if timeout is None else time.monotonic() + timeout
    pause = _SHORTEST_PAUSE
    yield
    while deadline is None or time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.2, _LONGEST_PAUSE)
        yield


def wait_readable(fd: int, timeout: float | None) -> bool:
    return any(_is_readable(fd) for _ in ticks(timeout))


def _is_readable(fd: int) -> bool:
    handle = msvcrt.get_osfhandle(fd)
    if _is_console(handle):
        return msvcrt.kbhit()
    try:
        return bool(win32pipe.PeekNamedPipe(handle, 0)[1])
    except pywintypes.error:
        return True  # A pipe at its end, or a file: neither keeps a reader waiting.


def _is_console(handle: int) -> bool:
    """To isatty, NUL is one too."""
    mode = ctypes.byref(ctypes.c_uint32())
    return bool(ctypes.windll.kernel32.GetConsoleMode(ctypes.c_void_p(handle), mode))


class Gate:
    """Shut from the start. The processes that wait at it all pass once it opens.

    It is shut while its file holds its word. Whoever waits is in a job of ours, and ends with us.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._word = path, os.urandom(8)
        path.write_bytes(self._word)

    def open(self) -> None:
        if self._path.exists() and self._path.read_bytes() == self._word:
            self._path.write_bytes(b"")


def wait_at(gate: Path) -> None:
    if word := gate.read_bytes():
        any(gate.read_bytes() != word for _ in ticks(None))
