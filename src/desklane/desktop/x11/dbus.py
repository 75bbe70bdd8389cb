"""A D-Bus client that sends many calls at once and waits no longer than its deadline."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from jeepney import DBusAddress, HeaderFields, MessageType, new_method_call
from jeepney.bus import get_bus
from jeepney.io.blocking import DBusConnectionBase, open_dbus_connection, prep_socket

from desklane.desktop.protocol import DEADLINE
from desklane.errors import NotReadyError

# Few enough that a frozen peer never fills the socket, where a send would block.
_CALLS_IN_FLIGHT = 200


class Call(NamedTuple):
    peer: str
    path: str
    interface: str
    method: str
    signature: str | None = None
    arguments: tuple[Any, ...] = ()


class Refusal(NamedTuple):
    """An error reply. It is false, like a missing answer."""

    reason: str

    def __bool__(self) -> bool:
        return False


class _Direct(DBusConnectionBase):  # type: ignore[misc]
    def receive(self, *, timeout: float) -> Any:
        return self._receive(time.monotonic() + timeout)


class Bus:
    """`is_direct` is for an address where one app listens, with no daemon to greet."""

    def __init__(self, address: str, name: str, *, is_direct: bool = False) -> None:
        self._address, self._name, self._is_direct = address, name, is_direct
        self._connection: Any = None

    def call(self, call: Call) -> Any:
        return self.call_all([call])[0]

    def call_all(self, calls: Sequence[Call]) -> list[Any]:
        """The first value of each reply, or a Refusal. Raises TimeoutError for a silent peer."""
        try:
            self._connection = self._connection or self._open()
            self._connection.sock.settimeout(DEADLINE)
            return [
                answer
                for start in range(0, len(calls), _CALLS_IN_FLIGHT)
                for answer in self._exchange(calls[start : start + _CALLS_IN_FLIGHT])
            ]
        except BaseException as failure:
            # A call that was cut off may leave half a message in the stream.
            self.close()
            if isinstance(failure, OSError) and not isinstance(failure, TimeoutError):
                raise NotReadyError(f"{self._name} is gone: {failure.strerror}") from None
            raise

    def _open(self) -> Any:
        if self._is_direct:
            return _Direct(prep_socket(get_bus(self._address), timeout=DEADLINE))
        return open_dbus_connection(self._address, auth_timeout=DEADLINE)

    def _exchange(self, calls: Sequence[Call]) -> list[Any]:
        connection = self._connection
        serials = [next(connection.outgoing_serial) for _ in calls]
        connection.sock.sendall(
            b"".join(
                new_method_call(
                    DBusAddress(call.path, call.peer, call.interface),
                    *(call.method, call.signature, call.arguments),
                ).serialise(serial=serial)
                for call, serial in zip(calls, serials, strict=True)
            )
        )
        answers: dict[int, Any] = {}
        deadline = time.monotonic() + DEADLINE
        while len(answers) < len(calls):
            reply = connection.receive(timeout=max(deadline - time.monotonic(), 0))
            serial = reply.header.fields.get(HeaderFields.reply_serial, 0)
            if serials[0] <= serial <= serials[-1]:
                value = reply.body[0] if reply.body else None
                failed = reply.header.message_type == MessageType.error
                answers[serial] = Refusal(str(value)) if failed else value
        return [answers[serial] for serial in serials]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
