"""The sentinel's process, which covers the screen and records what disturbs it."""

import sys
from typing import Any

from desklane.desktop.attached.helper_windows import CAPTION, SentinelWindow
from desklane.desktop.macos import listing
from desklane.desktop.macos.own_window import new_window, present, start_app, take_events

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import AppKit as kit
import Quartz

_KEYS = (kit.NSEventTypeKeyDown, kit.NSEventTypeKeyUp, kit.NSEventTypeFlagsChanged)
_DEACTIVATED = kit.NSEventSubtypeApplicationDeactivated
_BUTTONS = (
    *(kit.NSEventTypeLeftMouseDown, kit.NSEventTypeLeftMouseUp),
    *(kit.NSEventTypeRightMouseDown, kit.NSEventTypeRightMouseUp),
    *(kit.NSEventTypeOtherMouseDown, kit.NSEventTypeOtherMouseUp),
)


class MacSentinelWindow(SentinelWindow):
    """The sentinel's window in AppKit."""

    def __init__(self) -> None:
        super().__init__()
        self._screen = start_app()
        self._window: Any = None
        # It starts before the app, so these are the system's overlays and not the app's menus.
        self._overlays = {
            entry["kCGWindowNumber"]
            for entry in listing.top_down()
            if entry["kCGWindowLayer"] >= listing.BAR_LEVELS.stop
        }

    def show(self) -> int:
        self._window = window = new_window("desklane sentinel", self._screen.frame())
        blue = kit.NSColor.colorWithSRGBRed_green_blue_alpha_(0.14, 0.25, 0.36, 1)
        window.setBackgroundColor_(blue)
        caption = kit.NSTextField.labelWithString_(CAPTION)
        caption.setTextColor_(kit.NSColor.whiteColor())
        caption.setFrameOrigin_((24, self._screen.frame().size.height - 80))
        window.contentView().addSubview_(caption)
        # Merged, a move and its way back would vanish.
        kit.NSEvent.setMouseCoalescingEnabled_(False)
        # Over the Dock or the menu bar, the pointer's motion goes to them.
        kit.NSEvent.addGlobalMonitorForEventsMatchingMask_handler_(
            kit.NSEventMaskMouseMoved, self._on_event
        )
        return present(window)

    def take_events(self, timeout: float) -> None:
        take_events(timeout, self._on_event)

    def _on_event(self, event: Any) -> None:
        kind = event.type()
        if kind in _KEYS:
            self.note("key")
        elif kind in _BUTTONS:
            self.note("button", f"button {event.buttonNumber()}")
        elif kind == kit.NSEventTypeScrollWheel:
            self.note("wheel")
        elif kind == kit.NSEventTypeMouseMoved:
            self.note_pointer(_position_of(event.CGEvent()))
        elif kind == kit.NSEventTypeAppKitDefined and event.subtype() == _DEACTIVATED:
            self.note_focus(False)

    def has_focus(self) -> bool:
        return bool(kit.NSApplication.sharedApplication().isActive() and self._window.isKeyWindow())

    def window_above(self) -> str:
        for entry in listing.top_down():
            number, bounds = entry["kCGWindowNumber"], entry["kCGWindowBounds"]
            if number == self._window.windowNumber():
                break
            rect = Quartz.CGRectMake(*(bounds[key] for key in ("X", "Y", "Width", "Height")))
            is_here = Quartz.CGRectIntersectsRect(rect, self._screen.frame())
            is_bar = entry["kCGWindowLayer"] in listing.BAR_LEVELS
            if is_here and not is_bar and number not in self._overlays:
                return f"a window of {entry.get('kCGWindowOwnerName', 'another program')}"
        return ""

    def gap(self) -> str:
        if not (self._window.isVisible() and self._window.isOnActiveSpace()):
            return "it was hidden"
        (x, y), (width, height) = frame = self._window.frame()
        return "" if frame == self._screen.frame() else f"it was {width:g}x{height:g} at ({x}, {y})"

    def pointer(self) -> tuple[float, float]:
        return _position_of(Quartz.CGEventCreate(None))


def _position_of(event: Any) -> tuple[float, float]:
    position = Quartz.CGEventGetLocation(event)
    return position.x, position.y


if __name__ == "__main__":
    MacSentinelWindow().run()
