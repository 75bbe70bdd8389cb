"""Pointer and keyboard input through XTEST, and keys that are sent straight to a window."""

from typing import Any

from Xlib import XK, X
from Xlib.protocol import event

from desklane.desktop.protocol import Button, Input, Window, Windows
from desklane.desktop.x11.connection import X11Connection
from desklane.errors import NotReadyError
from desklane.records.tree import Point
from desklane.system.distributions import install_command

_UNICODE_KEYSYMS = 0x01000000
_X_NAMES = {
    "Control": "Control_L",
    "Shift": "Shift_L",
    "Alt": "Alt_L",
    "Meta": "Super_L",
    "Enter": "Return",
    "Space": "space",
    "Backspace": "BackSpace",
    "ContextMenu": "Menu",
    "PageUp": "Prior",
    "PageDown": "Next",
}

_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_WHEEL_UP, _WHEEL_DOWN, _WHEEL_LEFT, _WHEEL_RIGHT = 4, 5, 6, 7
_MASKS = {"Control": X.ControlMask, "Shift": X.ShiftMask, "Alt": X.Mod1Mask, "Meta": X.Mod4Mask}


class Keymap:
    """Finds the keycode for a key or a character, and maps one that the layout lacks."""

    def __init__(self, connection: X11Connection, windows: Windows) -> None:
        self._connection, self._windows = connection, windows
        self._layout: dict[int, tuple[int, bool]] = {}
        self._spare_codes: list[int] = []
        self._borrowed: dict[int, int] = {}

    def chord(self, modifiers: list[str], key: str, window: Window) -> dict[str, int]:
        """Return the keycode of each modifier to hold and, last and under "", that of the key."""
        code, shifted = self._find(key, window)
        held = [*modifiers, "Shift"] if shifted else modifiers
        return {name: self._find(name, window)[0] for name in held} | {"": code}

    def _find(self, key: str, window: Window) -> tuple[int, bool]:
        """Return a key's code, and whether it takes Shift."""
        if not self._layout:
            self._read_layout()
        keysym = _keysym(key)
        return self._layout.get(keysym) or (self._borrow_code(keysym, window), False)

    def _read_layout(self) -> None:
        with self._connection.use() as display:
            # Xlib has no public name for the range of keycodes.
            first, last = display.display.info.min_keycode, display.display.info.max_keycode
            rows = dict(enumerate(display.get_keyboard_mapping(first, last - first + 1), first))
        for shifted in (False, True):
            for code, keysyms in rows.items():
                self._layout.setdefault(keysyms[shifted], (code, shifted))
        # Chromium drops keycode 8, which no keyboard has.
        self._spare_codes = [code for code, row in rows.items() if not any(row) and code > 8]

    def _borrow_code(self, keysym: int, window: Window) -> int:
        """Put a character that the layout lacks on an unused key."""
        if keysym not in self._borrowed:
            if len(self._borrowed) == len(self._spare_codes):
                # An app looks a key up when it reads the event, so it must read them all first.
                self._windows.catch_up(window)
                self._borrowed.clear()
            code = self._spare_codes[len(self._borrowed)]
            with self._connection.use() as display:
                display.change_keyboard_mapping(code, [(keysym, keysym)])
                display.sync()
            self._windows.catch_up(window)
            self._borrowed[keysym] = code
        return self._borrowed[keysym]


class X11Input(Input):
    """Implements `Input` with XTEST."""

    def __init__(self, connection: X11Connection, keymap: Keymap) -> None:
        self._connection, self._keymap = connection, keymap

    def move(self, point: Point) -> None:
        with self._connection.use() as display:
            _require_xtest(display)
            display.xtest_fake_input(X.MotionNotify, x=point.x, y=point.y)
            display.sync()

    def button(self, button: Button, *, down: bool) -> None:
        self._send([(X.ButtonPress if down else X.ButtonRelease, _BUTTONS[button])])

    def click(self, button: Button, count: int = 1) -> None:
        # In one batch, so that a busy machine can't delay the release. If a GTK 4 menu opens under
        # a held button, it takes the next click on it for one outside, and closes.
        self._send([(kind, _BUTTONS[button]) for kind in (X.ButtonPress, X.ButtonRelease)] * count)

    def wheel(self, notches_right: int, notches_down: int) -> None:
        buttons = [_WHEEL_RIGHT if notches_right > 0 else _WHEEL_LEFT] * abs(notches_right)
        buttons += [_WHEEL_DOWN if notches_down > 0 else _WHEEL_UP] * abs(notches_down)
        self._send([(kind, b) for b in buttons for kind in (X.ButtonPress, X.ButtonRelease)])

    def press(self, modifiers: list[str], key: str, window: Window) -> None:
        codes = list(self._keymap.chord(modifiers, key, window).values())
        self._send([(X.KeyPress, c) for c in codes] + [(X.KeyRelease, c) for c in codes[::-1]])

    def post_key(self, modifiers: list[str], key: str, window: Window) -> None:
        codes = self._keymap.chord(modifiers, key, window)
        with self._connection.use() as display:
            for kind in (event.KeyPress, event.KeyRelease):
                stroke = kind(
                    detail=codes[""],
                    state=sum(_MASKS.get(name, 0) for name in codes),
                    window=window.id,
                    root=display.screen().root,
                    same_screen=True,
                    **dict.fromkeys(["time", "child", "root_x", "root_y", "event_x", "event_y"], 0),
                )
                # With no mask it goes to the window's owner, whatever events that asked for.
                display.send_event(window.id, stroke, event_mask=0, propagate=False)
            display.sync()

    def _send(self, events: list[tuple[int, int]]) -> None:
        with self._connection.use() as display:
            _require_xtest(display)
            for kind, detail in events:
                # The server holds each press back a moment, so that no two get one timestamp:
                # Chromium would take them for a single event, and see no double click.
                display.xtest_fake_input(kind, detail, time=2 if kind == X.ButtonPress else 0)
            display.sync()


def _keysym(key: str) -> int:
    if len(key) > 1:
        return int(XK.string_to_keysym(_X_NAMES.get(key, key.removeprefix("Arrow"))))
    return ord(key) if ord(key) < 0x100 else _UNICODE_KEYSYMS + ord(key)


def _require_xtest(display: Any) -> None:
    if not display.has_extension("XTEST"):
        raise NotReadyError(
            "input can't be injected: the X server has no XTEST extension",
            fix=f"put the system's own Xvfb first on PATH; {install_command('xvfb')}",
        )
