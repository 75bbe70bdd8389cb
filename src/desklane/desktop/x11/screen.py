"""Reading the pixels of the screen and of single windows, and the pointer's place."""

import socket
import struct
import threading
from collections.abc import Sequence

from PIL import Image

from desklane.desktop.protocol import Frame, Window
from desklane.desktop.x11.connection import Connection
from desklane.errors import NotReadyError
from desklane.records.tree import Point, Rect

_QUERY_POINTER, _GET_IMAGE, _Z_PIXMAP, _ALL_PLANES, _REPLY = 38, 73, 2, 0xFFFFFFFF, 1


class Screen:
    """Sends its two requests itself, on a connection that does nothing else.

    Xlib copies a large reply over and over while it holds the GIL, and mss takes neither a cookie
    nor a deadline.
    """

    def __init__(self, connection: Connection, size: tuple[int, int]) -> None:
        self._connection, self._size = connection, size
        self._lock = threading.Lock()

    def grab(self) -> Frame:
        width, height = self._size
        with self._lock, self._connection.use() as display:
            root, stream = display.screen().root.id, display.display.socket
            where = struct.pack("=BxHI", _QUERY_POINTER, 2, root)
            stream.sendall(where + _image_request(root, width, height))
            pointer, _ = _read_reply(stream)
            _, pixels = _read_reply(stream)
        if pointer[0] != _REPLY or len(pixels) != width * height * 4:
            raise NotReadyError(
                f"the X server gave no {width}x{height} image in 24-bit colour",
                fix="put the system's own Xvfb first on PATH, and don't resize the screen",
            )
        return Frame(self._size, pixels, Point(*struct.unpack_from("=hh", pointer, 16)))

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        picture = Image.new("RGB", (area.width, area.height))
        for window in windows:
            size = (window.outer.width, window.outer.height)
            with self._lock, self._connection.use() as display:
                display.display.socket.sendall(_image_request(window.outer_id, *size))
                _, pixels = _read_reply(display.display.socket)
            if len(pixels) != window.outer.area * 4:
                return None
            corner = (window.outer.x - area.x, window.outer.y - area.y)
            picture.paste(Image.frombytes("RGB", size, pixels, "raw", "BGRX"), corner)
        return picture

    def close(self) -> None:
        self._connection.close()


def _image_request(window: int, width: int, height: int) -> bytes:
    return struct.pack(
        "=BBHIhhHHI", _GET_IMAGE, _Z_PIXMAP, 5, window, 0, 0, width, height, _ALL_PLANES
    )


def _read_reply(stream: socket.socket) -> tuple[bytearray, bytearray]:
    # Codes above a reply's are events: every client hears when the keymap changes.
    while (header := _read(stream, 32))[0] > _REPLY:
        pass
    words = struct.unpack_from("=I", header, 4)[0] if header[0] == _REPLY else 0
    return header, _read(stream, words * 4)


def _read(stream: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    view = memoryview(data)
    while view:
        count = stream.recv_into(view, len(view), socket.MSG_WAITALL)
        if not count:
            raise ConnectionResetError
        view = view[count:]
    return data
