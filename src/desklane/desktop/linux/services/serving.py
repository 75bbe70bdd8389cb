"""Serves D-Bus interfaces from a thread of this process."""

import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple, Protocol

from jeepney import (
    DBusAddress,
    HeaderFields,
    MatchRule,
    Message,
    MessageType,
    message_bus,
    new_error,
    new_method_return,
    new_signal,
)
from jeepney.bus_messages import DBusNameFlags
from jeepney.io.blocking import open_dbus_connection

from desklane.desktop.linux.dbus import Bus, Call, pid_call
from desklane.desktop.protocol import DEADLINE
from desklane.errors import NotReadyError
from desklane.system.process.signals import leave_signals_to_main_thread

PROPERTIES = "org.freedesktop.DBus.Properties"
_TYPES = {str: "s", bool: "b", int: "i", list: "as"}


class Request(NamedTuple):
    """A call to a service. `pid` is that of its sender, or 0 if that has already gone."""

    sender: str
    pid: int
    # Sends one of the service's signals, by its name, signature and values.
    emit: Callable[[str, str, tuple[Any, ...]], None]


class Method(NamedTuple):
    """A method's signatures, as lists of types, and the function that returns its values."""

    takes: Sequence[str]
    gives: Sequence[str]
    run: Callable[..., tuple[Any, ...]]


class Service(Protocol):
    """An object whose interface has the name under which it is found on the bus."""

    name: str
    path: str

    def methods(self) -> dict[str, Method]: ...

    def properties(self) -> dict[str, str | bool | int | list[str]]: ...

    def forget(self, peer: str) -> None:
        """Drop what belongs to a name that has left the bus."""


class BusServer:
    """Owns the services' names, and answers their calls. An app may take a name over."""

    def __init__(self, address: str, services: Sequence[Service]) -> None:
        self._services = {service.path: service for service in services}
        self._lookups = Bus(address, "the session bus")
        try:
            self._connection = connection = open_dbus_connection(address, auth_timeout=DEADLINE)
            rule = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
            flags = DBusNameFlags.allow_replacement
            names = (message_bus.RequestName(service.name, flags) for service in services)
            for request in (message_bus.AddMatch(rule), *names):
                connection.send_and_get_reply(request, timeout=DEADLINE)
        except OSError as error:
            raise NotReadyError(f"the session bus took no services: {error}") from None
        self._thread = threading.Thread(target=self._serve, name="desklane-services", daemon=True)
        self._thread.start()

    def catch_up(self, bus: Bus) -> None:
        """Return once all the calls that the bus has passed on so far are answered."""
        try:
            bus.call(Call(self._connection.unique_name, "/", "org.freedesktop.DBus.Peer", "Ping"))
        except TimeoutError:
            raise NotReadyError(f"the session bus didn't answer in {DEADLINE:g} s") from None
        if not self._thread.is_alive():
            raise NotReadyError("the desktop's notifications and tray are gone")

    def close(self) -> None:
        with suppress(OSError):
            self._connection.sock.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _serve(self) -> None:
        leave_signals_to_main_thread()
        with closing(self._connection), closing(self._lookups), suppress(OSError, NotReadyError):
            while True:
                message = self._connection.receive()
                if message.header.message_type == MessageType.method_call:
                    self._connection.send(self._answer(message))
                elif message.header.fields.get(HeaderFields.member) == "NameOwnerChanged":
                    peer, _, new_owner = message.body
                    for service in () if new_owner else self._services.values():
                        service.forget(peer)

    def _answer(self, call: Message) -> Message:
        fields = call.header.fields
        service, member = self._services.get(fields[HeaderFields.path]), fields[HeaderFields.member]
        method = service and _all_methods(service).get(member)
        if not (service and method) or "".join(method.takes) != fields.get(
            HeaderFields.signature, ""
        ):
            return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod", "s", (member,))
        emitter = DBusAddress(service.path, interface=service.name)
        pid = self._lookups.call(pid_call(sender := fields[HeaderFields.sender])) or 0
        request = Request(
            sender, pid, lambda *signal: self._connection.send(new_signal(emitter, *signal))
        )
        try:
            values = method.run(request, *call.body)
        except (KeyError, ValueError) as error:
            return new_error(call, "org.freedesktop.DBus.Error.InvalidArgs", "s", (str(error),))
        return new_method_return(call, "".join(method.gives) or None, values)


def _all_methods(service: Service) -> dict[str, Method]:
    def variants() -> dict[str, tuple[str, object]]:
        return {name: (_TYPES[type(value)], value) for name, value in service.properties().items()}

    return service.methods() | {
        "Get": Method("ss", "v", lambda _, interface, name: (variants()[name],)),
        "GetAll": Method("s", ["a{sv}"], lambda *_: (variants(),)),
        "Introspect": Method("", "s", lambda _: (_introspection(service),)),
    }


def _introspection(service: Service) -> str:
    """Describe a service. Qt and dbus-python learn its properties and its types from this."""
    members = [
        f'<property name="{name}" type="{_TYPES[type(value)]}" access="read"/>'
        for name, value in service.properties().items()
    ]
    for name, method in service.methods().items():
        arguments = [f'<arg type="{kind}" direction="in"/>' for kind in method.takes]
        arguments += [f'<arg type="{kind}" direction="out"/>' for kind in method.gives]
        members.append(f'<method name="{name}">{"".join(arguments)}</method>')
    return f'<node><interface name="{service.name}">{"".join(members)}</interface></node>'
