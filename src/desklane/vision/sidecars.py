"""Reads what a sidecar or a manifest's entry says of an image, however its keys are spelt."""

import difflib
import json
import re
from typing import Any

from desklane.records.jsonfiles import UnreadableError, as_record
from desklane.records.vision import Sidecar
from desklane.text import shorten

_LISTS = ("consoleErrors", "networkFailures")
# These decide a verdict, so one that is misspelt must not be taken for absent.
_DECISIVE = (*_LISTS, "expectation")
_ERROR_KEY = re.compile("(?!ignore|expect|allow)(.*(error|exception|failure)|failed.*)")


def plain_key(key: str) -> str:
    """Return a key without its case, its separators and a plural's s."""
    return re.sub(r"[\W_]", "", key).lower().removesuffix("s")


_FIELDS = {plain_key(name): name for name in Sidecar.__struct_encode_fields__}


def looks_like_sidecar(content: Any) -> bool:
    """Return whether JSON has a key like one that decides a verdict."""
    return isinstance(content, dict) and any(map(_decisive_key_like, content))


def read_sidecar(content: Any) -> tuple[Sidecar, list[str]]:
    """Return the sidecar, and its keys that mean nothing here. Raises UnreadableError."""
    if not isinstance(content, dict):
        raise UnreadableError("is not a JSON object")
    fields: dict[str, Any] = {}
    unknown = []
    for key, value in content.items():
        name = _FIELDS.get(plain_key(key), "")
        if name in _LISTS:
            # PowerShell writes a list of one as the item alone.
            items = [value] if isinstance(value, str | dict) else value
            if not isinstance(items, list):
                raise UnreadableError(f'has no list in "{shorten(key, 100)}"')
            fields[name] = [*fields.get(name, []), *items]
        elif name and (name == key or not (name in fields or name in content)):
            fields[name] = value
        else:
            require_ignorable(key, value)
            unknown.append(key)
    return as_record({"schema": Sidecar().schema} | fields, Sidecar), unknown


def require_ignorable(key: str, value: Any) -> None:
    """Raise UnreadableError if a key that isn't read may hold what would fail its capture."""
    if not (value and isinstance(value, str | list | dict)):
        return
    unread = f'has the key "{shorten(key, 100)}", which is not read'
    if meant := _decisive_key_like(key):
        raise UnreadableError(f'{unread}; give a capture its "{meant}" under that name')
    if _ERROR_KEY.fullmatch(plain_key(key)):
        raise UnreadableError(f'{unread}; list errors in "{_LISTS[0]}" or "{_LISTS[1]}"')


def _decisive_key_like(key: str) -> str | None:
    choices = [plain_key(name) for name in _DECISIVE]
    near = difflib.get_close_matches(plain_key(key), choices, n=1, cutoff=0.82)
    return _FIELDS[near[0]] if near else None


def as_line(entry: object) -> str:
    """Return a console error or network failure as text. Playwright's users often keep objects."""
    if isinstance(entry, dict) and entry.get("text"):
        return str(entry["text"])
    return entry if isinstance(entry, str) else json.dumps(entry, ensure_ascii=False)
