"""The clipboard on Wayland, through wlroots' protocol for clipboard managers."""

import os
import socket
import sys
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress

from desklane.desktop.protocol import DEADLINE, NotRespondingError
from desklane.desktop.wayland.wire import Listener, Message, WaylandClient
from desklane.errors import NotReadyError
from desklane.system.process.signals import leave_signals_to_main_thread
from desklane.system.process.waiting import wait_readable

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_MANAGER = "zwlr_data_control_manager_v1"
_TEXT_TYPES = ("text/plain;charset=utf-8", "UTF8_STRING", "text/plain")
# Requests, and then events.
_CREATE_SOURCE, _GET_DEVICE, _SET_SELECTION, _OFFER, _RECEIVE = 0, 1, 0, 0, 0
_NEW_OFFER, _SELECTION, _SEND = 0, 1, 0


class WaylandClipboard:
    """Implements `Clipboard`. Each read and each text has a connection of its own."""

    def __init__(self, display: str) -> None:
        self._display = display
        self._source: _Source | None = None

    def read(self) -> str:
        types: dict[int, list[str]] = defaultdict(list)
        selections = [0]

        def on_event(event: Message) -> None:
            if event.opcode == _NEW_OFFER:
                client.listen_to(event.numbers()[0] % 2**32, on_type)
            elif event.opcode == _SELECTION:
                selections.append(event.numbers()[0] % 2**32)

        def on_type(event: Message) -> None:
            types[event.target].append(event.text(0))

        with closing(WaylandClient(self._display)) as client:
            _new_device(client, client.bind(_MANAGER), on_event)
            client.sync()
            offer = selections[-1]
            kind = next((kind for kind in _TEXT_TYPES if kind in types[offer]), None)
            return _receive(client, offer, kind).decode(errors="replace") if kind else ""

    def write(self, text: str) -> None:
        source = _Source(self._display, text.encode(errors="replace"))
        self.close()
        self._source = source

    def close(self) -> None:
        if self._source:
            self._source.close()


def _new_device(client: WaylandClient, manager: int, listener: Listener | None = None) -> int:
    return client.create(manager, _GET_DEVICE, client.bind("wl_seat"), listener=listener)


def _receive(client: WaylandClient, offer: int, kind: str) -> bytes:
    reader, writer = os.pipe()
    parts: list[bytes] = []
    deadline = time.monotonic() + DEADLINE
    with os.fdopen(reader, "rb", buffering=0) as pipe:
        with os.fdopen(writer, "wb"):
            client.send(offer, _RECEIVE, kind, fd=writer)
            client.sync()
        while (left := deadline - time.monotonic()) > 0 and wait_readable(reader, left):
            if not (part := pipe.read(2**16)):
                return b"".join(parts)
            parts.append(part)
    raise NotRespondingError(f"the clipboard's owner gave no answer in {DEADLINE:g} s")


class _Source:
    """A text on the clipboard, which a thread hands to each app that pastes it."""

    def __init__(self, display: str, data: bytes) -> None:
        self._client = client = WaylandClient(display, takes_fds=True)
        self._data = data
        manager = client.bind(_MANAGER)
        source = client.create(manager, _CREATE_SOURCE, listener=self._on_event)
        for kind in _TEXT_TYPES:
            client.send(source, _OFFER, kind)
        client.send(_new_device(client, manager), _SET_SELECTION, source)
        client.sync()
        self._thread = threading.Thread(target=self._serve, name="desklane-clipboard", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        leave_signals_to_main_thread()
        with suppress(NotReadyError):
            while True:
                self._client.listen(DEADLINE)

    def _on_event(self, event: Message) -> None:
        if event.opcode == _SEND:
            # An app that asks and never reads must not hold up the next one.
            pipe = self._client.fds.pop(0)
            threading.Thread(target=self._send, args=[pipe], daemon=True).start()

    def _send(self, descriptor: int) -> None:
        leave_signals_to_main_thread()
        os.set_blocking(descriptor, True)
        with suppress(OSError), open(descriptor, "wb") as pipe:
            pipe.write(self._data)

    def close(self) -> None:
        with suppress(OSError):
            self._client.socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._client.close()
