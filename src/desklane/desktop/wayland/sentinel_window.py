"""The sentinel's own process on Wayland. It talks to the compositor itself, past the relay.

A client is told neither what lies over it nor where the pointer is. The first, sway's IPC reports;
the second stays unproven.
"""

import os
import select
import sys
from pathlib import Path

from desklane.desktop.linux.sentinel_journal import Journal, serve
from desklane.desktop.wayland.canvas import Canvas
from desklane.desktop.wayland.ipc import Ipc, View
from desklane.desktop.wayland.wire import Client

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_COLOUR = bytes([0x5C, 0x40, 0x24, 0xFF])


class Sentinel:
    def __init__(self, journal: Journal, display: str, ipc: str, size: tuple[int, int]) -> None:
        self._journal, self._size = journal, size
        self._client, self._ipc, self._news = Client(display), Ipc(ipc), Ipc(ipc)
        self.sources = [self._client.socket, self._news.socket]
        self._has_focus = False
        self._id = 0

    def show(self) -> int:
        self._news.subscribe("window")
        canvas = Canvas(self._client, "desklane sentinel", self._hear)
        canvas.show(_COLOUR * (self._size[0] * self._size[1]), self._size, 1)
        self._id = next(int(v["id"]) for v in self._ipc.views() if v["pid"] == os.getpid())
        return self._id

    def take_front(self) -> bool:
        self._ipc.run(self._id, "focus, move absolute position 0 0")
        self.sync()
        return self._has_focus and not self._finding()

    def sync(self) -> None:
        self._client.sync()
        if self._id and (finding := self._finding()):
            self._journal.note(*finding)
        self.take_events()

    await_manager = sync

    def take_events(self) -> None:
        while self._client.listen(0):
            pass
        while select.select([self._news.socket], [], [], 0)[0]:
            news = self._news.receive()
            view, change = news["container"], news["change"]
            if view["id"] != self._id and change in ("new", "focus"):
                # sway puts each on top.
                self._journal.note("obscured")
            elif view["id"] == self._id and change in ("move", "floating", "fullscreen_mode"):
                self._journal.note("uncovered", "it was moved")

    def _finding(self) -> tuple[str, str] | None:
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

    def _hear(self, event: str, arguments: tuple[int, ...]) -> None:
        if event.startswith("focus"):
            self._has_focus = event == "focus_gained"
        # Never which key it was, as that may be part of a password.
        self._journal.note(event, f"code {arguments[2]}" if event == "button" else "")


if __name__ == "__main__":
    path, answers, display, ipc, width, height = sys.argv[1:]
    journal = Journal(Path(path))
    serve(Sentinel(journal, display, ipc, (int(width), int(height))), journal, int(answers))
