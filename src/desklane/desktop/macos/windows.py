"""Top-level windows. The window server lists them, and only their app can raise or minimize one."""

import sys
import time
from typing import Any

from msgspec.structs import astuple

from desklane.desktop.attached.desktop import AttachedWindows
from desklane.desktop.macos import listing
from desklane.desktop.macos.screen import ScreenGrabber
from desklane.desktop.protocol import DEADLINE, NotRespondingError, Window
from desklane.errors import ActionError
from desklane.records.tree import Rect

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import ApplicationServices as ax

_MESSAGE_TIMEOUT = 1.0
_ROUND_TRIPS = 2


class QuartzWindows(AttachedWindows):
    """Implements `Windows` with the window server's list and the accessibility API."""

    def __init__(self, screen: ScreenGrabber) -> None:
        super().__init__()
        self._screen = screen
        # For every element of this process.
        ax.AXUIElementSetMessagingTimeout(ax.AXUIElementCreateSystemWide(), _MESSAGE_TIMEOUT)
        # The user's own windows are never asked anything.
        self._users_windows = {
            entry["kCGWindowNumber"] for entry in listing.top_down(on_screen=False)
        }
        # The app's own handle on each newer window, by which a minimized one is told from a closed.
        self._elements: dict[int, tuple[Any, Window]] = {}

    def stack(self) -> list[Window]:
        shown = [self._describe(entry) for entry in reversed(listing.top_down())]
        numbers, minimized = {window.id for window in shown}, []
        for number, (element, window) in list(self._elements.items()):
            if number in numbers:
                continue
            error, is_minimized = ax.AXUIElementCopyAttributeValue(element, "AXMinimized", None)
            if is_minimized:
                minimized.append(window._replace(is_minimized=True))
            elif error:
                del self._elements[number]
        self._note_order([*minimized, *shown])
        return [*minimized, *shown]

    def _describe(self, entry: dict[str, Any]) -> Window:
        number, level = entry["kCGWindowNumber"], entry["kCGWindowLayer"]
        bounds = self._screen.in_pixels(entry["kCGWindowBounds"])
        is_popup = level >= listing.BAR_LEVELS.start
        window = Window(
            id=number,
            pid=entry["kCGWindowOwnerPID"],
            # Only the app knows how much of it is a title bar.
            bounds=bounds,
            is_popup=is_popup,
            outer_id=number,
            outer=bounds,
            title=str(entry.get("kCGWindowName") or ""),
            # The Dock's window is as large as the screen, and lets input through.
            is_tooltip=is_popup and level != listing.MENU_LEVEL,
        )
        if is_popup or number in self._users_windows:
            return window
        if number in self._elements:
            element, known = self._elements[number]
            is_modal, is_dialog = known.is_modal, known.is_dialog
        elif element := self._element_of(window):
            is_modal = _read(element, "AXRole") == "AXSheet" or bool(_read(element, "AXModal"))
            is_dialog = is_modal or _read(element, "AXSubrole") == "AXDialog"
        else:
            return window._replace(is_modal=level == listing.MODAL_LEVEL)
        window = window._replace(is_modal=is_modal, is_dialog=is_dialog)
        self._elements[number] = (element, window)
        return window

    def _element_of(self, window: Window) -> Any:
        """Find a window's element by its bounds. No public call leads there from its number."""
        if window.id in self._elements:
            return self._elements[window.id][0]
        app, taken = _app(window), [element for element, _ in self._elements.values()]
        # A sheet is not among an app's windows, but has its focus.
        candidates = [*(_read(app, "AXWindows") or ()), _read(app, "AXFocusedWindow")]
        free = (element for element in candidates if element and element not in taken)
        return next((element for element in free if self._bounds_of(element) == window.outer), None)

    def _bounds_of(self, element: Any) -> Rect | None:
        corner, size = _read(element, "AXPosition"), _read(element, "AXSize")
        if not (corner and size):
            return None
        x, y = ax.AXValueGetValue(corner, ax.kAXValueCGPointType, None)[1]
        width, height = ax.AXValueGetValue(size, ax.kAXValueCGSizeType, None)[1]
        return self._screen.in_pixels({"X": x, "Y": y, "Width": width, "Height": height})

    def active(self) -> int | None:
        # NSWorkspace learns of the frontmost app only in a run loop, and we have none.
        managed = [w for w in reversed(self.stack()) if not (w.is_popup or w.is_minimized)]
        for window in managed:
            if window.id not in self._users_windows and _read(app := _app(window), "AXFrontmost"):
                focused = _read(app, "AXFocusedWindow")
                rect = focused and self._bounds_of(focused)
                own = (w for w in managed if (w.pid, w.outer) == (window.pid, rect))
                return next(own, window).id
        return None

    def activate(self, window: Window) -> None:
        if element := self._element_of(window):
            if window.is_minimized:
                ax.AXUIElementSetAttributeValue(element, "AXMinimized", False)
            ax.AXUIElementSetAttributeValue(element, "AXMain", True)
            ax.AXUIElementPerformAction(element, "AXRaise")
        ax.AXUIElementSetAttributeValue(_app(window), "AXFrontmost", True)

    def minimize(self, window: Window) -> None:
        if element := self._element_of(window):
            ax.AXUIElementSetAttributeValue(element, "AXMinimized", True)

    def maximize(self, window: Window) -> None:
        raise ActionError("macOS has no maximized state for a window", fix="use resize()")

    def place(self, window: Window, bounds: Rect) -> None:
        if element := self._element_of(window):
            x, y, width, height = (number / self._screen.scale for number in astuple(bounds))
            corner = ax.AXValueCreate(ax.kAXValueCGPointType, (x, y))
            size = ax.AXValueCreate(ax.kAXValueCGSizeType, (width, height))
            ax.AXUIElementSetAttributeValue(element, "AXPosition", corner)
            ax.AXUIElementSetAttributeValue(element, "AXSize", size)

    def close(self, window: Window) -> None:
        element = self._element_of(window)
        if button := element and _read(element, "AXCloseButton"):
            ax.AXUIElementPerformAction(button, "AXPress")

    def catch_up(self, window: Window) -> None:
        """Ask the app twice. It answers in the loop that reads its input, but not in order."""
        app = _app(window)
        ax.AXUIElementSetMessagingTimeout(app, DEADLINE)
        for _ in range(_ROUND_TRIPS):
            began = time.monotonic()
            error, _role = ax.AXUIElementCopyAttributeValue(app, "AXRole", None)
            # The same error comes at once from an app that has gone, or doesn't listen yet.
            if error == ax.kAXErrorCannotComplete and time.monotonic() - began > DEADLINE / 2:
                raise NotRespondingError(f"its window left its input unread for {DEADLINE:g} s")


def _app(window: Window) -> Any:
    return ax.AXUIElementCreateApplication(window.pid)


def _read(element: Any, attribute: str) -> Any:
    """Return an element's attribute, or None if there is no answer."""
    return ax.AXUIElementCopyAttributeValue(element, attribute, None)[1]
