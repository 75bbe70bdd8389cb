"""The sentinel's process, which covers the screen and records what disturbs it."""

import contextlib
import ctypes
import sys
from ctypes import wintypes
from typing import Any

from desklane.desktop.attached.helper_windows import CAPTION, SentinelWindow
from desklane.desktop.windows import frames
from desklane.desktop.windows.own_window import open_window, take_events

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import pywintypes
import win32api
import win32con as w
import win32gui

_KEYS = (w.WM_KEYDOWN, w.WM_KEYUP, w.WM_SYSKEYDOWN, w.WM_SYSKEYUP)
_WHEELS = (w.WM_MOUSEWHEEL, 0x020E)
_BUTTONS = (*range(w.WM_LBUTTONDOWN, w.WM_MOUSEWHEEL), 0x020B, 0x020C)
_BARS = ("Shell_TrayWnd", "Shell_SecondaryTrayWnd")
_HOOK = ctypes.WINFUNCTYPE(wintypes.LPARAM, ctypes.c_int, wintypes.WPARAM, wintypes.LPARAM)
_user32 = ctypes.WinDLL("user32")
_user32.CallNextHookEx.argtypes = (wintypes.HHOOK, ctypes.c_int, wintypes.WPARAM, wintypes.LPARAM)


class WindowsSentinelWindow(SentinelWindow):
    """The sentinel's window in Win32, with a hook that sees every move of the pointer."""

    def __init__(self) -> None:
        super().__init__()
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
        _, _, width, height = _screen()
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
    return 0, 0, win32api.GetSystemMetrics(w.SM_CXSCREEN), win32api.GetSystemMetrics(w.SM_CYSCREEN)


def _paint(canvas: int) -> None:
    whole: Any = _screen()
    inside: Any = (24, 24, *whole[2:])
    win32gui.FillRect(canvas, whole, win32gui.CreateSolidBrush(0x5C4024))
    win32gui.SetBkMode(canvas, w.TRANSPARENT)
    win32gui.SetTextColor(canvas, 0xFFFFFF)
    win32gui.DrawText(canvas, CAPTION, -1, inside, w.DT_LEFT)


if __name__ == "__main__":
    WindowsSentinelWindow().run()
