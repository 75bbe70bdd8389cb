"""How far an upload is: one line that a terminal redraws, or a line now and then in a log."""

import os
import shutil
import sys
import threading
import time

from desklane.report.terminal import say
from desklane.text import counted

LOG_EVERY_S = 5.0


def amount(files: int, size: int) -> str:
    return f"{counted(files, 'file')} ({size / 1e6:.1f} MB)"


class Progress:
    def __init__(self, files: int, size: int) -> None:
        self._total_files, self._total_size = files, size
        self._files = self._size = 0
        self._lock = threading.Lock()
        self._redraws = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._is_drawn = False
        self._logged_at = time.monotonic()

    def advance(self, size: int) -> None:
        with self._lock:
            self._files += 1
            self._size += size

    def __str__(self) -> str:
        sizes = f"{self._size / 1e6:.1f} of {self._total_size / 1e6:.1f} MB"
        return f"{self._files} of {counted(self._total_files, 'file')}, {sizes}"

    def show(self) -> None:
        if self._redraws:
            filled = 20 * self._files // max(self._total_files, 1)
            line = f"  [{'#' * filled:<20}] {self}"[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = True
        elif time.monotonic() - self._logged_at >= LOG_EVERY_S:
            self._logged_at = time.monotonic()
            say(f"  {self}", to_stderr=True)

    def erase(self) -> None:
        if self._is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = False
