"""The sentinel's own process. It stands for a person who works in another window.

It reads orders from stdin and answers each with a line. It imports nothing of desklane, so that it
starts quickly and shares no code with the driver that it watches. records/sentinel.py reads its
journal.
"""

import json
import os
import select
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from Xlib import X, Xatom, Xutil, display
from Xlib.protocol import event

_BEAT_SECONDS = 0.2
_WATCHED = (
    X.KeyPressMask
    | X.KeyReleaseMask
    | X.ButtonPressMask
    | X.ButtonReleaseMask
    | X.PointerMotionMask
    | X.LeaveWindowMask
    | X.FocusChangeMask
    | X.VisibilityChangeMask
    | X.StructureNotifyMask
    | X.ExposureMask
)
_CAPTION = "desklane sentinel: the app is behind this window. Its turn images show it."


class Sentinel:
    def __init__(self, journal: Path) -> None:
        self._journal = journal.open("a", buffering=1)
        self._display = display.Display()
        self._screen = screen = self._display.screen()
        self._armed_at: float | None = None
        self._is_mapped = self._is_clear = self._manager_answered = False
        self._window = window = screen.root.create_window(
            *(0, 0, screen.width_in_pixels, screen.height_in_pixels, 0, screen.root_depth),
            background_pixel=0x24405C,
            event_mask=_WATCHED,
        )
        window.set_wm_name("desklane sentinel")
        window.set_wm_normal_hints(flags=Xutil.USPosition | Xutil.USSize)
        no_decorations = self._display.get_atom("_MOTIF_WM_HINTS")
        window.change_property(no_decorations, no_decorations, 32, [2, 0, 0, 0, 0])
        # Unless maximized, a bare window of the screen's size is kept above all others, and would
        # never see an app raise itself.
        atom = self._display.get_atom
        maximized = [atom(f"_NET_WM_STATE_MAXIMIZED_{way}") for way in ("HORZ", "VERT")]
        window.change_property(atom("_NET_WM_STATE"), Xatom.ATOM, 32, maximized)
        self._pen = window.create_gc(foreground=0xFFFFFF)
        self._mailbox = screen.root.create_window(0, 0, 1, 1, 0, 0, event_mask=X.PropertyChangeMask)

    def serve(self, answers: int) -> None:
        orders = {"show": self._show, "cover": self._cover, "read": self._read}
        next_beat = 0.0
        while True:
            if time.monotonic() >= next_beat:
                self._beat()
                next_beat = time.monotonic() + _BEAT_SECONDS
            self._take_events()
            self._display.flush()
            left = max(next_beat - time.monotonic(), 0)
            if 0 in select.select([0, self._display], [], [], left)[0]:
                if not (order := os.read(0, 64).decode().split()):
                    return
                os.write(answers, f"{orders[order[0]]() or 'done'}\n".encode())

    def _beat(self) -> None:
        self._mailbox.change_property(Xatom.WM_NAME, Xatom.STRING, 8, b"")
        self._display.sync()
        self._take_events()
        self._note("beat")

    def _show(self) -> int:
        """Returns the id of its frame."""
        self._window.map()
        self._wait(lambda: self._is_mapped)
        frame = self._window
        while (tree := frame.query_tree()).parent != tree.root:
            frame = tree.parent
        return int(frame.id)

    def _cover(self) -> None:
        self._armed_at = None
        while True:
            self._ask_manager(self._window, "_NET_ACTIVE_WINDOW", 2)
            self._await_manager()
            has_focus = self._display.get_input_focus().focus == self._window
            self._take_events()
            if has_focus and self._is_clear and not self._gap():
                break
            self._wait(lambda: False, 0.02)
        self._journal.truncate(0)
        self._armed_at = time.monotonic()
        self._note("covered")
        self._beat()

    def _read(self) -> None:
        # An app's last request for the focus may still lie with the window manager.
        self._await_manager()
        self._note("read")
        self._armed_at = None

    def _await_manager(self) -> None:
        self._manager_answered = False
        self._ask_manager(self._mailbox, "_NET_REQUEST_FRAME_EXTENTS", 0)
        self._wait(lambda: self._manager_answered)
        self._display.sync()
        self._take_events()

    def _ask_manager(self, window: Any, name: str, value: int) -> None:
        message = event.ClientMessage(
            window=window, client_type=self._display.get_atom(name), data=(32, [value, 0, 0, 0, 0])
        )
        mask = X.SubstructureRedirectMask | X.SubstructureNotifyMask
        self._screen.root.send_event(message, event_mask=mask)

    def _wait(self, is_done: Callable[[], bool], patience: float = 3600) -> None:
        """Its owner has the deadline."""
        deadline = time.monotonic() + patience
        self._display.flush()
        self._take_events()
        while not is_done() and (left := deadline - time.monotonic()) > 0:
            select.select([self._display], [], [], left)
            self._take_events()

    def _take_events(self) -> None:
        while self._display.pending_events():
            self._take(self._display.next_event())

    def _take(self, heard: Any) -> None:
        match heard.type:
            case X.KeyPress | X.KeyRelease:
                self._note("key", f"keycode {heard.detail}")
            case X.ButtonPress | X.ButtonRelease:
                self._note(
                    "wheel" if 4 <= heard.detail <= 7 else "button", f"button {heard.detail}"
                )
            case X.MotionNotify:
                self._note("pointer", f"to ({heard.root_x}, {heard.root_y})")
            case X.LeaveNotify if heard.mode == X.NotifyGrab:
                self._note("pointer", "by a grab")
            case X.FocusOut:
                self._note("focus_lost", "by a grab" if heard.mode == X.NotifyGrab else "")
            case X.FocusIn:
                self._note("focus_gained")
            case X.VisibilityNotify:
                self._is_clear = heard.state == X.VisibilityUnobscured
                self._note("unobscured" if self._is_clear else "obscured")
            case X.ConfigureNotify if gap := self._gap(heard):
                self._note("uncovered", gap)
            case X.MapNotify:
                self._is_mapped = True
            case X.UnmapNotify | X.DestroyNotify:
                self._note("uncovered", "it was hidden")
            case X.PropertyNotify if heard.atom == Xatom.WM_NAME:
                # As a window does in which someone types. The window manager then keeps an app's
                # new dialog behind, as on a real desktop. It ignores a time that isn't in the past.
                in_use = self._display.get_atom("_NET_WM_USER_TIME")
                earlier = (heard.time - 1) % 2**32
                self._window.change_property(in_use, Xatom.CARDINAL, 32, [earlier])
            case X.PropertyNotify:
                self._manager_answered = True
            case X.Expose:
                self._window.draw_text(self._pen, 24, 36, _CAPTION.encode())

    def _gap(self, change: Any = None) -> str:
        """How the window falls short of the screen: in a change to it, or now."""
        size = change or self._window.get_geometry()
        # Only the window manager's own notices give a place on the screen.
        is_placed = change is not None and change.send_event
        corner = change if is_placed else self._screen.root.translate_coords(self._window, 0, 0)
        is_whole = (
            max(corner.x, corner.y) <= 0
            and corner.x + size.width >= self._screen.width_in_pixels
            and corner.y + size.height >= self._screen.height_in_pixels
        )
        return "" if is_whole else f"it was {size.width}x{size.height} at ({corner.x}, {corner.y})"

    def _note(self, name: str, detail: str = "") -> None:
        if self._armed_at is not None:
            t_ms = int((time.monotonic() - self._armed_at) * 1000)
            entry = {"schema": "desklane-sentinel/v1", "t_ms": t_ms, "event": name}
            self._journal.write(json.dumps(entry | ({"detail": detail} if detail else {})) + "\n")


if __name__ == "__main__":
    Sentinel(Path(sys.argv[1])).serve(int(sys.argv[2]))
