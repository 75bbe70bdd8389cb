"""The secrets that this process knows of, and masking them in text."""

import html
import itertools
import json
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote, quote_plus

MASK = "***"
# Shorter pieces of a secret say little about it, and would match other text.
_MIN_PIECE, _MIN_AT_CUT = 6, 3
# Nobody asked for a guessed secret to be masked, so "password123" must leave "password" alone.
_MIN_GUESSED_PIECE, _MIN_GUESSED_AT_CUT = 16, 9
_MIN_INSIDE_WORD = 4
# A word may also follow an escape in a string or a URL, or a colour code.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\dm))"
_CUT = re.compile(r"\.\.\.| ?… ?")
_COMMON = re.compile(r".{0,6}|[A-Za-z][a-z]{,11}|[A-Z]{,12}|[-+]?[\d.,_]{,11}[a-zA-Z]?")


class Secret(NamedTuple):
    """A value to mask. It is guessed if only the name of its variable makes it secret."""

    value: str
    is_guessed: bool = False


class Secrets:
    """A set of secrets, which finds them in text. One thread may add while others mask."""

    def __init__(self, *secrets: Secret) -> None:
        self._spellings: dict[Secret, frozenset[str]] = {}
        for each in secrets:
            self.add(each)

    def __iter__(self) -> Iterator[Secret]:
        return iter(self._spellings.copy())

    def __len__(self) -> int:
        return len(self._spellings)

    def add(self, new: Secret) -> bool:
        """Add a secret, and return whether it is new. A blank value is ignored."""
        if not new.value.strip() or new in self._spellings:
            return False
        self._spellings[new] = frozenset(_spellings_of(new))
        return True

    def remove(self, known: Secret) -> None:
        del self._spellings[known]

    def redact(self, text: str) -> str:
        """Return the text with `***` in the place of each secret."""
        parts, position = [], 0
        for start, end in sorted(self._spans_in(text)):
            if start >= position:
                parts += [text[position:start], MASK]
            position = max(position, end)
        return "".join(parts) + text[position:]

    def _spans_in(self, text: str) -> Iterator[tuple[int, int]]:
        has_cut = "..." in text or "…" in text
        cuts = [cut.span() for cut in _CUT.finditer(text)] if has_cut and self else []
        short = []
        for each, spellings in self._spellings.copy().items():
            if len(each.value.strip()) < _MIN_INSIDE_WORD:
                short += [re.escape(spelling) for spelling in spellings if spelling in text]
                continue
            for spelling in spellings:
                yield from _spans_of(spelling, text, cuts, is_guessed=each.is_guessed)
        if short:
            # Several in a row are a password that was typed in parts.
            choices = "|".join(sorted(short, key=len, reverse=True))
            words = re.finditer(rf"{_WORD_START}(?:{choices})++(?![A-Za-z0-9])", text)
            yield from (word.span() for word in words)


# Every secret that this process masks, and those that get a placeholder in a step's recording.
known_secrets, step_secrets = Secrets(), Secrets()
_listeners: list[Callable[[Secret], None]] = []


def secret(value: str) -> str:
    """Mark a value as secret, and return it unchanged.

    From now on, desklane writes `***` in its place in logs, records and reports, in every worker
    and lane of the run. The value is also removed from what the run has written so far. Screenshots
    and videos aren't masked, and neither are other encodings of the value, such as base64.

    Args:
        value: The text to mask, such as a token or a password.

    Returns:
        The same value, so that the call can stand where the value is used.

    Raises:
        TypeError: The value is not a string.

    Example:
        ```python
        app.get_by_label("API token").fill(secret(token))
        ```
    """
    if not isinstance(value, str):
        raise TypeError(f"secret() takes a str, not {type(value).__name__}")
    learn(Secret(value))
    return value


def learn(new: Secret, *, for_steps: bool = True) -> None:
    """Add a secret, and return once every listener has dealt with it."""
    if for_steps:
        step_secrets.add(new)
    if known_secrets.add(new):
        for listener in _listeners:
            listener(new)


def redact(text: str) -> str:
    """Return the text with every secret of this process masked."""
    return known_secrets.redact(text)


def is_common(value: str) -> bool:
    """Return whether a value is short, a plain word or a number, and so may occur by chance."""
    return bool(_COMMON.fullmatch(value.strip()))


@contextmanager
def listening_for_secrets(listener: Callable[[Secret], None]) -> Iterator[None]:
    """Call the listener with each secret that is known, and with each new one within the block."""
    _listeners.append(listener)
    try:
        for each in known_secrets:
            listener(each)
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def secrets_of_one_cell() -> Iterator[None]:
    """Keep a common word that becomes secret within the block from changing later steps."""
    before = set(step_secrets)
    try:
        yield
    finally:
        for each in set(step_secrets) - before:
            if is_common(each.value):
                step_secrets.remove(each)


def _spellings_of(known: Secret) -> Iterator[str]:
    """Yield the secret as Python, JSON, XML and URLs write it, and each of its lines."""
    value = known.value
    lines = [line.strip() for line in value.splitlines()]
    minimum = _MIN_GUESSED_PIECE if known.is_guessed else _MIN_PIECE
    raw = value.encode(errors="backslashreplace")
    yield from (value.strip(), " ".join(value.split()), quote(raw, safe=""), quote_plus(raw))
    yield from (line for line in lines if len(line) >= minimum)
    # Beside a double quote, repr() escapes a single one.
    for written in (repr(value), repr(f'"{value}')[1:], ascii(value), repr(raw)[1:]):
        yield written[1:-1]
    for choice in (True, False):
        yield from (json.dumps(value, ensure_ascii=choice)[1:-1], html.escape(value, choice))


def _spans_of(
    spelling: str, text: str, cuts: list[tuple[int, int]], *, is_guessed: bool
) -> Iterator[tuple[int, int]]:
    """Yield the spans of a spelling in the text, and those of its long starts and ends.

    Parts count because an app echoes as one types, and pytest cuts long values.
    """
    size = len(spelling)
    piece = min(size, max(_MIN_GUESSED_PIECE if is_guessed else _MIN_PIECE, size // 2))
    minimum = _MIN_GUESSED_AT_CUT if is_guessed else _MIN_AT_CUT
    for start in _indexes_of(spelling[:piece], text):
        yield start, start + _common_start(spelling, text[start : start + size])
    for end in (start + piece for start in _indexes_of(spelling[-piece:], text)):
        yield end - _common_start(spelling[::-1], text[max(end - size, 0) : end][::-1]), end
    for before, after in cuts if spelling[:minimum] in text or spelling[-minimum:] in text else ():
        for length in range(minimum, piece):
            if text.endswith(spelling[:length], 0, before):
                yield before - length, before
            if text.startswith(spelling[-length:], after):
                yield after, after + length


def _indexes_of(part: str, text: str) -> Iterator[int]:
    index = text.find(part)
    while index >= 0:
        yield index
        index = text.find(part, index + len(part))


def _common_start(one: str, other: str) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, one, other)))
