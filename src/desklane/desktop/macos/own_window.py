"""The bare window of the probe, and of the sentinel."""

import sys
from collections.abc import Callable
from typing import Any

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import AppKit as kit
import objc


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
    """Make a borderless window with no shadow and no animation."""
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
