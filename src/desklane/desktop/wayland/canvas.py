"""A window that needs no toolkit: it shows given pixels, and reports the input that it gets."""

import sys
from collections.abc import Callable

from desklane.desktop.wayland.wire import ARGB, Message, WaylandClient, memory_file, share

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_POINTER_EVENTS = {3: "button", 4: "wheel"}
_KEYBOARD_EVENTS = {1: "focus_gained", 2: "focus_lost", 3: "key"}
_ATTACH, _DAMAGE, _COMMIT, _SET_BUFFER_SCALE = 1, 2, 6, 8


class Canvas:
    """A bare window. `on_input` gets each event's name, as in the journal, and its arguments."""

    def __init__(
        self, client: WaylandClient, title: str, on_input: Callable[[str, tuple[int, ...]], None]
    ) -> None:
        self._client = client
        self._is_configured = False

        def forwarding(names: dict[int, str]) -> Callable[[Message], None]:
            def forward(event: Message) -> None:
                if event.opcode in names:
                    on_input(names[event.opcode], event.numbers())

            return forward

        seat = client.bind("wl_seat")
        client.create(seat, 0, listener=forwarding(_POINTER_EVENTS))
        client.create(seat, 1, listener=forwarding(_KEYBOARD_EVENTS))
        self._surface = client.create(client.bind("wl_compositor", 3), 0)
        shell = client.bind("xdg_wm_base", listener=self._answer_ping)
        role = client.create(shell, 2, self._surface, listener=self._on_configure)
        top = client.create(role, 1)
        client.send(top, 2, title)  # set_title
        client.send(self._surface, _COMMIT)
        client.wait(lambda: self._is_configured)

    def show(self, pixels: bytes, size: tuple[int, int], scale: int) -> None:
        """Show pixels with alpha, so that the compositor still asks the apps behind to draw."""
        with memory_file(pixels) as file:
            buffer = share(self._client, file, size, ARGB)
        self._client.send(self._surface, _SET_BUFFER_SCALE, scale)
        self._client.send(self._surface, _ATTACH, buffer, 0, 0)
        self._client.send(self._surface, _DAMAGE, 0, 0, *size)
        self._client.send(self._surface, _COMMIT)
        self._client.sync()

    def _answer_ping(self, ping: Message) -> None:
        self._client.send(ping.target, 3, *ping.numbers())

    def _on_configure(self, configure: Message) -> None:
        self._client.send(configure.target, 4, *configure.numbers())  # ack_configure
        if self._is_configured:
            self._client.send(self._surface, _COMMIT)
        self._is_configured = True
