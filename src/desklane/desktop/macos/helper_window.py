"""The process that shows the probe's window or the sentinel's.

Its arguments are "probe", or "sentinel" and the journal's path.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from desklane.desktop.attached.helper_windows import CAPTION, SentinelWindow, serve, unpack_pixels
from desklane.desktop.macos import listing

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import AppKit as kit
import objc
import Quartz as q

_INPUT = {kit.NSEventTypeLeftMouseUp: "click", kit.NSEventTypeKeyUp: "key"}
_KEYS = (kit.NSEventTypeKeyDown, kit.NSEventTypeKeyUp, kit.NSEventTypeFlagsChanged)
_DEACTIVATED = kit.NSEventSubtypeApplicationDeactivated
_BUTTONS = (
    *(kit.NSEventTypeLeftMouseDown, kit.NSEventTypeLeftMouseUp),
    *(kit.NSEventTypeRightMouseDown, kit.NSEventTypeRightMouseUp),
    *(kit.NSEventTypeOtherMouseDown, kit.NSEventTypeOtherMouseUp),
)


class DesklaneWindow(kit.NSWindow):  # type: ignore[misc, unused-ignore]
    """A borderless window that can have the focus, which by default it couldn't."""

    def canBecomeKeyWindow(self) -> bool:
        return True

    def canBecomeMainWindow(self) -> bool:
        return True

    def keyDown_(self, _event: Any) -> None:
        """Take a key silently. The default would beep."""


def start_app() -> Any:
    """Make this process an app that can show windows, and return the main screen."""
    app = kit.NSApplication.sharedApplication()
    app.setActivationPolicy_(kit.NSApplicationActivationPolicyRegular)
    app.finishLaunching()
    return kit.NSScreen.screens()[0]


def new_window(title: str, frame: Any) -> Any:
    style = kit.NSWindowStyleMaskBorderless | kit.NSWindowStyleMaskMiniaturizable
    window = DesklaneWindow.alloc().initWithContentRect_styleMask_backing_defer_(
        frame, style, kit.NSBackingStoreBuffered, False
    )
    window.setTitle_(title)
    window.setHasShadow_(False)
    window.setAnimationBehavior_(kit.NSWindowAnimationBehaviorNone)
    window.setAcceptsMouseMovedEvents_(True)
    return window


def present(window: Any) -> int:
    """Show a window in front, and return its id."""
    window.makeKeyAndOrderFront_(None)
    window.orderFrontRegardless()
    return int(window.windowNumber())


def take_events(timeout: float, on_event: Callable[[Any], None]) -> None:
    """Wait up to `timeout` for events, and pass each to `on_event` before AppKit gets it."""
    app = kit.NSApplication.sharedApplication()
    with objc.autorelease_pool():
        until = kit.NSDate.dateWithTimeIntervalSinceNow_(timeout)
        while event := app.nextEventMatchingMask_untilDate_inMode_dequeue_(
            kit.NSEventMaskAny, until, kit.NSDefaultRunLoopMode, True
        ):
            on_event(event)
            app.sendEvent_(event)
            until = kit.NSDate.distantPast()
        app.updateWindows()


def run_probe() -> None:
    """Show the preflight's picture on request, and record the input that it gets."""
    screen = start_app()
    received: set[str] = set()
    windows = []

    def show(across: str, down: str, packed: str) -> int:
        width, height, pixels = int(across), int(down), unpack_pixels(packed)
        # In the display's own colours and pixels, so that nothing is converted on the way.
        colours, scale = screen.colorSpace(), screen.backingScaleFactor()
        data = q.CGDataProviderCreateWithCFData(
            kit.NSData.dataWithBytes_length_(pixels, len(pixels))
        )
        layout = q.kCGImageAlphaNoneSkipFirst | q.kCGBitmapByteOrder32Little
        image = q.CGImageCreate(
            *(width, height, 8, 32, width * 4, colours.CGColorSpace(), layout, data),
            *(None, False, q.kCGRenderingIntentDefault),
        )
        size, room = (width / scale, height / scale), screen.frame().size
        window = new_window("desklane preflight", ((room.width // 2, room.height // 2), size))
        window.setColorSpace_(colours)
        view = kit.NSImageView.alloc().initWithFrame_(((0, 0), size))
        view.setImage_(kit.NSImage.alloc().initWithCGImage_size_(image, size))
        window.setContentView_(view)
        windows.append(window)
        return present(window)

    def on_event(event: Any) -> None:
        if event.type() in _INPUT:
            received.add(_INPUT[event.type()])

    serve(
        {"show": show, "received": lambda: " ".join(received)}, lambda: take_events(0.01, on_event)
    )


class MacSentinelWindow(SentinelWindow):
    """The sentinel's window in AppKit."""

    def __init__(self, journal: Path) -> None:
        super().__init__(journal)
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
            rect = q.CGRectMake(*(bounds[key] for key in ("X", "Y", "Width", "Height")))
            is_here = q.CGRectIntersectsRect(rect, self._screen.frame())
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
        return _position_of(q.CGEventCreate(None))


def _position_of(event: Any) -> tuple[float, float]:
    position = q.CGEventGetLocation(event)
    return position.x, position.y


if __name__ == "__main__":
    if sys.argv[1] == "probe":
        run_probe()
    else:
        MacSentinelWindow(Path(sys.argv[2])).run()
