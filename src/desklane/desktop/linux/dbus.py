"""A D-Bus client that sends many calls at once and waits no longer than its deadline."""

import functools
import itertools
import socket
import struct
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from jeepney import DBusAddress, HeaderFields, Message, MessageType, new_method_call
from jeepney.bus import get_bus
from jeepney.io.blocking import prep_socket

from desklane.desktop.protocol import DEADLINE
from desklane.errors import NotReadyError

DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
# Few enough that a frozen peer never fills the socket, where a send would block.
_CALLS_IN_FLIGHT = 200
_CACHE_SIZE, _MAX_CACHED_BYTES = 8192, 2048
_FIXED_HEADER, _LITTLE_ENDIAN = 16, ord("l")
_DESTINATION_FIELD = b"\x06\x01s\0"
_REPLIES = (MessageType.method_return.value, MessageType.error.value)


class Call(NamedTuple):
    """A call of a D-Bus method, not yet sent."""

    peer: str
    path: str
    interface: str
    method: str
    signature: str | None = None
    arguments: tuple[Any, ...] = ()


def pid_call(peer: str) -> Call:
    return Call(*DAEMON, "GetConnectionUnixProcessID", "s", (peer,))


class ErrorReply(NamedTuple):
    """An error reply. It is false, like a missing answer."""

    reason: str

    def __bool__(self) -> bool:
        return False


class Bus:
    """A connection to a bus, or with `is_direct` to one app that listens with no daemon.

    jeepney takes 0.4 ms to write a call and read its reply, which was most of a tree's cost. Both
    repeat but for their serial numbers, so each is converted once. Every call is still made.
    """

    def __init__(self, address: str, name: str, *, is_direct: bool = False) -> None:
        self._address, self._name, self._is_direct = address, name, is_direct
        self._socket: socket.socket | None = None
        self._serials = itertools.count(1)
        self._unread = bytearray()

    def call(self, call: Call) -> Any:
        return self.call_all([call])[0]

    def call_all(self, calls: Sequence[Call]) -> list[Any]:
        """Return each reply's first value, or an ErrorReply. A late one raises TimeoutError."""
        try:
            stream = self._socket or self._open()
            return [
                answer
                for start in range(0, len(calls), _CALLS_IN_FLIGHT)
                for answer in self._exchange(stream, calls[start : start + _CALLS_IN_FLIGHT])
            ]
        except BaseException as failure:
            # A call that was cut off may leave half a message in the stream.
            self.close()
            if isinstance(failure, OSError) and not isinstance(failure, TimeoutError):
                raise NotReadyError(f"{self._name} is gone: {failure.strerror}") from None
            raise

    def _open(self) -> socket.socket:
        stream: socket.socket = prep_socket(get_bus(self._address), timeout=DEADLINE)
        self._socket = stream
        if not self._is_direct:
            self._exchange(stream, [Call(*DAEMON, "Hello")])
        return stream

    def _exchange(self, stream: socket.socket, calls: Sequence[Call]) -> list[Any]:
        numbered = {next(self._serials): _serialise(call) for call in calls}
        stream.settimeout(DEADLINE)
        stream.sendall(
            b"".join(data[:8] + struct.pack("<I", n) + data[12:] for n, data in numbered.items())
        )
        answers: dict[int, Any] = {}
        deadline = time.monotonic() + DEADLINE
        while len(answers) < len(calls):
            for message in self._receive(stream, deadline):
                serial, answer = _read_reply(message)
                if serial in numbered:
                    answers[serial] = answer
        return [answers[serial] for serial in numbered]

    def _receive(self, stream: socket.socket, deadline: float) -> list[bytes]:
        """Read once, and return the messages that are now whole."""
        stream.settimeout(max(deadline - time.monotonic(), 0.001))
        if not (data := stream.recv(2**17)):
            raise ConnectionResetError(0, "it closed the connection")
        unread = self._unread
        unread += data
        messages, start = [], 0
        while start + (size := _size_at(unread, start)) <= len(unread):
            messages.append(bytes(unread[start : start + size]))
            start += size
        del unread[:start]
        return messages

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._unread = None, bytearray()


@functools.lru_cache(_CACHE_SIZE)
def _serialise(call: Call) -> bytes:
    """Encode a call. All but the peer is cached, since each new copy of an app has a new name."""
    start, fields, body = _without_peer(*call[1:])
    peer = call.peer.encode()
    fields += _DESTINATION_FIELD + struct.pack("<I", len(peer)) + peer + b"\0"
    return start + struct.pack("<I", len(fields)) + fields + bytes(-len(fields) % 8) + body


@functools.lru_cache(_CACHE_SIZE)
def _without_peer(
    path: str, interface: str, method: str, signature: str | None, arguments: tuple[Any, ...]
) -> tuple[bytes, bytes, bytes]:
    """Return a message in three parts: its fixed header, its padded fields, and its body."""
    message = new_method_call(DBusAddress(path, DAEMON[0], interface), method, signature, arguments)
    del message.header.fields[HeaderFields.destination]
    data = bytes(message.serialise(serial=1))
    body_at = len(data) - struct.unpack_from("<I", data, 4)[0]
    return data[:12], data[_FIXED_HEADER:body_at], data[body_at:]


def _size_at(unread: bytearray, start: int) -> int:
    if len(unread) < start + _FIXED_HEADER:
        return _FIXED_HEADER
    order = "<III" if unread[start] == _LITTLE_ENDIAN else ">III"
    body, _, fields = struct.unpack_from(order, unread, start + 4)
    return int(_FIXED_HEADER + (fields + 7) // 8 * 8 + body)


def _read_reply(message: bytes) -> tuple[int, Any]:
    """Return the serial of the call that a message answers, or 0, and the answer."""
    # A header field starts at a multiple of 8, and no name in another field holds these bytes.
    field = message.find(b"\x05\x01u\x00", _FIXED_HEADER, _MAX_CACHED_BYTES)
    is_usual = message[0] == _LITTLE_ENDIAN and message[1] in _REPLIES
    if not is_usual or field % 8 or len(message) > _MAX_CACHED_BYTES:
        return _parse.__wrapped__(message)
    without_serials = b"\1\0\0\0".join([message[:8], message[12 : field + 4], message[field + 8 :]])
    return struct.unpack_from("<I", message, field + 4)[0], _parse(without_serials)[1]


@functools.lru_cache(_CACHE_SIZE)
def _parse(data: bytes) -> tuple[int, Any]:
    try:
        reply = Message.from_buffer(data)
    except (AssertionError, LookupError, RecursionError, TypeError, ValueError, struct.error):
        raise ConnectionError(0, "it sent a message that is ill-formed") from None
    value = reply.body[0] if reply.body else None
    failed = reply.header.message_type == MessageType.error
    serial = reply.header.fields.get(HeaderFields.reply_serial, 0)
    return serial, ErrorReply(str(value)) if failed else value
