"""Top-level windows, through the Win32 API."""

import contextlib
import ctypes
import functools
import os
import sys
import time
from ctypes import wintypes
from typing import Any

from desklane.desktop.attached.desktop import AttachedWindows
from desklane.desktop.protocol import DEADLINE, NotRespondingError, Window
from desklane.desktop.windows import frames
from desklane.desktop.windows.input import claim_last_input
from desklane.records.tree import Rect

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import pywintypes
import win32api
import win32con as w
import win32gui
import win32process
import win32security
import winerror

_MENU, _DIALOG, _SHADOW, _TOOLTIP = "#32768", "#32770", "SysShadow", "tooltips_class32"
_ROUND_TRIPS, _TRIP_PAUSE = 3, 0.002
_user32 = ctypes.windll.user32


class Win32Windows(AttachedWindows):
    """Implements `Windows` with the Win32 API."""

    def __init__(self) -> None:
        super().__init__()
        self._elevated: dict[tuple[int, int], bool] = {}

    def stack(self) -> list[Window]:
        stack = []
        for handle in reversed(frames.top_down()):
            # Any window may close between two calls.
            with contextlib.suppress(pywintypes.error):
                if win32gui.GetClassName(handle) != _SHADOW:
                    stack.append(self._describe(handle))
        stack = [window for window in stack if window.outer.area]
        self._note_order(stack)
        return stack

    def _describe(self, handle: int) -> Window:
        pid = win32process.GetWindowThreadProcessId(handle)[1]
        if (handle, pid) not in self._elevated:
            self._elevated[handle, pid] = _outranks_us(pid)
        kind, owner = win32gui.GetClassName(handle), win32gui.GetWindow(handle, w.GW_OWNER)
        has_caption = win32gui.GetWindowLong(handle, w.GWL_STYLE) & w.WS_CAPTION == w.WS_CAPTION
        is_aside = win32gui.GetWindowLong(handle, w.GWL_EXSTYLE) & (
            w.WS_EX_TOOLWINDOW | w.WS_EX_NOACTIVATE
        )
        is_tooltip = kind == _TOOLTIP or "ToolTip" in str(kind) or frames.lets_input_through(handle)
        is_popup = is_tooltip or kind == _MENU or bool(is_aside and not has_caption)
        if is_minimized := bool(win32gui.IsIconic(handle)):
            outer = bounds = rect_of(win32gui.GetWindowPlacement(handle)[4])
        else:
            outer, bounds = rect_of(frames.visible_edges(handle)), _content(handle)
        return Window(
            id=handle,
            pid=pid,
            bounds=bounds.intersect(outer),
            is_popup=is_popup,
            outer_id=handle,
            outer=outer,
            title=win32gui.GetWindowText(handle),
            is_dialog=not is_popup and (kind == _DIALOG or bool(owner)),
            is_modal=not is_popup and bool(owner) and not win32gui.IsWindowEnabled(owner),
            is_minimized=is_minimized,
            is_tooltip=is_tooltip,
            is_maximized=bool(_user32.IsZoomed(wintypes.HWND(handle))),
            is_elevated=self._elevated[handle, pid],
        )

    def active(self) -> int | None:
        return win32gui.GetForegroundWindow() or None

    def activate(self, window: Window) -> None:
        handle = wintypes.HWND(window.id)
        if _user32.IsIconic(handle):
            _user32.ShowWindowAsync(handle, w.SW_RESTORE)
        elif not _user32.IsWindowEnabled(handle):
            # Its modal dialog takes the focus in its place, as after a click.
            _user32.GetLastActivePopup.restype = wintypes.HWND
            handle = wintypes.HWND(_user32.GetLastActivePopup(handle))
        if handle.value != self.active():
            claim_last_input()
        _user32.SetForegroundWindow(handle)
        raising = w.SWP_NOMOVE | w.SWP_NOSIZE | w.SWP_NOACTIVATE | w.SWP_ASYNCWINDOWPOS
        _user32.SetWindowPos(handle, None, 0, 0, 0, 0, raising)
        # Its thread takes the focus when it next reads its messages.
        is_responding(window.id, 1)

    def minimize(self, window: Window) -> None:
        _user32.ShowWindowAsync(wintypes.HWND(window.id), w.SW_MINIMIZE)

    def maximize(self, window: Window) -> None:
        _user32.ShowWindowAsync(wintypes.HWND(window.id), w.SW_MAXIMIZE)

    def place(self, window: Window, bounds: Rect) -> None:
        handle = wintypes.HWND(window.id)
        if window.is_maximized:
            _user32.ShowWindow(handle, w.SW_RESTORE)
        with contextlib.suppress(pywintypes.error):
            # This takes the frame too, with its borders that aren't drawn.
            whole, content = rect_of(win32gui.GetWindowRect(window.id)), _content(window.id)
            corner = bounds.x + whole.x - content.x, bounds.y + whole.y - content.y
            width = bounds.width + whole.width - content.width
            height = bounds.height + whole.height - content.height
            how = w.SWP_NOZORDER | w.SWP_NOACTIVATE | w.SWP_ASYNCWINDOWPOS
            _user32.SetWindowPos(handle, None, *corner, width, height, how)

    def close(self, window: Window) -> None:
        _user32.PostMessageW(wintypes.HWND(window.id), w.WM_SYSCOMMAND, w.SC_CLOSE, 0)

    def catch_up(self, window: Window) -> None:
        """Send several messages. They overtake input, so they prove only that it is read too."""
        for _ in range(_ROUND_TRIPS):
            time.sleep(_TRIP_PAUSE)
            if not is_responding(window.id, DEADLINE):
                raise NotRespondingError(f"its window left its input unread for {DEADLINE:g} s")


