"""Showing a Wayland desktop to a VNC viewer. wayvnc takes a password only over TLS."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from desklane.desktop.wayland.screen import Screen
from desklane.errors import NotReadyError
from desklane.system.threads import leave_signals_to_main_thread

_SECONDS_A_FRAME = 0.1


@contextlib.contextmanager
def mirrored(screen: Screen, size: tuple[int, int], path: Path) -> Iterator[list[str]]:
    """Keeps a file like the screen. Yields the flags with which x11vnc shows it."""
    path.write_bytes(screen.pixels())
    closing = threading.Event()

    def copy() -> None:
        leave_signals_to_main_thread()
        with contextlib.suppress(NotReadyError, OSError), path.open("r+b", buffering=0) as file:
            while not closing.wait(_SECONDS_A_FRAME):
                file.seek(0)
                file.write(screen.pixels())

    (thread := threading.Thread(target=copy, daemon=True)).start()
    try:
        yield ["-rawfb", f"map:{path}@{size[0]}x{size[1]}x32", "-viewonly"]
    finally:
        closing.set()
        thread.join()
