"""A step's values. Those that are secret or differ in each run are stored as {placeholders}."""

import itertools
import os
import re
from collections.abc import Callable, Mapping

from desklane.errors import UsageError
from desklane.redaction import MASK, step_secrets
from desklane.text import suggest

Given = Mapping[str, str | float | os.PathLike[str]]

HOME = "app_home"
_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)}")
# A shorter value may be on the screen by chance, as the 3 of "Delete item 3" is.
_MIN_PLACEHOLDER_LENGTH = 4
redact = step_secrets.redact


class Values:
    """Converts a step's texts between their actual form and the form that is stored."""

    def __init__(self, instruction: str, params: Given, per_run: Given, home: str) -> None:
        if not (isinstance(instruction, str) and instruction.strip()):
            raise UsageError(f"a step needs an instruction in words, not {instruction!r}")
        fixed, varying = _as_texts("params", params), _as_texts("per_run", per_run)
        if twice := (fixed.keys() & varying.keys()) | ({HOME} & {*fixed, *varying}):
            raise UsageError(f'the name "{min(twice)}" is taken already; rename it')
        given = fixed | varying
        self._all = given | {HOME: home}
        # With no values at all, braces are only text.
        for name in _PLACEHOLDER.findall(instruction) if given else ():
            if name not in self._all:
                raise UsageError(f"the step has no value for {{{name}}}; {suggest(name, given)}")
        self._varying = {n: v for n, v in self._all.items() if n not in fixed or redact(v) != v}
        self.instruction = self.stored(self._without_secrets(instruction.strip()))
        self.params = {
            name: f"{{{name}}}" if name in self._varying else self.stored(value)
            for name, value in sorted(given.items())
        }

    def _without_secrets(self, text: str) -> str:
        names: dict[str, str] = {}

        def name_of(value: str) -> str:
            if value not in names:
                numbered = (f"secret{number}" for number in itertools.count(1))
                names[value] = name = next(n for n in numbered if n not in self._all)
                self._all[name] = self._varying[name] = value
            return names[value]

        return _replaced(text, {each.value for each in step_secrets if each.value in text}, name_of)

    @property
    def shown(self) -> dict[str, str]:
        """The values as an executor sees them. A secret is masked, and typed by its placeholder."""
        return {name: v if redact(v) == v else MASK for name, v in self._all.items()}

    def actual(self, text: str) -> str:
        """Return a text with its placeholders filled in."""
        return _filled(text, self._all)

    def stored(self, text: str) -> str:
        """Return a text with placeholders in the place of secret and per-run values."""
        names = {v: n for n, v in self._varying.items() if len(v) >= _MIN_PLACEHOLDER_LENGTH}
        return _replaced(text, {value for value in names if value in text}, names.__getitem__)

    def typed(self, text: str) -> str:
        """Return the stored form of an executor's text, which may have placeholders already."""
        fixed = {n: v for n, v in self._all.items() if n not in self._varying}
        return self.stored(_filled(text, fixed))

    def is_reusable(self, stored: str) -> bool:
        """Return whether a stored text has no secret or per-run value left in it."""
        rest = self._bare(stored)
        return redact(rest) == rest and not any(v and v in rest for v in self._varying.values())

    def has_secret(self, stored: str) -> bool:
        return redact(rest := self._bare(stored)) != rest

    def is_given(self, text: str) -> bool:
        """Return whether the cell wrote this text, in the instruction or as a value."""
        return any(text in given for given in (self.actual(self.instruction), *self._all.values()))

    def _bare(self, stored: str) -> str:
        return _filled(stored, dict.fromkeys(self._all, "\0"))


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)


def _replaced(text: str, values: set[str], name_of: Callable[[str], str]) -> str:
    """Replace these values by placeholders, but only as whole words outside a placeholder."""
    if not values:
        return text
    choices = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    edge = r"(?:(?<![^\W_])|(?![^\W_]))"
    pattern = rf"{edge}({choices}){edge}|{_PLACEHOLDER.pattern}"
    return re.sub(pattern, lambda found: f"{{{name_of(found[1])}}}" if found[1] else found[0], text)


def _as_texts(argument: str, given: Given) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise UsageError(f'{argument} is a dict, such as {{"file": "todo.txt"}}')
    for name, value in given.items():
        if not (isinstance(name, str) and _PLACEHOLDER.fullmatch(f"{{{name}}}")):
            raise UsageError(f"{name!r} can't be a name in {argument}; use letters, digits and _")
        if not isinstance(value, str | int | float | os.PathLike):
            kind = type(value).__name__
            raise UsageError(f'{argument}["{name}"] is a {kind}; give a str, a number or a path')
    return {n: os.fspath(v) if isinstance(v, os.PathLike) else str(v) for n, v in given.items()}
