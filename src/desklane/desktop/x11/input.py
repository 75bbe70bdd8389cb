"""Pointer and keyboard input through XTEST, and keys that are sent straight to a window."""

from functools import partial
from typing import Any

from Xlib import X, Xatom
from Xlib.protocol import event, request

from desklane.desktop.protocol import Button, Input, Send, Window
from desklane.desktop.x11.connection import X11Connection
from desklane.desktop.x11.keymap import Keymap
from desklane.errors import NotReadyError
from desklane.records.tree import Point
from desklane.system.distributions import install_command

_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_WHEEL_UP, _WHEEL_DOWN, _WHEEL_LEFT, _WHEEL_RIGHT = 4, 5, 6, 7
_MASKS = {"Control": X.ControlMask, "Shift": X.ShiftMask, "Alt": X.Mod1Mask, "Meta": X.Mod4Mask}
_GROUP_SHIFT = 13


class X11Input(Input):
    """Implements `Input` with XTEST."""

    def __init__(self, connection: X11Connection, keymap: Keymap) -> None:
        super().__init__()
        self._connection, self._keymap = connection, keymap
        self._first_mappings = self._mappings()

    def reset(self) -> bool:
        """Let go of keys, buttons, locks and selections. Return whether the rest is as at first."""
        self.release_all()
        with self._connection.use() as display:
            keys, root = display.query_keymap(), display.screen().root
            held = [(X.KeyRelease, code) for code in range(256) if keys[code // 8] >> code % 8 & 1]
            mask = root.query_pointer().mask
            held += [(X.ButtonRelease, n) for n in range(1, 6) if mask & X.Button1Mask << n - 1]
            # A selection goes with its owner, but that may be a program that a test left running.
            for name in ("CLIPBOARD", "PRIMARY", "SECONDARY"):
                request.SetSelectionOwner(
                    display=display.display,
                    window=X.NONE,
                    selection=display.get_atom(name),
                    time=X.CurrentTime,
                )
            root.delete_property(Xatom.CUT_BUFFER0)
        if held:
            self._send(held)
        return self._keymap.reset() and self._mappings() == self._first_mappings

    def _mappings(self) -> tuple[list[int], list[set[int]]]:
        """Return the order of the pointer's buttons, and the keys of each modifier."""
        with self._connection.use() as display:
            modifiers = [set(codes) - {0} for codes in display.get_modifier_mapping()]
            return list(display.get_pointer_mapping()), modifiers

    def move(self, point: Point) -> None:
        with self._connection.use() as display:
            _require_xtest(display)
            display.xtest_fake_input(X.MotionNotify, x=point.x, y=point.y)
            display.sync()

    def _send_button(self, button: Button, *, down: bool) -> None:
        self._send([(X.ButtonPress if down else X.ButtonRelease, _BUTTONS[button])])

    def click(self, button: Button, count: int = 1) -> None:
        # In one batch, so that a busy machine can't delay the release. If a GTK 4 menu opens under
        # a held button, it takes the next click on it for one outside, and closes.
        self._send([(kind, _BUTTONS[button]) for kind in (X.ButtonPress, X.ButtonRelease)] * count)

    def wheel(self, notches_right: int, notches_down: int) -> None:
        buttons = [_WHEEL_RIGHT if notches_right > 0 else _WHEEL_LEFT] * abs(notches_right)
        buttons += [_WHEEL_DOWN if notches_down > 0 else _WHEEL_UP] * abs(notches_down)
        self._send([(kind, b) for b in buttons for kind in (X.ButtonPress, X.ButtonRelease)])

    def _push(self, modifiers: list[str], key: str, window: Window) -> Send:
        chord = self._keymap.chord(modifiers, key, window)
        codes = [code for name, code in chord.items() if name not in self.held_keys]
        with self._keymap.unlocked():
            self._send([(X.KeyPress, code) for code in codes])
        return partial(self._send, [(X.KeyRelease, code) for code in codes[::-1]])

    def post_key(
        self, modifiers: list[str], key: str, window: Window, while_down: Send = lambda: None
    ) -> None:
        codes = self._keymap.chord(modifiers, key, window)
        state = sum(_MASKS.get(name, 0) for name in codes) | self._keymap.group() << _GROUP_SHIFT

        def post(kind: Any) -> None:
            with self._connection.use() as display:
                stroke = kind(
                    detail=codes[""],
                    state=state,
                    window=window.id,
                    root=display.screen().root,
                    same_screen=True,
                    **dict.fromkeys(["time", "child", "root_x", "root_y", "event_x", "event_y"], 0),
                )
                # With no mask it goes to the window's owner, whatever events that asked for.
                display.send_event(window.id, stroke, event_mask=0, propagate=False)
                display.sync()

        post(event.KeyPress)
        while_down()
        post(event.KeyRelease)

    def _send(self, events: list[tuple[int, int]]) -> None:
        with self._connection.use() as display:
            _require_xtest(display)
            for kind, detail in events:
                # The server holds each press back a moment, so that no two get one timestamp:
                # Chromium would take them for a single event, and see no double click.
                display.xtest_fake_input(kind, detail, time=2 if kind == X.ButtonPress else 0)
            display.sync()


def _require_xtest(display: Any) -> None:
    if not display.has_extension("XTEST"):
        raise NotReadyError(
            "input can't be injected: the X server has no XTEST extension",
            fix=f"put the system's own Xvfb first on PATH; {install_command('xvfb')}",
        )
