"""Pointer and keyboard input as Quartz events, posted where the hardware's enter."""

import sys
import time
from typing import Any

from desklane.desktop.protocol import Button, Input, Send, Window
from desklane.errors import ActionError
from desklane.records.tree import Point

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import Quartz as q

# For each: its number, and its events for up, down and a drag.
_BUTTONS = {
    "left": (0, q.kCGEventLeftMouseUp, q.kCGEventLeftMouseDown, q.kCGEventLeftMouseDragged),
    "right": (1, q.kCGEventRightMouseUp, q.kCGEventRightMouseDown, q.kCGEventRightMouseDragged),
    "middle": (2, q.kCGEventOtherMouseUp, q.kCGEventOtherMouseDown, q.kCGEventOtherMouseDragged),
}
_FLAGS = {
    "Control": q.kCGEventFlagMaskControl,
    "Shift": q.kCGEventFlagMaskShift,
    "Alt": q.kCGEventFlagMaskAlternate,
    "Meta": q.kCGEventFlagMaskCommand,
}
# The kVK_ numbers of HIToolbox/Events.h. Insert is where Help was.
_F_KEYS = (122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111)
_KEYS = {
    **{"Control": 59, "Shift": 56, "Alt": 58, "Meta": 55, "ContextMenu": 110, "Insert": 114},
    **{"Enter": 36, "Tab": 48, "Space": 49, "Escape": 53, "Backspace": 51, "Delete": 117},
    **{"Home": 115, "End": 119, "PageUp": 116, "PageDown": 121},
    **{"ArrowLeft": 123, "ArrowRight": 124, "ArrowDown": 125, "ArrowUp": 126},
    **{f"F{number}": code for number, code in enumerate(_F_KEYS, start=1)},
}
_TYPING_KEYS = range(51)
_DOUBLE_CLICK_SECONDS, _LINES_A_NOTCH = 0.5, 3
# Posting returns before the window server has the event, and it drops some of a burst.
_PAUSE = 0.005


class QuartzInput(Input):
    """Implements `Input` with Quartz events. `scale` is the number of pixels in a point."""

    def __init__(self, scale: float) -> None:
        super().__init__()
        self._scale = scale
        self._position = tuple(q.CGEventGetLocation(q.CGEventCreate(None)))
        self._last_press: tuple[object, float] = (None, 0)
        self._clicks = 0
        # What each key types in the present layout: on a French one, A is where Q would be.
        self._layout = {_character_of(code): code for code in reversed(_TYPING_KEYS)}

    def move(self, point: Point) -> None:
        self._position = (point.x / self._scale, point.y / self._scale)
        number, *_, drag = _BUTTONS[min(self.held_buttons, default="left")]
        kind = drag if self.held_buttons else q.kCGEventMouseMoved
        _post(q.CGEventCreateMouseEvent(None, kind, self._position, number), self._held_flags())

    def _send_button(self, button: Button, *, down: bool) -> None:
        number, *kinds = _BUTTONS[button]
        if down:
            # Whoever posts a click also counts it.
            (earlier, when), now = self._last_press, time.monotonic()
            is_again = earlier == (button, self._position) and now - when < _DOUBLE_CLICK_SECONDS
            self._clicks = self._clicks + 1 if is_again else 1
            self._last_press = ((button, self._position), now)
        event = q.CGEventCreateMouseEvent(None, kinds[down], self._position, number)
        q.CGEventSetIntegerValueField(event, q.kCGMouseEventClickState, self._clicks)
        _post(event, self._held_flags())

    def wheel(self, notches_right: int, notches_down: int) -> None:
        for notches, axis in ((notches_right, (0, 1)), (notches_down, (1, 0))):
            lines = [part * _LINES_A_NOTCH * (-1 if notches > 0 else 1) for part in axis]
            for _ in range(abs(notches)):
                turn = q.CGEventCreateScrollWheelEvent(None, q.kCGScrollEventUnitLine, 2, *lines)
                _post(turn, self._held_flags())

    def _push(self, modifiers: list[str], key: str, window: Window) -> Send:
        code = _KEYS.get(key, self._layout.get(key.lower()))
        is_chord = bool(modifiers or self._held_flags())
        if is_chord and code is None:
            raise ActionError(f"the keyboard's layout has no key {key!r} to press in a chord")
        # A typed character goes as itself, whatever its key would make of it.
        text = "" if is_chord or key in _KEYS else key
        for count, name in enumerate(modifiers, 1):
            _post_key(_KEYS[name], self._held_flags(*modifiers[:count]), down=True)
        _post_key(code or 0, self._held_flags(*modifiers, key), text, down=True)

        def release() -> None:
            _post_key(code or 0, self._held_flags(*modifiers), text, down=False)
            for count, name in reversed(list(enumerate(modifiers))):
                _post_key(_KEYS[name], self._held_flags(*modifiers[:count]), down=False)

        return release

    def _held_flags(self, *more: str) -> int:
        return sum(int(_FLAGS.get(name, 0)) for name in {*self.held_keys, *more})


def _character_of(code: int) -> str:
    event = q.CGEventCreateKeyboardEvent(None, code, True)
    return str(q.CGEventKeyboardGetUnicodeString(event, 4, None, None)[1]).lower()


def _post_key(code: int, flags: int, text: str = "", *, down: bool) -> None:
    event = q.CGEventCreateKeyboardEvent(None, code, down)
    if text:
        q.CGEventKeyboardSetUnicodeString(event, len(text.encode("utf-16-le")) // 2, text)
    _post(event, flags)


def _post(event: Any, flags: int) -> None:
    # Always set: an event starts with those that the system last saw held.
    q.CGEventSetFlags(event, flags)
    q.CGEventPost(q.kCGHIDEventTap, event)
    time.sleep(_PAUSE)
