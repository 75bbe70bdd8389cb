"""Decoding text from outside, making it safe to print, and wording messages."""

import difflib
import io
import json
import re
import sys
from collections.abc import Iterable

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*m")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Read UTF-8 or UTF-16, as Python reads JSON, and turn every line ending into LF.

    Raises ValueError with the line and the remedy.
    """
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        cause = f"line {line} is not valid {error.encoding.upper()}"
        raise ValueError(f"{cause}; save the file as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with cat or Add-Content have a byte-order mark on later lines too.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def printable(text: str) -> str:
    """Drop colour codes and spell out every other control character but newline and tab."""
    text = _TERMINAL_CODES.sub("", text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Replace each run of whitespace with one space."""
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of a long text. A cause is usually at its head or its tail."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} … {text[-half:]}"


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a hint for a wrong name: the nearest right one, or else all of them."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(wrong.lower(), by_lowercase, n=1):
        return f'did you mean "{by_lowercase[near[0]]}"?'
    if not by_lowercase:
        return "there are none to choose from"
    return f"choose from {listed(by_lowercase.values(), 12)}"


def listed(names: Iterable[str], limit: int = 5) -> str:
    """Join the first `limit` names with commas, and count the rest."""
    names = list(names)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 cell" or "3 cells"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def print_in_utf8() -> None:
    """Make stdout and stderr UTF-8 on Windows, where a pipe gets the legacy code page."""
    if sys.platform == "win32":
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
