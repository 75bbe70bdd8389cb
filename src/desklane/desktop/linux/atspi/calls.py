"""Addresses of AT-SPI objects, and sending calls to them."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from desklane.desktop.linux.dbus import Bus, Call, OverdueError
from desklane.desktop.protocol import DEADLINE, NotRespondingError
from desklane.errors import NotReadyError
from desklane.records.tree import Node, Rect

PREFIX = "org.a11y.atspi."
ROOT_PATH = "/org/a11y/atspi/accessible/root"
# The corners from which a position can be counted.
SCREEN, WINDOW = 0, 1
_LABELLED_BY = 2
_PROPERTIES = "org.freedesktop.DBus.Properties"


class Ref(NamedTuple):
    """The address of an accessible object: its app's name on the bus, and its path."""

    peer: str
    path: str

    @classmethod
    def of(cls, node: Node) -> "Ref":
        """Return the address of the object that a node was read from."""
        # After a #, a ref names a node that we made up around this object.
        peer, slash, path = node.ref.partition("#")[0].partition("/")
        return cls(peer, slash + path)

    def __bool__(self) -> bool:
        return bool(self.peer) and not self.path.endswith("/null")

    def call(self, interface: str, method: str, signature: str | None = None, *values: Any) -> Call:
        """Build a call of one of the object's methods."""
        return Call(*self, PREFIX + interface, method, signature, values)

    def child_call(self, index: int) -> Call:
        return self.call("Accessible", "GetChildAtIndex", "i", index)

    def get(self, interface: str, name: str) -> Call:
        """Build a call that reads one of the object's properties."""
        return Call(*self, _PROPERTIES, "Get", "ss", (PREFIX + interface, name))

    def set(self, interface: str, name: str, signature: str, value: Any) -> Call:
        """Build a call that writes one of the object's properties."""
        arguments = (PREFIX + interface, name, (signature, value))
        return Call(*self, _PROPERTIES, "Set", "ssv", arguments)


LIST_APPS = Ref(PREFIX + "Registry", ROOT_PATH).call("Accessible", "GetChildren")


# Sends calls to an app, and returns the answers.
Ask = Callable[[Sequence[Call]], list[Any]]


class CallSender(Protocol):
    """Anything that sends calls as `Bus.call_all` does."""

    def call_all(self, calls: Sequence[Call], until: float | None = None) -> list[Any]: ...


class DirectBus:
    """Sends calls over an app's own socket where it can, which saves a third of a tree's cost.

    It is only for calls that read. One that acts may block the connection that carried it.
    """

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._direct: dict[str, Bus | None] = {}

    def find(self, app: Ref, until: float) -> None:
        """Look up an app's own socket, unless that was done before."""
        if app.peer not in self._direct:
            call = app.call("Application", "GetApplicationBusAddress")
            address = ask(self._bus, [call], until)[0]
            is_local = isinstance(address, str) and address.startswith("unix:path=")
            self._direct[app.peer] = Bus(address, "the app", is_direct=True) if is_local else None

    def call_all(self, calls: Sequence[Call], until: float | None = None) -> list[Any]:
        peers = {call.peer for call in calls}
        if len(peers) == 1 and (direct := self._direct.get(peer := peers.pop())):
            # The bus then tells whether the app has gone, or only its socket.
            with contextlib.suppress(NotReadyError):
                return direct.call_all(calls, until)
            self._direct[peer] = None
        return self._bus.call_all(calls, until)

    def keep_only(self, peers: Collection[str]) -> None:
        """Close the connections to all other apps."""
        for peer in self._direct.keys() - peers:
            if direct := self._direct.pop(peer):
                direct.close()


def ask(bus: CallSender, calls: Sequence[Call], until: float | None = None) -> list[Any]:
    """Send calls to an app and return the answers, or raise NotRespondingError.

    Calls that are part of a longer read pass its deadline as `until`, and may raise OverdueError.
    """
    try:
        return bus.call_all(calls, until)
    except OverdueError:
        raise
    except TimeoutError:
        raise NotRespondingError(f"its tree gave no answer in {DEADLINE:g} s") from None


def unwrap(answer: Any, default: Any) -> Any:
    """Return the value in a property's answer, or the default if the call failed."""
    return answer[1] if answer else default


def refs_in(answers: Any) -> list[Ref]:
    """Return the addresses in an answer, without the null ones."""
    return [ref for answer in answers or [] if answer and (ref := Ref(*answer))]


def children_at(ask: Ask, holder: Ref, indexes: Iterable[int]) -> dict[int, Ref]:
    """Return a widget's children at these positions, as far as it has them."""
    places = sorted(indexes)
    answers = zip(places, ask([holder.child_call(index) for index in places]), strict=True)
    return {index: ref for index, answer in answers for ref in refs_in([answer])}


def as_rect(extents: Any) -> Rect | None:
    """Return the bounds in an answer to GetExtents, or None if the widget has none."""
    # GTK 3 puts a widget that it doesn't draw at the lowest integer.
    if not extents or extents[0] <= -(2**30) or min(extents[2:]) <= 0:
        return None
    return Rect(*extents)


def labels_in(relations: Any) -> list[Ref]:
    """Return the widgets that label a widget, from its answer to GetRelationSet."""
    return refs_in(next((refs for kind, refs in relations or [] if kind == _LABELLED_BY), []))


def short_names(interfaces: Any) -> set[str]:
    return {name.removeprefix(PREFIX) for name in interfaces or []}
