"""The sentinel's own process on Wayland. It talks to the compositor itself, past the relay.

Wayland tells a client neither what lies over it nor where the pointer is. sway's IPC reports the
windows, but the cursor oracle can't be proved here.
"""

import os
import select
import sys

from desklane.desktop.linux.sentinel_loop import serve
from desklane.desktop.wayland.ipc import Ipc, View
from desklane.desktop.wayland.wire import Canvas, WaylandClient
from desklane.records.sentinel import JournalWriter

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_COLOUR = bytes([0x5C, 0x40, 0x24, 0xFF])


class WaylandSentinelWindow:
    """The sentinel's window, with one IPC connection for questions and one for events."""

    def __init__(
        self, journal: JournalWriter, display: str, ipc: str, size: tuple[int, int]
    ) -> None:
        self._journal, self._size = journal, size
        self._client, self._ipc, self._events = WaylandClient(display), Ipc(ipc), Ipc(ipc)
        self.sources = [self._client.socket, self._events.socket]
        self._has_focus = False
        self._id = 0

    def show(self) -> int:
        self._events.subscribe("window")
        canvas = Canvas(self._client, "desklane sentinel", self._on_input)
        canvas.show(_COLOUR * (self._size[0] * self._size[1]), self._size, 1)
        self._id = next(int(v["id"]) for v in self._ipc.views() if v["pid"] == os.getpid())
        return self._id

    def take_front(self) -> bool:
        self._ipc.run(self._id, "focus, move absolute position 0 0")
        self.sync()
        return self._has_focus and not self._cover_problem()

    def sync(self) -> None:
        self._client.sync()
        if self._id and (problem := self._cover_problem()):
            self._journal.note(*problem)
        self.take_events()

    await_manager = sync

    def take_events(self) -> None:
        while self._client.listen(0):
            pass
        while select.select([self._events.socket], [], [], 0)[0]:
            event = self._events.receive()
            view, change = event["container"], event["change"]
            if view["id"] != self._id and change in ("new", "focus"):
                # sway puts each on top.
                self._journal.note("obscured")
            elif view["id"] == self._id and change in ("move", "floating", "fullscreen_mode"):
                self._journal.note("uncovered", "it was moved")

    def _cover_problem(self) -> tuple[str, str] | None:
        views = self._ipc.views()
        own = next((view for view in views if view["id"] == self._id), None)
        if not own or own["is_hidden"]:
            return "uncovered", "it was hidden"
        if gap := self._gap(own):
            return "uncovered", gap
        return None if own is views[-1] else ("obscured", "")

    def _gap(self, view: View) -> str:
        x, y, width, height = (view["rect"][key] for key in ("x", "y", "width", "height"))
        is_whole = max(x, y) <= 0 and x + width >= self._size[0] and y + height >= self._size[1]
        return "" if is_whole else f"it was {width}x{height} at ({x}, {y})"

    def _on_input(self, event: str, arguments: tuple[int, ...]) -> None:
        if event.startswith("focus"):
            self._has_focus = event == "focus_gained"
        # Never which key it was, as that may be part of a password.
        self._journal.note(event, f"code {arguments[2]}" if event == "button" else "")


if __name__ == "__main__":
    display, ipc, width, height = sys.argv[2:]
    serve(lambda journal: WaylandSentinelWindow(journal, display, ipc, (int(width), int(height))))