def is_responding(handle: int, timeout: float) -> bool:
    """Return whether a window answers in time. One that is gone or can't be asked counts too."""
    began = time.monotonic()
    question = (wintypes.HWND(handle), w.WM_NULL, None, None, w.SMTO_NORMAL, int(timeout * 1000))
    has_answered = _user32.SendMessageTimeoutW(*question, None)
    return bool(has_answered) or time.monotonic() - began < timeout / 2


def rect_of(edges: frames.Edges) -> Rect:
    left, top, right, bottom = edges
    return Rect(left, top, max(right - left, 0), max(bottom - top, 0))


def _content(handle: int) -> Rect:
    """Return the client area with the menu bar, which Windows counts as part of the frame."""
    _, _, width, height = win32gui.GetClientRect(handle)
    client = Rect(*win32gui.ClientToScreen(handle, (0, 0)), width, height)
    if not (menu := win32gui.GetMenu(handle)):
        return client
    # One row high, unless its first item tells better.
    first = wintypes.RECT(top=client.y - _user32.GetSystemMetrics(w.SM_CYMENU))
    _user32.GetMenuItemRect(wintypes.HWND(handle), wintypes.HMENU(menu), 0, ctypes.byref(first))
    return client.union(Rect(client.x, min(first.top, client.y), width, 0))


def _outranks_us(pid: int) -> bool:
    """Return whether a process has a higher integrity level, so that it gets no input from us."""
    try:
        return _level_of(pid) > _own_level()
    except pywintypes.error as error:
        return error.winerror == winerror.ERROR_ACCESS_DENIED


@functools.cache
def _own_level() -> int:
    return _level_of(os.getpid())


def _level_of(pid: int) -> int:
    process = win32api.OpenProcess(w.PROCESS_QUERY_LIMITED_INFORMATION, False, pid)
    token = win32security.OpenProcessToken(process, w.TOKEN_QUERY)
    label: Any = win32security.GetTokenInformation(token, win32security.TokenIntegrityLevel)[0]
    return int(label.GetSubAuthority(label.GetSubAuthorityCount() - 1))
