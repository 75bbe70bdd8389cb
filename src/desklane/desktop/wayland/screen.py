"""Reading the screen through wlr-screencopy."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from desklane.desktop.wayland.wire import ARGB, XRGB, Message, WaylandClient, memory_file, share
from desklane.errors import NotReadyError
from desklane.system.process.signals import leave_signals_to_main_thread

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_CAPTURE_OUTPUT, _COPY, _DESTROY = 0, 0, 1
_BUFFER, _FLAGS, _READY, _FAILED = range(4)
_MIRROR_SECONDS = 0.1
_FIX = "put the system's own sway first on PATH, and don't resize the screen"


class ScreenGrabber:
    """Captures the screen into one shared buffer. Any thread may use it."""

    def __init__(self, client: WaylandClient, size: tuple[int, int]) -> None:
        self._client, self._size = client, size
        self._lock = threading.Lock()
        self._manager = client.bind("zwlr_screencopy_manager_v1")
        self._output = client.bind("wl_output")
        self._pixels = bytes(size[0] * size[1] * 4)
        self._file = memory_file(self._pixels)
        self._buffer = 0

    def pixels(self) -> bytes:
        """Return the pixels of the compositor's next frame."""
        with self._lock:
            events: dict[int, Message] = {}
            client = self._client
            frame = client.create(
                *(self._manager, _CAPTURE_OUTPUT, 0, self._output),
                listener=lambda event: events.update({event.opcode: event}),
            )
            client.wait(lambda: events)
            if _FAILED not in events:
                client.send(frame, _COPY, self._buffer_like(events[_BUFFER]))
                client.wait(lambda: events.keys() & {_READY, _FAILED})
            client.send(frame, _DESTROY)
            if _FAILED in events or any(events[_FLAGS].numbers()):
                raise NotReadyError("the compositor gave no upright image of the screen", fix=_FIX)
            pixels = os.pread(self._file.fileno(), len(self._pixels), 0)
            # The same object, so that comparing two equal frames is quick.
            self._pixels = self._pixels if pixels == self._pixels else pixels
            return self._pixels

    def _buffer_like(self, offer: Message) -> int:
        pixel_format, *shape = offer.numbers()
        width, height = self._size
        if pixel_format not in (ARGB, XRGB) or shape != [width, height, width * 4]:
            cause = f"the compositor gave no {width}x{height} image in 24-bit colour"
            raise NotReadyError(cause, fix=_FIX)
        self._buffer = self._buffer or share(self._client, self._file, self._size, pixel_format)
        return self._buffer

    def close(self) -> None:
        self._file.close()


@contextlib.contextmanager
def mirrored(screen: ScreenGrabber, size: tuple[int, int], path: Path) -> Iterator[list[str]]:
    """Keep a copy of the screen in a file, and yield the flags with which x11vnc shows it.

    The usual server, wayvnc, takes a password only over TLS.
    """
    path.write_bytes(screen.pixels())
    closing = threading.Event()

    def copy() -> None:
        leave_signals_to_main_thread()
        with contextlib.suppress(NotReadyError, OSError), path.open("r+b", buffering=0) as file:
            while not closing.wait(_MIRROR_SECONDS):
                file.seek(0)
                file.write(screen.pixels())

    (thread := threading.Thread(target=copy, daemon=True)).start()
    try:
        yield ["-rawfb", f"map:{path}@{size[0]}x{size[1]}x32", "-viewonly"]
    finally:
        closing.set()
        thread.join()
