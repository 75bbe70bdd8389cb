"""Pointer and keyboard input through SendInput, which pywin32 doesn't have."""

import ctypes
import struct
import sys
from ctypes import wintypes
from functools import partial

from desklane.desktop.keys import MODIFIERS
from desklane.desktop.protocol import Button, Input, Send, Window
from desklane.desktop.windows.frames import screen_size
from desklane.errors import ActionError, NotReadyError
from desklane.records.tree import Point

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import win32api
import win32con as w

_BUTTONS = {
    "left": (w.MOUSEEVENTF_LEFTUP, w.MOUSEEVENTF_LEFTDOWN),
    "middle": (w.MOUSEEVENTF_MIDDLEUP, w.MOUSEEVENTF_MIDDLEDOWN),
    "right": (w.MOUSEEVENTF_RIGHTUP, w.MOUSEEVENTF_RIGHTDOWN),
}
_SIDEWAYS_WHEEL, _UNICODE = 0x1000, 0x4
# Without their flag, these would be the keypad's.
_EXTENDED = {
    **{"Meta": w.VK_LWIN, "ContextMenu": w.VK_APPS, "Delete": w.VK_DELETE, "Insert": w.VK_INSERT},
    **{"Home": w.VK_HOME, "End": w.VK_END, "PageUp": w.VK_PRIOR, "PageDown": w.VK_NEXT},
    **{"ArrowLeft": w.VK_LEFT, "ArrowRight": w.VK_RIGHT},
    **{"ArrowUp": w.VK_UP, "ArrowDown": w.VK_DOWN},
}
_KEYS = {
    **_EXTENDED,
    **{"Control": w.VK_CONTROL, "Shift": w.VK_SHIFT, "Alt": w.VK_MENU, "Enter": w.VK_RETURN},
    **{"Tab": w.VK_TAB, "Space": w.VK_SPACE, "Escape": w.VK_ESCAPE, "Backspace": w.VK_BACK},
    **{f"F{number}": w.VK_F1 + number - 1 for number in range(1, 13)},
}
_SHIFT_STATES = {0x100: w.VK_SHIFT, 0x200: w.VK_CONTROL, 0x400: w.VK_MENU}
# An INPUT is its kind and then a union, which is aligned for the pointer at its end.
_MOUSE, _KEY = struct.Struct("I0PiiiIIP"), struct.Struct("I0PHHIIP")

_user32 = ctypes.WinDLL("user32", use_last_error=True)
_user32.GetKeyboardLayout.restype = wintypes.HKL
_user32.VkKeyScanExW.argtypes = (wintypes.WCHAR, wintypes.HKL)
_user32.VkKeyScanExW.restype = ctypes.c_short


class WindowsInput(Input):
    """Implements `Input` with SendInput."""

    def move(self, point: Point) -> None:
        width, height = screen_size()
        # In 65536ths of the screen. The pixel's middle survives the rounding.
        x, y = (2 * point.x + 1) * 2**15 // width, (2 * point.y + 1) * 2**15 // height
        _send([_mouse(w.MOUSEEVENTF_MOVE | w.MOUSEEVENTF_ABSOLUTE, x=x, y=y)])

    def _send_button(self, button: Button, *, down: bool) -> None:
        # The flags name the physical buttons.
        if win32api.GetSystemMetrics(w.SM_SWAPBUTTON) and button != "middle":
            button = "right" if button == "left" else "left"
        _send([_mouse(_BUTTONS[button][down])])

    def wheel(self, notches_right: int, notches_down: int) -> None:
        for flag, notches in (
            (_SIDEWAYS_WHEEL, notches_right),
            (w.MOUSEEVENTF_WHEEL, -notches_down),
        ):
            turn = w.WHEEL_DELTA if notches > 0 else -w.WHEEL_DELTA
            _send([_mouse(flag, turn)] * abs(notches))

    def _push(self, modifiers: list[str], key: str, window: Window) -> Send:
        codes = [_KEYS[key]] if key in _KEYS else _codes_in_layout(key, window)
        # As itself wherever a key could type something else: a dead key, AltGr or Caps Lock.
        is_plain = key.isascii() and (key.isalnum() or key == " ")
        is_safe = codes and is_plain and not win32api.GetKeyState(w.VK_CAPITAL) & 1
        is_chord = modifiers or self.held_keys.keys() & set(MODIFIERS)
        if not (is_chord or key in _KEYS or is_safe):
            units = struct.iter_unpack("<H", key.encode("utf-16-le"))
            ups = (0, w.KEYEVENTF_KEYUP)
            _send([_key(0, unit, _UNICODE | up) for (unit,) in units for up in ups])
            return lambda: None
        if not codes:
            raise ActionError(f"the keyboard's layout has no key {key!r} to press in a chord")
        held = {_KEYS.get(name) for name in self.held_keys}
        chord = dict.fromkeys([*(_KEYS[name] for name in modifiers), *codes])
        pushed = [code for code in chord if code not in held]
        _send([*map(_stroke, pushed)])
        return partial(_send, [_stroke(code, w.KEYEVENTF_KEYUP) for code in pushed[::-1]])


def claim_last_input() -> None:
    """Send an empty event, since whoever sent the last one may choose the foreground window."""
    _send([_mouse(0)])


def _codes_in_layout(character: str, window: Window) -> list[int]:
    """Return the keys that type a character in the layout of this window's thread."""
    thread = _user32.GetWindowThreadProcessId(wintypes.HWND(window.id), None)
    layout = _user32.GetKeyboardLayout(thread)
    if ord(character) > 0xFFFF or (found := _user32.VkKeyScanExW(character, layout)) == -1:
        return []
    return [*(code for bit, code in _SHIFT_STATES.items() if found & bit), found & 0xFF]


def _mouse(flags: int, data: int = 0, x: int = 0, y: int = 0) -> bytes:
    return _MOUSE.pack(w.INPUT_MOUSE, x, y, data, flags, 0, 0)


def _stroke(code: int, flags: int = 0) -> bytes:
    extended = w.KEYEVENTF_EXTENDEDKEY if code in _EXTENDED.values() else 0
    # Chromium takes a key's place from its scan code.
    return _key(code, _user32.MapVirtualKeyW(code, 0), flags | extended)


def _key(code: int, scan: int, flags: int) -> bytes:
    return _KEY.pack(w.INPUT_KEYBOARD, code, scan, flags, 0, 0).ljust(_MOUSE.size, b"\0")


def _send(events: list[bytes]) -> None:
    if events and _user32.SendInput(len(events), b"".join(events), _MOUSE.size) != len(events):
        raise NotReadyError(
            f"input can't be injected: {ctypes.FormatError(ctypes.get_last_error())}",
            fix="unlock the desktop, and keep a remote desktop's window from being minimized",
        )
