"""The window server's list of windows, and the levels on which they stand."""

import sys
from typing import Any

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import objc
import Quartz

# From the Dock's up to the status items' are the system's bars; above them, menus and tooltips.
MODAL_LEVEL, BAR_LEVELS, MENU_LEVEL = 8, range(20, 26), 101
_CURSOR_LEVEL = 2**31 - 100


def top_down(*, on_screen: bool = True) -> list[dict[str, Any]]:
    """Return the window server's entry for each window that can be seen, the top one first."""
    options = Quartz.kCGWindowListExcludeDesktopElements
    options |= Quartz.kCGWindowListOptionOnScreenOnly if on_screen else 0
    with objc.autorelease_pool():
        found = Quartz.CGWindowListCopyWindowInfo(options, Quartz.kCGNullWindowID) or ()
        return [dict(entry) for entry in found if _can_be_seen(entry)]


def _can_be_seen(entry: Any) -> bool:
    bounds = entry["kCGWindowBounds"]
    has_body = entry["kCGWindowAlpha"] > 0 and min(bounds["Width"], bounds["Height"]) > 1
    return bool(has_body and 0 <= entry["kCGWindowLayer"] < _CURSOR_LEVEL)
