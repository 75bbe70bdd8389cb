"""Addresses of AT-SPI objects, and the calls that go to them.

Asking an app over a socket of its own, which spares the bus a third of a tree's cost.
"""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

from desklane.desktop.linux.dbus import Bus, Call
from desklane.desktop.protocol import DEADLINE, NotRespondingError
from desklane.errors import NotReadyError
from desklane.records.tree import Node

PREFIX = "org.a11y.atspi."
_PROPERTIES = "org.freedesktop.DBus.Properties"


class Ref(NamedTuple):
    peer: str
    path: str

    @classmethod
    def of(cls, node: Node) -> "Ref":
        # After a #, a ref names a node that we made up around this object.
        peer, slash, path = node.ref.partition("#")[0].partition("/")
        return cls(peer, slash + path)

    def __bool__(self) -> bool:
        return bool(self.peer) and not self.path.endswith("/null")

    def call(self, interface: str, method: str, signature: str | None = None, *values: Any) -> Call:
        return Call(*self, PREFIX + interface, method, signature, values)

    def get(self, interface: str, name: str) -> Call:
        return Call(*self, _PROPERTIES, "Get", "ss", (PREFIX + interface, name))

    def set(self, interface: str, name: str, signature: str, value: Any) -> Call:
        return Call(
            *self, _PROPERTIES, "Set", "ssv", (PREFIX + interface, name, (signature, value))
        )


LIST_APPS = Ref(PREFIX + "Registry", "/org/a11y/atspi/accessible/root").call(
    "Accessible", "GetChildren"
)


class Caller(Protocol):
    def call_all(self, calls: Sequence[Call]) -> list[Any]: ...


def ask(bus: Caller, calls: Sequence[Call]) -> list[Any]:
    try:
        return bus.call_all(calls)
    except TimeoutError:
        raise NotRespondingError(f"its tree gave no answer in {DEADLINE:g} s") from None


def unwrap(answer: Any, default: Any) -> Any:
    """A property's value."""
    return answer[1] if answer else default


def refs_in(answers: Any) -> list[Ref]:
    return [ref for answer in answers or [] if answer and (ref := Ref(*answer))]


def short_names(interfaces: Any) -> set[str]:
    return {name.removeprefix(PREFIX) for name in interfaces or []}


class Shortcuts:
    """For calls that only read. One that acts may block the connection that carried it."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._direct: dict[str, Bus | None] = {}

    def find(self, app: Ref) -> None:
        if app.peer not in self._direct:
            address = ask(self._bus, [app.call("Application", "GetApplicationBusAddress")])[0]
            is_local = isinstance(address, str) and address.startswith("unix:path=")
            self._direct[app.peer] = Bus(address, "the app", is_direct=True) if is_local else None

    def call_all(self, calls: Sequence[Call]) -> list[Any]:
        peers = {call.peer for call in calls}
        if len(peers) == 1 and (direct := self._direct.get(peer := peers.pop())):
            # The bus then tells whether the app has gone, or only its socket.
            with contextlib.suppress(NotReadyError):
                return direct.call_all(calls)
            self._direct[peer] = None
        return self._bus.call_all(calls)

    def keep_only(self, peers: Collection[str]) -> None:
        for peer in self._direct.keys() - peers:
            if direct := self._direct.pop(peer):
                direct.close()
