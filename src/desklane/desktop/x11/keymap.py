"""The keyboard's layout and locks as they are now, through the XKB extension, which Xlib lacks."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from Xlib import XK, X

from desklane.desktop.protocol import Window, Windows
from desklane.desktop.x11.connection import X11Connection
from desklane.errors import ActionError, NotReadyError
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
_USE_EXTENSION, _GET_STATE, _LATCH_LOCK_STATE, _GET_MAP = 0, 4, 5, 8
_CORE_KEYBOARD, _KEY_SYMS, _ALL_MODIFIERS = 0x100, 2, 0xFF
# Chromium drops keycode 8, which no keyboard has.
_FIRST_REAL_CODE = 9

# For each keycode, its keysyms by group and then by level. An unused key has no groups.
Keys = dict[int, tuple[tuple[int, ...], ...]]


class _State(NamedTuple):
    """The group in effect, which is one of a keymap's layouts, and the locked modifiers."""

    group: int
    locks: int


class Keymap:
    """Finds the keys that type a character now, and maps a spare key if there are none.

    An app may change the layout at any time, so each lookup asks the server. Its requests go past
    Xlib, so it needs a connection of its own.
    """

    def __init__(self, own: X11Connection, shared: X11Connection, windows: Windows) -> None:
        self._own, self._shared, self._windows = own, shared, windows
        # The keysym that we have put on each spare key.
        self._borrowed: dict[int, int] = {}
        # The borrowed keys whose presses an app may not have read yet.
        self._in_use: set[int] = set()
        with own.use() as display:
            if not (extension := display.query_extension("XKEYBOARD")):
                raise NotReadyError(
                    "input can't be injected: the X server has no XKEYBOARD extension",
                    fix=f"put the system's own Xvfb first on PATH; {install_command('xvfb')}",
                )
        self._opcode = extension.major_opcode
        self._ask(self._request(_USE_EXTENSION, "HH", 1, 0))
        self._first_keys = _parse(self._read_map())

    def chord(self, modifiers: list[str], key: str, window: Window) -> dict[str, int]:
        """Return the keycode of each modifier to hold and, last and under "", that of the key."""
        encoded = self._read_map()
        layout = _layout(encoded, self._state().group)
        found = layout.get(keysym := _keysym(key))
        code, is_shifted = found or (self._borrow(keysym, _parse(encoded), window), False)
        if code in self._borrowed:
            self._in_use.add(code)
        held = [*modifiers, "Shift"] if is_shifted else modifiers
        if lacking := [name for name in held if _keysym(name) not in layout]:
            raise ActionError(f"the app has set a keyboard layout that has no {lacking[0]} key")
        return {name: layout[_keysym(name)][0] for name in held} | {"": code}

    def group(self) -> int:
        return self._state().group

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Turn Caps Lock and its like off for a while, since they change what a key types."""
        if not (locks := self._state().locks):
            yield
            return
        self._lock(0)
        try:
            yield
        finally:
            self._lock(locks)

    def reset(self) -> bool:
        """Undo the locks, the group and our spare keys. Return whether the layout is the first."""
        self._lock(0, resets_group=True)
        for code in self._still_borrowed(_parse(self._read_map())):
            self._map(code, X.NoSymbol)
        self._borrowed.clear()
        self._in_use.clear()
        return _parse(self._read_map()) == self._first_keys

    def _borrow(self, keysym: int, keys: Keys, window: Window) -> int:
        """Put a keysym on a spare key. That also serves for what takes AltGr or a dead key."""
        unused = [code for code, groups in keys.items() if not groups and code >= _FIRST_REAL_CODE]
        self._borrowed = self._still_borrowed(keys)
        if not (spare := [*unused, *self._borrowed]):
            raise ActionError("the app has set a keyboard layout that leaves no key to spare")
        if self._in_use.issuperset(spare):
            # An app looks a key up when it reads the event, so it must read them all first.
            self._windows.catch_up(window)
            self._in_use.clear()
        code = next(code for code in spare if code not in self._in_use)
        self._map(code, keysym)
        self._borrowed[code] = keysym
        self._windows.catch_up(window)
        return code

    def _still_borrowed(self, keys: Keys) -> dict[int, int]:
        """Return the spare keys that no new layout has taken back."""
        first = {code: groups[0][0] for code, groups in keys.items() if groups}
        return {code: sym for code, sym in self._borrowed.items() if first.get(code) == sym}

    def _map(self, code: int, keysym: int) -> None:
        with self._shared.use() as display:
            display.change_keyboard_mapping(code, [(keysym, keysym)])
            display.sync()

    def _read_map(self) -> bytes:
        return self._ask(self._request(_GET_MAP, "HH20x", _CORE_KEYBOARD, _KEY_SYMS))

    def _state(self, after: bytes = b"") -> _State:
        answer = self._ask(after + self._request(_GET_STATE, "H2x", _CORE_KEYBOARD))
        locks, group = struct.unpack_from("=11xBB", answer)
        return _State(group, locks)

    def _lock(self, locks: int, *, resets_group: bool = False) -> None:
        """Lock these modifiers and no others, and latch none."""
        values = _CORE_KEYBOARD, _ALL_MODIFIERS, locks, resets_group, _ALL_MODIFIERS, resets_group
        self._state(after=self._request(_LATCH_LOCK_STATE, "HBB?xB2x?2x", *values))

    def _request(self, number: int, shape: str, *values: int) -> bytes:
        body = struct.pack(f"={shape}", *values)
        return struct.pack("=BBH", self._opcode, number, 1 + len(body) // 4) + body

    def _ask(self, requests: bytes) -> bytes:
        """Return the reply to the last request. It has no sequence number, to be cacheable."""
        with self._own.use():
            header, body, _ = self._own.exchange(requests)
        header[2:4] = bytes(2)
        return bytes(header + body)


@lru_cache(maxsize=2)
def _parse(reply: bytes) -> Keys:
    """Decode the answer to XkbGetMap."""
    first, count = struct.unpack_from("=17xB2xB", reply)
    keys, offset = {}, 40
    for code in range(first, first + count):
        width, total = struct.unpack_from("=5xBH", reply, offset)
        keysyms = struct.unpack_from(f"={total}I", reply, offset + 8)
        offset += 8 + 4 * total
        starts = range(0, total, width) if any(keysyms) else ()
        keys[code] = tuple(keysyms[start : start + width] for start in starts)
    return keys


@lru_cache(maxsize=2)
def _layout(reply: bytes, group: int) -> dict[int, tuple[int, bool]]:
    """Return the keycode of each keysym in a group, and whether it takes Shift."""
    rows = {code: groups[group % len(groups)] for code, groups in _parse(reply).items() if groups}
    layout: dict[int, tuple[int, bool]] = {}
    for level in (0, 1):
        for code, keysyms in rows.items():
            if level < len(keysyms):
                layout.setdefault(keysyms[level], (code, bool(level)))
    return layout


def _keysym(key: str) -> int:
    if len(key) > 1:
        return int(XK.string_to_keysym(_X_NAMES.get(key, key.removeprefix("Arrow"))))
    return ord(key) if ord(key) < 0x100 else _UNICODE_KEYSYMS + ord(key)
