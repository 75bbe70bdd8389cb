"""Reading the screen through wlr-screencopy."""

import os
import sys
import threading

from desklane.desktop.wayland.buffers import ARGB, XRGB, memory_file, share
from desklane.desktop.wayland.wire import Client, Message
from desklane.errors import NotReadyError

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_CAPTURE_OUTPUT, _COPY, _DESTROY = 0, 0, 1
_BUFFER, _FLAGS, _READY, _FAILED = range(4)
_FIX = "put the system's own sway first on PATH, and don't resize the screen"


class Screen:
    def __init__(self, client: Client, size: tuple[int, int]) -> None:
        self._client, self._size = client, size
        self._lock = threading.Lock()
        self._manager = client.bind("zwlr_screencopy_manager_v1")
        self._output = client.bind("wl_output")
        self._pixels = bytes(size[0] * size[1] * 4)
        self._file = memory_file(self._pixels)
        self._buffer = 0

    def pixels(self) -> bytes:
        """Of the compositor's next frame."""
        with self._lock:
            told: dict[int, Message] = {}
            client = self._client
            frame = client.create(
                *(self._manager, _CAPTURE_OUTPUT, 0, self._output),
                listener=lambda event: told.update({event.opcode: event}),
            )
            client.wait(lambda: told)
            if _FAILED not in told:
                client.send(frame, _COPY, self._buffer_like(told[_BUFFER]))
                client.wait(lambda: told.keys() & {_READY, _FAILED})
            client.send(frame, _DESTROY)
            if _FAILED in told or any(told[_FLAGS].numbers()):
                raise NotReadyError("the compositor gave no upright image of the screen", fix=_FIX)
            pixels = os.pread(self._file.fileno(), len(self._pixels), 0)
            # The same object, which those who compare frames see at once.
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
