"""What Windows tells of the screen and of a top-level window, in real pixels."""

import ctypes
import sys
from ctypes import wintypes
from typing import Any

from desklane.errors import NotReadyError

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import win32api
import win32con
import win32gui

_EXTENDED_FRAME_BOUNDS, _CLOAKED = 9, 14
_PER_MONITOR_AWARE, _PER_MONITOR_AWARE_V2 = 2, -4
Edges = tuple[int, int, int, int]


def use_real_pixels() -> None:
    """Stop Windows from scaling our coordinates and captures by the display's zoom."""
    user32 = ctypes.windll.user32
    user32.SetProcessDpiAwarenessContext(ctypes.c_void_p(_PER_MONITOR_AWARE_V2))
    user32.GetThreadDpiAwarenessContext.restype = ctypes.c_void_p
    context = ctypes.c_void_p(user32.GetThreadDpiAwarenessContext())
    if user32.GetAwarenessFromDpiAwarenessContext(context) != _PER_MONITOR_AWARE:
        raise NotReadyError(
            "this process can't be made aware of the display's DPI: it has another setting already",
            fix="turn off the DPI override in python.exe's compatibility settings, and import no "
            "GUI toolkit in a conftest.py",
        )


def screen_size() -> tuple[int, int]:
    """Return the primary display's width and height."""
    metric = win32api.GetSystemMetrics
    return metric(win32con.SM_CXSCREEN), metric(win32con.SM_CYSCREEN)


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
    overlay = win32con.WS_EX_LAYERED | win32con.WS_EX_TRANSPARENT
    return bool(win32gui.GetWindowLong(handle, win32con.GWL_EXSTYLE) & overlay == overlay)


def _ask_compositor(handle: int, attribute: int, answer: Any) -> bool:
    output = (ctypes.byref(answer), ctypes.sizeof(answer))
    return not ctypes.windll.dwmapi.DwmGetWindowAttribute(wintypes.HWND(handle), attribute, *output)
