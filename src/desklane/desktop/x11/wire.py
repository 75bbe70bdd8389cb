"""Reading the X protocol straight from a socket, where Xlib would be too slow."""

import socket
import struct
from typing import NamedTuple

_REPLY = 1


class Reply(NamedTuple):
    """An error has no body."""

    header: bytearray
    body: bytearray
    events_before: list[bytearray]


def read_reply(stream: socket.socket) -> Reply:
    events = []
    while (header := _read(stream, 32))[0] > _REPLY:
        events.append(header)
    words = struct.unpack_from("=I", header, 4)[0] if header[0] == _REPLY else 0
    return Reply(header, _read(stream, words * 4), events)


def _read(stream: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    view = memoryview(data)
    while view:
        count = stream.recv_into(view, len(view), socket.MSG_WAITALL)
        if not count:
            raise ConnectionResetError
        view = view[count:]
    return data
