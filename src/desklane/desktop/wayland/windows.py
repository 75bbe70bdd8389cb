"""Top-level windows as sway places and stacks them, and their popups as the relay saw them open."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PIL import Image

from desklane.desktop.protocol import DEADLINE, NotRespondingError, Window
from desklane.desktop.wayland.ipc import Ipc, View
from desklane.desktop.wayland.painting import paint
from desklane.desktop.wayland.relay import Link, Relay
from desklane.desktop.wayland.surfaces import TAG, Surface
from desklane.desktop.wayland.wire import Client
from desklane.records.tree import Rect

if sys.platform != "linux":
    raise ImportError("this is for Linux")

# sway numbers the top-level windows, from 1.
_FIRST_POPUP = 2**32


class _Backing(NamedTuple):
    link: Link
    surface: Surface
    # Where the surface lies on the screen, with its shadow.
    place: Rect


class WaylandWindows:
    def __init__(self, ipc: Ipc, client: Client, relay: Relay, scale: int) -> None:
        self._ipc, self._client, self._relay, self._scale = ipc, client, relay, scale
        self._backings: dict[int, _Backing] = {}
        # Wayland has no word for it, so the apps' trees say.
        self.modal: set[int] = set()

    def stack(self) -> list[Window]:
        views = self._ipc.views()
        windows: list[Window] = []
        self._backings = {}
        self.modal &= {view["id"] for view in views}
        with self._relay.held() as links:
            tops = {f"{TAG}{s.number}": (k, s) for k in links for s in k.surfaces.shown("top")}
            for view in views:
                window = self._describe(view)
                if known := tops.get(view["app_id"]):
                    link, top = known
                    window = window._replace(pid=link.surfaces.pid, is_dialog=bool(top.parent))
                    windows += self._with_popups(window, link, top)
                elif not (view["app_id"] or "").startswith(TAG):
                    windows.append(window)
        return windows

    def _describe(self, view: View) -> Window:
        outer, inner = view["rect"], view["window_rect"]
        place = (outer["x"] + inner["x"], outer["y"] + inner["y"], inner["width"], inner["height"])
        bounds = Rect(*(number * self._scale for number in place))
        return Window(
            id=view["id"],
            pid=view["pid"],
            bounds=bounds,
            is_popup=False,
            outer_id=view["id"],
            outer=bounds,
            title=(view["name"] or "").strip(),
            is_modal=view["id"] in self.modal,
            is_minimized=view["is_hidden"],
        )

    def _with_popups(self, window: Window, link: Link, surface: Surface) -> Iterator[Window]:
        scale, x, y = self._scale, window.bounds.x, window.bounds.y
        corner = x - surface.frame.x * scale, y - surface.frame.y * scale
        place = Rect(*corner, *(side * scale for side in surface.size))
        self._backings[window.id] = _Backing(link, surface, place)
        yield window
        for popup in link.surfaces.shown("popup"):
            if popup.parent is surface and not window.is_minimized:
                right, down = (gap * scale for gap in popup.offset)
                size = popup.frame.width * scale, popup.frame.height * scale
                bounds, number = Rect(x + right, y + down, *size), _FIRST_POPUP + popup.number
                described = Window(number, window.pid, bounds, True, number, bounds)
                # A menu takes a grab.
                described = described._replace(is_tooltip=not popup.has_grab)
                yield from self._with_popups(described, link, popup)

    def surface_of(self, window: Window) -> Rect:
        """As of the last `stack`."""
        backing = self._backings.get(window.id)
        return backing.place if backing else window.bounds

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        picture = Image.new("RGB", (area.width, area.height))
        with self._relay.held():
            for window in windows:
                backing = self._backings.get(window.id)
                if not backing or backing.link.has_ended or not backing.surface.role:
                    return None
                corner = backing.place.x - area.x, backing.place.y - area.y
                if not paint(picture, backing.link.surfaces, backing.surface, corner, self._scale):
                    return None
        return picture

    def oldest_first(self) -> list[int]:
        return sorted(view["id"] for view in self._ipc.views())

    def active(self) -> int | None:
        return next((view["id"] for view in self._ipc.views() if view["focused"]), None)

    def activate(self, window: Window) -> None:
        """A modal dialog stays in front of its app, as other window managers keep it."""
        self._ipc.run(window.id, "focus")
        if not window.is_modal:
            for other in self.stack():
                if other.is_modal and other.pid == window.pid:
                    self._ipc.run(other.id, "focus")

    def minimize(self, window: Window) -> None:
        self._ipc.run(window.id, "move scratchpad")

    def await_manager(self) -> None:
        self._client.sync()

    def catch_up(self, window: Window) -> None:
        if not (backing := self._backings.get(window.id)):
            return
        # By its answer, the compositor has also sent what our last input caused.
        self._client.sync()
        # A toolkit answers as it queues the input, and again only once it has worked on it.
        for _ in range(2):
            if not self._relay.ping(backing.link, DEADLINE):
                raise NotRespondingError(f"its window left its input unread for {DEADLINE:g} s")
