"""The process that shows the probe's window or the sentinel's.

Its arguments are "probe", or "sentinel" and the journal's path.
"""

import contextlib
import ctypes
import struct
import sys
from collections.abc import Callable
from ctypes import wintypes
from pathlib import Path
from typing import Any

from desklane.desktop.attached.helper_windows import CAPTION, SentinelWindow, serve, unpack_pixels
from desklane.desktop.windows import frames

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import pywintypes
import win32api
import win32con as w
import win32event
import win32gui

_user32 = ctypes.WinDLL("user32")
_user32.CallNextHookEx.argtypes = (wintypes.HHOOK, ctypes.c_int, wintypes.WPARAM, wintypes.LPARAM)
_QS_ALLINPUT = 0x1CFF
_INPUT = {w.WM_LBUTTONUP: "click", w.WM_KEYUP: "key"}
_KEYS = (w.WM_KEYDOWN, w.WM_KEYUP, w.WM_SYSKEYDOWN, w.WM_SYSKEYUP)
_WHEELS = (w.WM_MOUSEWHEEL, 0x020E)
_BUTTONS = (*range(w.WM_LBUTTONDOWN, w.WM_MOUSEWHEEL), 0x020B, 0x020C)
_BARS = ("Shell_TrayWnd", "Shell_SecondaryTrayWnd")
_HOOK = ctypes.WINFUNCTYPE(wintypes.LPARAM, ctypes.c_int, wintypes.WPARAM, wintypes.LPARAM)


def open_window(
    title: str,
    get_bounds: Callable[[], tuple[int, int, int, int]],
    paint: Callable[[int], None],
    on_event: Callable[[int, int], None],
) -> int:
    """Show a borderless window, and return its handle. `on_event` gets each message and wParam."""

    def handle(window: int, message: int, first: int, second: int) -> int:
        on_event(message, first)
        if message != w.WM_PAINT:
            return int(win32gui.DefWindowProc(window, message, first, second))
        canvas, painting = win32gui.BeginPaint(window)
        paint(canvas)
        win32gui.EndPaint(window, painting)
        return 0

    frames.use_real_pixels()  # Before `get_bounds` measures the screen.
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


def run_probe() -> None:
    """Show the preflight's picture on request, and record the input that it gets."""
    received: set[str] = set()

    def show(across: str, down: str, packed: str) -> int:
        width, height, pixels = int(across), int(down), unpack_pixels(packed)
        # A BITMAPINFOHEADER. A negative height puts the first row at the top.
        header = struct.pack("IiiHH24x", 40, width, -height, 1, 32)

        def get_bounds() -> tuple[int, int, int, int]:
            room = frames.screen_size()
            return (room[0] - width) // 2, (room[1] - height) // 2, width, height

        def paint(canvas: int) -> None:
            ctypes.windll.gdi32.SetDIBitsToDevice(
                wintypes.HDC(canvas), 0, 0, width, height, 0, 0, 0, height, pixels, header, 0
            )

        def on_event(message: int, _: int) -> None:
            if message in _INPUT:
                received.add(_INPUT[message])

        return open_window("desklane preflight", get_bounds, paint, on_event)

    serve({"show": show, "received": lambda: " ".join(received)}, lambda: take_events(0.01))


class WindowsSentinelWindow(SentinelWindow):
    """The sentinel's window in Win32, with a hook that sees every move of the pointer."""

    def __init__(self, journal: Path) -> None:
        super().__init__(journal)
        self._window = 0
        self._overlays: set[int] = set()
        self._hook = _HOOK(self._on_mouse_event)

    def show(self) -> int:
        # Such as a graphics driver's, which is always on top and shows nothing.
        self._overlays = set(filter(frames.lets_input_through, frames.top_down()))
        self._window = open_window("desklane sentinel", _screen, _paint, self._on_event)
        # Windows merges a window's own messages of motion, so a move and its way back would vanish.
        module = wintypes.HMODULE(win32api.GetModuleHandle(None))
        if not _user32.SetWindowsHookExW(w.WH_MOUSE_LL, self._hook, module, 0):
            raise ctypes.WinError()
        return self._window

    def take_events(self, timeout: float) -> None:
        take_events(timeout)

    def _on_event(self, message: int, detail: int) -> None:
        if message in _KEYS:
            self.note("key")
        elif message in _WHEELS:
            self.note("wheel")
        elif message in _BUTTONS:
            self.note("button", f"message {message:#x}")
        elif message == w.WM_ACTIVATE:
            self.note_focus(detail & 0xFFFF != w.WA_INACTIVE)

    def _on_mouse_event(self, code: int, message: int, details: int) -> int:
        if code == w.HC_ACTION and message == w.WM_MOUSEMOVE:
            position = wintypes.POINT.from_address(details)
            self.note_pointer((position.x, position.y))
        return int(_user32.CallNextHookEx(None, code, message, details))

    def has_focus(self) -> bool:
        return win32gui.GetForegroundWindow() == self._window

    def window_above(self) -> str:
        width, height = frames.screen_size()
        for handle in frames.top_down():
            if handle == self._window:
                break
            with contextlib.suppress(pywintypes.error):
                left, top, right, bottom = frames.visible_edges(handle)
                # Helpers of a single pixel are common.
                overlap = min(min(right, width) - max(left, 0), min(bottom, height) - max(top, 0))
                kind = win32gui.GetClassName(handle)
                if overlap > 1 and kind not in _BARS and handle not in self._overlays:
                    return f'a window of the class "{kind}"'
        return ""

    def gap(self) -> str:
        if win32gui.IsIconic(self._window) or self._window not in frames.top_down():
            return "it was hidden"
        edges = win32gui.GetWindowRect(self._window)
        return "" if edges == _screen() else f"its edges were {edges}"

    def pointer(self) -> tuple[float, float]:
        return win32api.GetCursorPos()


def _screen() -> frames.Edges:
    return 0, 0, *frames.screen_size()


def _paint(canvas: int) -> None:
    whole: Any = _screen()
    inside: Any = (24, 24, *whole[2:])
    win32gui.FillRect(canvas, whole, win32gui.CreateSolidBrush(0x5C4024))
    win32gui.SetBkMode(canvas, w.TRANSPARENT)
    win32gui.SetTextColor(canvas, 0xFFFFFF)
    win32gui.DrawText(canvas, CAPTION, -1, inside, w.DT_LEFT)


if __name__ == "__main__":
    if sys.argv[1] == "probe":
        run_probe()
    else:
        WindowsSentinelWindow(Path(sys.argv[2])).run()
