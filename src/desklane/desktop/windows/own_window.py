"""The bare window of the probe, and of the sentinel."""

import sys
from collections.abc import Callable
from typing import Any

from desklane.desktop.windows.station import use_real_pixels

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import win32con as w
import win32event
import win32gui

_QS_ALLINPUT = 0x1CFF


def open_window(
    title: str,
    get_bounds: Callable[[], tuple[int, int, int, int]],
    paint: Callable[[int], None],
    on_event: Callable[[int, int], None],
) -> int:
    """Show a borderless window, and return its handle.

    `get_bounds` is called once we count in real pixels. `on_event` gets each message and its
    wParam.
    """

    def handle(window: int, message: int, first: int, second: int) -> int:
        on_event(message, first)
        if message != w.WM_PAINT:
            return int(win32gui.DefWindowProc(window, message, first, second))
        canvas, painting = win32gui.BeginPaint(window)
        paint(canvas)
        win32gui.EndPaint(window, painting)
        return 0

    use_real_pixels()
    kind: Any = win32gui.WNDCLASS()
    kind.lpszClassName, kind.lpfnWndProc = title, handle
    kind.hCursor = win32gui.LoadCursor(0, w.IDC_ARROW)
    win32gui.RegisterClass(kind)
    style = w.WS_POPUP | w.WS_SYSMENU | w.WS_MINIMIZEBOX
    window = win32gui.CreateWindowEx(
        w.WS_EX_APPWINDOW, title, title, style, *get_bounds(), 0, 0, 0, None
    )
    win32gui.ShowWindow(window, w.SW_SHOWNORMAL)
    win32gui.UpdateWindow(window)
    return int(window)


def take_events(timeout: float) -> None:
    """Wait up to `timeout` for messages, and dispatch them."""
    win32event.MsgWaitForMultipleObjects([], False, int(timeout * 1000), _QS_ALLINPUT)
    win32gui.PumpWaitingMessages()
