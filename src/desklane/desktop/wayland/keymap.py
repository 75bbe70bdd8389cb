"""A US keyboard, with spare keys for the characters that it lacks. Codes are the kernel's."""

_ROWS = (
    (2, "1234567890-=", "!@#$%^&*()_+"),
    (16, "qwertyuiop[]", "QWERTYUIOP{}"),
    (30, "asdfghjkl;'`", 'ASDFGHJKL:"~'),
    (43, "\\zxcvbnm,./", "|ZXCVBNM<>?"),
    (57, " ", ""),
)
NAMED = {
    **{"Control": 29, "Shift": 42, "Alt": 56, "Meta": 125},
    **{"Escape": 1, "Backspace": 14, "Tab": 15, "Enter": 28, "Space": 57, "ContextMenu": 127},
    **{"Home": 102, "PageUp": 104, "End": 107, "PageDown": 109, "Insert": 110, "Delete": 111},
    **{"ArrowUp": 103, "ArrowLeft": 105, "ArrowRight": 106, "ArrowDown": 108},
    **{f"F{number}": 58 + number for number in range(1, 11)},
    **{"F11": 87, "F12": 88},
}
# Each key's code, and whether it takes Shift.
LAYOUT = {name: (code, False) for name, code in NAMED.items()} | {
    character: (code, bool(level))
    for first, *levels in _ROWS
    for level, characters in enumerate(levels)
    for code, character in enumerate(characters, first)
}
MASKS = {"Shift": 1, "Control": 4, "Alt": 8, "Meta": 64}
# F13 to F24, since Chromium drops a code that no keyboard has.
SPARE_CODES = range(183, 195)


def keymap(borrowed: list[str]) -> bytes:
    """With these characters on the spare keys."""
    keys = "".join(
        f'replace key <FK{number}> {{ type = "ONE_LEVEL", [ U{ord(character):04X} ] }};'
        for number, character in enumerate(borrowed, 13)
    )
    return (
        'xkb_keymap { xkb_keycodes { include "evdev" }; xkb_types { include "complete" };'
        f' xkb_compat {{ include "complete" }}; xkb_symbols {{ include "pc+us" {keys} }}; }};\0'
    ).encode()
