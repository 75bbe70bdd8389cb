"""Key names, which are Playwright's, and chords such as Control+Shift+S."""

import re

from desklane.config.model import PLATFORM
from desklane.errors import ActionError
from desklane.text import suggest

MODIFIERS = ("Control", "Shift", "Alt", "Meta")
NAMED_KEYS = (
    *MODIFIERS,
    *("Enter", "Tab", "Space", "Escape", "Backspace", "Delete", "Insert", "ContextMenu"),
    *("Home", "End", "PageUp", "PageDown", "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"),
    *(f"F{number}" for number in range(1, 13)),
)
_IS_MAC = PLATFORM == "macos"
_SHORTCUT = "Meta" if _IS_MAC else "Control"
SELECT_ALL = ([_SHORTCUT], "a")
END_OF_LINE = (["Meta"], "ArrowRight") if _IS_MAC else ([], "End")
END_OF_TEXT = (["Meta"], "ArrowDown") if _IS_MAC else (["Control"], "End")
_NAMES = {name.lower(): name for name in NAMED_KEYS} | {
    "ctrl": "Control",
    "controlormeta": _SHORTCUT,
    "super": "Meta",
    "return": "Enter",
    "esc": "Escape",
    **{side.lower(): f"Arrow{side}" for side in ("Left", "Right", "Up", "Down")},
    **{f"{name.lower()}left": name for name in MODIFIERS},
}
_CODE = re.compile(r"Key([A-Z])|Digit(\d)")


def parse_chord(chord: str) -> tuple[list[str], str]:
    """Split a chord such as "Control+S" into its modifiers and its key, or raise ActionError."""
    # The last character is never a separator: "Control++" ends in the plus key.
    *written, last = chord[:-1].split("+")
    modifiers = [_known(name, MODIFIERS, chord) for name in written]
    key = last + chord[-1:]
    if code := _CODE.fullmatch(key):
        return modifiers, (code[1] or code[2]).lower()
    if len(key) != 1:
        return modifiers, _known(key, NAMED_KEYS, chord)
    # People write Control+S for the S key, not for Control+Shift+S.
    return modifiers, key.lower() if modifiers and key.isascii() else _key_for(key)


def parse_key(key: str) -> str:
    """Return the one key that a name means, or raise ActionError."""
    modifiers, last = parse_chord(key)
    if modifiers:
        raise ActionError(f'"{key}" is a chord', fix="hold or release each of its keys in turn")
    return "Space" if last == " " else last


def parse_modifiers(names: list[str]) -> list[str]:
    return [_known(name, MODIFIERS, "+".join(names)) for name in names]


def keys_for(text: str) -> list[str]:
    return [_key_for(character) for character in text]


def _key_for(character: str) -> str:
    if character in "\n\t":
        return "Enter" if character == "\n" else "Tab"
    if character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff":
        raise ActionError(f"no key types {character!a}; press() takes key names, such as Escape")
    return character


def _known(written: str, allowed: tuple[str, ...], chord: str) -> str:
    name = _NAMES.get(written.lower())
    if name not in allowed:
        raise ActionError(f'unknown key "{written}" in "{chord}"; {suggest(written, allowed)}')
    return str(name)
