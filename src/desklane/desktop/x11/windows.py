"""Top-level windows, through the window manager's EWMH properties."""

import itertools
import time
from typing import Any

from Xlib import X, error
from Xlib.ext import res
from Xlib.protocol import event

from desklane.desktop.protocol import DEADLINE, NotRespondingError, Window
from desklane.desktop.x11.connection import Connection
from desklane.records.tree import Rect
from desklane.system.processes import wait_readable

# A window manager obeys a pager at once, where it would weigh an app's own request.
_FROM_A_PAGER = 2


class X11Windows:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._ping_numbers = itertools.count(1)

    def showing(self) -> list[Window]:
        with self._connection.use() as display:
            root = display.screen().root
            by_frame = {}
            for window_id in _numbers(display, root, "_NET_CLIENT_LIST"):
                client = display.create_resource_object("window", window_id)
                by_frame[_frame_of(client)] = client
            found = (
                _describe(display, by_frame.get(top.id, top), managed=top.id in by_frame)
                for top in root.query_tree().children
            )
            return [window for window in found if window]

    def oldest_first(self) -> list[int]:
        with self._connection.use() as display:
            return _numbers(display, display.screen().root, "_NET_CLIENT_LIST")

    def active(self) -> int | None:
        with self._connection.use() as display:
            active = _numbers(display, display.screen().root, "_NET_ACTIVE_WINDOW")
            return active[0] if active and active[0] else None

    def activate(self, window: Window) -> None:
        with self._connection.use() as display:
            display.screen().root.send_event(
                _message(display, window, "_NET_ACTIVE_WINDOW", _FROM_A_PAGER, X.CurrentTime),
                event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask,
            )
            display.sync()

    def catch_up(self, window: Window) -> None:
        """A toolkit answers _NET_WM_PING in order with its other events."""
        with self._connection.use() as display:
            target = display.create_resource_object("window", window.id)
            ping = display.get_atom("_NET_WM_PING")
            if ping not in _numbers(display, target, "WM_PROTOCOLS"):
                return
            question = [ping, next(self._ping_numbers), window.id]
            display.screen().root.change_attributes(event_mask=X.SubstructureNotifyMask)
            target.send_event(_message(display, window, "WM_PROTOCOLS", *question))
        deadline = time.monotonic() + DEADLINE
        while time.monotonic() < deadline:
            with self._connection.use() as display:
                is_gone = not _is_viewable(target)
                while display.pending_events():
                    heard = display.next_event()
                    if heard.type == X.ClientMessage and list(heard.data[1][:3]) == question:
                        return
                if is_gone:
                    return
                wait_readable(display.fileno(), 0.1)
        raise NotRespondingError(f"its window left its input unread for {DEADLINE:g} s")


def _message(display: Any, window: Window, name: str, *values: int) -> Any:
    padded = [*values, 0, 0, 0, 0][:5]
    return event.ClientMessage(
        window=window.id, client_type=display.get_atom(name), data=(32, padded)
    )


# Any window may close between two requests, so each helper answers for one that is gone.


def _numbers(display: Any, window: Any, name: str) -> list[int]:
    try:
        found = window.get_full_property(display.get_atom(name), X.AnyPropertyType)
    except error.XError:
        return []
    return list(found.value) if found else []


def _frame_of(window: Any) -> int | None:
    try:
        while (tree := window.query_tree()).parent != tree.root:
            window = tree.parent
    except error.XError:
        return None
    return int(window.id)


def _is_viewable(window: Any) -> bool:
    try:
        return bool(window.get_attributes().map_state == X.IsViewable)
    except error.XError:
        return False


def _describe(display: Any, window: Any, *, managed: bool) -> Window | None:
    try:
        attributes = window.get_attributes()
        if attributes.map_state != X.IsViewable or attributes.win_class == X.InputOnly:
            return None
        size = window.get_geometry()
        corner = display.screen().root.translate_coords(window, 0, 0)
        # The server knows whose window it is; _NET_WM_PID is only the app's word.
        owners = display.res_query_client_ids(
            [{"client": window.id, "mask": res.LocalClientPIDMask}]
        ).ids
    except error.XError:
        return None
    bounds = Rect(corner.x, corner.y, size.width, size.height)
    if not managed and (bounds.area <= 1 or bounds.right <= 0 or bounds.bottom <= 0):
        return None  # Toolkits park helper windows off the screen.
    pid = owners[0].value[0] if owners and owners[0].value else None
    return Window(window.id, pid, bounds, is_popup=not managed)
