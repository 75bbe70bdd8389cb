"""The older kind of tray, XEmbed, in which an app draws its icon in a window of its own."""

import threading
from contextlib import suppress
from typing import Any

from Xlib import X, error
from Xlib.ext import res
from Xlib.protocol import event

from desklane.desktop.protocol import TRAY_REF, Button, Send, TrayIcon
from desklane.desktop.x11.connection import X11Connection
from desklane.records.tree import Node, Rect

_ICON_SIZE = 24
_REQUEST_DOCK = _EMBEDDED = 0


class XEmbedTray:
    """Takes icons into the bottom left corner of the screen, where they lie behind all windows.

    Its thread owns `own`. The icons ask their questions on `shared`, in the caller's thread.
    """

    def __init__(self, own: X11Connection, shared: X11Connection, scale: int) -> None:
        self._shared, self._size = shared, _ICON_SIZE * scale
        self._icons: dict[int, _Icon] = {}
        self._lock = threading.Lock()
        with own.use() as display:
            manager = display.screen().root.create_window(0, 0, 1, 1, 0, 0)
            manager.set_selection_owner(display.get_atom("_NET_SYSTEM_TRAY_S0"), X.CurrentTime)
            display.sync()
        self.close = own.serve(self._handle, "desklane-tray")

    def icons(self) -> list[TrayIcon]:
        with self._lock:
            return list(self._icons.values())

    def _handle(self, display: Any, received: Any) -> None:
        if received.type == X.ClientMessage and received.data[1][1] == _REQUEST_DOCK:
            self._dock(display, display.create_resource_object("window", received.data[1][2]))
        elif received.type in (X.DestroyNotify, X.ReparentNotify):
            icon = self._icons.get(received.window.id)
            if icon and (received.type == X.DestroyNotify or received.parent.id != icon.holder):
                with self._lock:
                    del self._icons[received.window.id]
                display.create_resource_object("window", icon.holder).destroy()
        display.flush()

    def _dock(self, display: Any, window: Any) -> None:
        screen, size = display.screen(), self._size
        owners = display.res_query_client_ids(
            [{"client": window.id, "mask": res.LocalClientPIDMask}]
        ).ids
        window.change_attributes(event_mask=X.StructureNotifyMask)
        window.get_geometry()  # It raises for a window whose end we would never be told of.
        taken = {icon.bounds.x for icon in self._icons.values()}
        x = next(x for x in range(0, (len(taken) + 1) * size, size) if x not in taken)
        bounds = Rect(x, screen.height_in_pixels - size, size, size)
        holder = screen.root.create_window(
            *(bounds.x, bounds.y, size, size, 0, screen.root_depth),
            background_pixel=screen.white_pixel,
            override_redirect=True,
        )
        holder.configure(stack_mode=X.Below)
        window.reparent(holder, 0, 0)
        window.configure(width=size, height=size)
        data = (32, [X.CurrentTime, _EMBEDDED, 0, holder.id, 0])
        kind = display.get_atom("_XEMBED")
        window.send_event(event.ClientMessage(window=window, client_type=kind, data=data))
        window.map()
        holder.map()
        display.sync()
        pid = owners[0].value[0] if owners and owners[0].value else 0
        with self._lock:
            self._icons[window.id] = _Icon(self._shared, pid, window.id, holder.id, bounds)


class _Icon:
    """Implements `TrayIcon` for an embedded window. Its app opens its menu, as a popup."""

    def __init__(
        self, connection: X11Connection, pid: int, window: int, holder: int, bounds: Rect
    ) -> None:
        self._connection, self._window = connection, window
        self.pid, self.holder, self.bounds = pid, holder, bounds

    def read(self) -> Node | None:
        with suppress(error.XError), self._connection.use() as display:
            window = display.create_resource_object("window", self._window)
            title = window.get_full_property(display.get_atom("_NET_WM_NAME"), X.AnyPropertyType)
            name = bytes(title.value).decode(errors="replace") if title else ""
            ref = f"{TRAY_REF}{self._window}"
            return Node(role="button", name=name, bounds=self.bounds, ref=ref, children=[])
        return None

    def describe(self) -> str | None:
        return None

    def plan(self, node: Node, button: Button) -> Send:
        def uncover() -> None:
            with self._connection.use() as display:
                display.create_resource_object("window", self.holder).configure(stack_mode=X.Above)
                display.sync()

        return uncover

    def close_menu(self) -> None:
        """Go behind the windows again. The menu is the app's own."""
        with self._connection.use() as display:
            display.create_resource_object("window", self.holder).configure(stack_mode=X.Below)
            display.sync()
