"""The toolkits that the `toolkit` key knows, and the ways in which people write their names."""

import difflib
import re

# Each pattern is for a name in lower case, without its punctuation.
_SPELLINGS = {
    "chromium": r"(google)?chrome|chromium(browser)?|(ms|microsoft)?edge|brave|vivaldi",
    "electron": r"electron(js|\d+)?",
    "firefox": r"(mozilla)?firefox(esr)?|gecko",
    "flutter": r"flutter|flet",
    "gtk2": r"(py)?gtk2\d*",
    "gtk3": r"gtk(mm)?(3\d*)?|pygobject",
    "gtk4": r"gtk(mm)?4\d*|(lib)?adwaita",
    "java": r"java(\d+|swing|awt)?|swing|awt|jvm|(open)?jdk\d*",
    "qt": r"(py)?qt(quick|widgets)?|qml|pyside",
    "qt5": r"(py)?qt5\d*|pyside2",
    "qt6": r"(py)?qt6\d*|pyside6",
    "qtwebengine": r"((py)?qt[56]?|pyside[26])?webengine",
    "tauri": r"tauri\d?",
    "tk": r"(tcl)?tk\d*|tkinter",
    "webkitgtk": r"webkit(2?gtk\d*|2)?",
}
KNOWN = tuple(_SPELLINGS)


def known_toolkit(written: str) -> str | None:
    """Return the toolkit that a name stands for, as "java" for "Swing". None for any other name."""
    name = re.sub(r"[\W_]", "", written.lower())
    return next((known for known, spelt in _SPELLINGS.items() if re.fullmatch(spelt, name)), None)


def likely_toolkit(written: str) -> str | None:
    """Return the toolkit that an unknown name resembles, as "chromium" for "chromuim"."""
    if known_toolkit(written):
        return None
    words = filter(None, map(known_toolkit, re.split(r"[\W_]", written)))
    return next(words, None) or next(iter(difflib.get_close_matches(written.lower(), KNOWN)), None)
