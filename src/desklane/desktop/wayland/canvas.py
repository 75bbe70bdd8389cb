"""A window that needs no toolkit: it shows given pixels, and tells of the input that it gets."""

import sys
from collections.abc import Callable

from desklane.desktop.wayland.buffers import ARGB, memory_file, share
from desklane.desktop.wayland.wire import Client, Message

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_POINTER_EVENTS = {3: "button", 4: "wheel"}
_KEYBOARD_EVENTS = {1: "focus_gained", 2: "focus_lost", 3: "key"}
_ATTACH, _DAMAGE, _COMMIT, _SET_BUFFER_SCALE = 1, 2, 6, 8


class Canvas:
    """`tell` gets an event's name, as the sentinel's journal has it, and its arguments."""

    def __init__(
        self, client: Client, title: str, tell: Callable[[str, tuple[int, ...]], None]
    ) -> None:
        self._client = client
        self._is_configured = False

        def telling(names: dict[int, str]) -> Callable[[Message], None]:
            def hear(event: Message) -> None:
                if event.opcode in names:
                    tell(names[event.opcode], event.numbers())

            return hear

        seat = client.bind("wl_seat")
        client.create(seat, 0, listener=telling(_POINTER_EVENTS))
        client.create(seat, 1, listener=telling(_KEYBOARD_EVENTS))
        self._surface = client.create(client.bind("wl_compositor", 3), 0)
        shell = client.bind("xdg_wm_base", listener=self._answer_ping)
        role = client.create(shell, 2, self._surface, listener=self._obey)
        top = client.create(role, 1)
        client.send(top, 2, title)  # set_title
        client.send(self._surface, _COMMIT)
        client.wait(lambda: self._is_configured)

    def show(self, pixels: bytes, size: tuple[int, int], scale: int) -> None:
        """With alpha, so that the compositor still asks the apps behind it to draw."""
        with memory_file(pixels) as file:
            buffer = share(self._client, file, size, ARGB)
        self._client.send(self._surface, _SET_BUFFER_SCALE, scale)
        self._client.send(self._surface, _ATTACH, buffer, 0, 0)
        self._client.send(self._surface, _DAMAGE, 0, 0, *size)
        self._client.send(self._surface, _COMMIT)
        self._client.sync()

    def _answer_ping(self, ping: Message) -> None:
        self._client.send(ping.target, 3, *ping.numbers())

    def _obey(self, configure: Message) -> None:
        self._client.send(configure.target, 4, *configure.numbers())  # ack_configure
        if self._is_configured:
            self._client.send(self._surface, _COMMIT)
        self._is_configured = True
