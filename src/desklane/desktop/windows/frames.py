"""What Windows tells of a top-level window by its handle."""

import ctypes
import sys
from ctypes import wintypes
from typing import Any

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import win32con
import win32gui

_EXTENDED_FRAME_BOUNDS, _CLOAKED = 9, 14
Edges = tuple[int, int, int, int]


def top_down() -> list[int]:
    """Return the windows that are shown or minimized on this virtual desktop, the top first."""
    handles: list[int] = []

    def add(handle: int, _: object) -> bool:
        if win32gui.IsWindowVisible(handle):
            handles.append(handle)
        return True

    win32gui.EnumWindows(add, None)
    return [handle for handle in handles if not _is_cloaked(handle)]


def _is_cloaked(handle: int) -> bool:
    cloak = wintypes.DWORD()
    return _ask_compositor(handle, _CLOAKED, cloak) and bool(cloak.value)


def visible_edges(handle: int) -> Edges:
    """Return a window's edges without the invisible border by which it is resized."""
    edges = wintypes.RECT()
    if _ask_compositor(handle, _EXTENDED_FRAME_BOUNDS, edges):
        return edges.left, edges.top, edges.right, edges.bottom
    return win32gui.GetWindowRect(handle)


def lets_input_through(handle: int) -> bool:
    """Return whether a window is an overlay that takes no input."""
    overlay = win32con.WS_EX_LAYERED | win32con.WS_EX_TRANSPARENT
    return bool(win32gui.GetWindowLong(handle, win32con.GWL_EXSTYLE) & overlay == overlay)


def _ask_compositor(handle: int, attribute: int, answer: Any) -> bool:
    output = (ctypes.byref(answer), ctypes.sizeof(answer))
    return not ctypes.windll.dwmapi.DwmGetWindowAttribute(wintypes.HWND(handle), attribute, *output)
