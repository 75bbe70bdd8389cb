"""The sentinel's own process on X11."""

import select
from collections.abc import Callable
from typing import Any

from Xlib import X, Xatom, Xutil, display
from Xlib.protocol import event

from desklane.desktop.linux.sentinel_loop import serve
from desklane.records.sentinel import JournalWriter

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


class X11SentinelWindow:
    """The sentinel's window. The X server tells it of input, focus and windows over it."""

    def __init__(self, journal: JournalWriter) -> None:
        self._note = journal.note
        self._display = display.Display()
        self.sources = [self._display]
        self._screen = screen = self._display.screen()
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

    def sync(self) -> None:
        self._mailbox.change_property(Xatom.WM_NAME, Xatom.STRING, 8, b"")
        self._display.sync()
        self.take_events()

    def show(self) -> int:
        self._window.map()
        self._wait(lambda: self._is_mapped)
        frame = self._window
        while (tree := frame.query_tree()).parent != tree.root:
            frame = tree.parent
        return int(frame.id)

    def take_front(self) -> bool:
        self._ask_manager(self._window, "_NET_ACTIVE_WINDOW", 2)
        self.await_manager()
        has_focus = self._display.get_input_focus().focus == self._window
        self.take_events()
        return has_focus and self._is_clear and not self._gap()

    def await_manager(self) -> None:
        self._manager_answered = False
        self._ask_manager(self._mailbox, "_NET_REQUEST_FRAME_EXTENTS", 0)
        self._wait(lambda: self._manager_answered)
        self._display.sync()
        self.take_events()

    def _ask_manager(self, window: Any, name: str, value: int) -> None:
        message = event.ClientMessage(
            window=window, client_type=self._display.get_atom(name), data=(32, [value, 0, 0, 0, 0])
        )
        mask = X.SubstructureRedirectMask | X.SubstructureNotifyMask
        self._screen.root.send_event(message, event_mask=mask)

    def _wait(self, is_done: Callable[[], bool]) -> None:
        self.take_events()
        while not is_done():
            select.select(self.sources, [], [])
            self.take_events()

    def take_events(self) -> None:
        self._display.flush()
        while self._display.pending_events():
            self._on_event(self._display.next_event())
            self._display.flush()

    def _on_event(self, received: Any) -> None:
        match received.type:
            case X.KeyPress | X.KeyRelease:
                self._note("key")
            case X.ButtonPress | X.ButtonRelease:
                kind = "wheel" if 4 <= received.detail <= 7 else "button"
                self._note(kind, f"button {received.detail}")
            case X.MotionNotify:
                self._note("pointer", f"to ({received.root_x}, {received.root_y})")
            case X.LeaveNotify if received.mode == X.NotifyGrab:
                self._note("pointer", "by a grab")
            case X.FocusOut:
                self._note("focus_lost", "by a grab" if received.mode == X.NotifyGrab else "")
            case X.FocusIn:
                self._note("focus_gained")
            case X.VisibilityNotify:
                self._is_clear = received.state == X.VisibilityUnobscured
                self._note("unobscured" if self._is_clear else "obscured")
            case X.ConfigureNotify if gap := self._gap(received):
                self._note("uncovered", gap)
            case X.MapNotify:
                self._is_mapped = True
            case X.UnmapNotify | X.DestroyNotify:
                self._note("uncovered", "it was hidden")
            case X.PropertyNotify if received.atom == Xatom.WM_NAME:
                # As a window does in which someone types. The window manager then keeps an app's
                # new dialog behind, as on a real desktop. It ignores a time that isn't in the past.
                in_use = self._display.get_atom("_NET_WM_USER_TIME")
                earlier = (received.time - 1) % 2**32
                self._window.change_property(in_use, Xatom.CARDINAL, 32, [earlier])
            case X.PropertyNotify:
                self._manager_answered = True
            case X.Expose:
                self._window.draw_text(self._pen, 24, 36, _CAPTION.encode())

    def _gap(self, change: Any = None) -> str:
        """Say how the window fails to cover the screen, in a change to it or else now."""
        size = change or self._window.get_geometry()
        # Only the window manager's own notices give a position on the screen.
        is_placed = change is not None and change.send_event
        corner = change if is_placed else self._screen.root.translate_coords(self._window, 0, 0)
        is_whole = (
            max(corner.x, corner.y) <= 0
            and corner.x + size.width >= self._screen.width_in_pixels
            and corner.y + size.height >= self._screen.height_in_pixels
        )
        return "" if is_whole else f"it was {size.width}x{size.height} at ({corner.x}, {corner.y})"


if __name__ == "__main__":
    serve(X11SentinelWindow)
