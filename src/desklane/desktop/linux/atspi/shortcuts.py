"""Asking an app over a socket of its own, which spares the bus a third of a tree's cost."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

from desklane.desktop.linux.atspi.refs import Ref, ask
from desklane.desktop.linux.dbus import Bus, Call
from desklane.errors import NotReadyError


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
