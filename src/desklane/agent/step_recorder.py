"""What a step has done so far, and the recording that comes of it."""

from typing import Literal, NamedTuple

from desklane.agent.app_adapter import Aim
from desklane.agent.screens import Screen, line_of
from desklane.agent.selectors import in_words, is_on, name_of, place_of, reworded, widgets_at
from desklane.agent.values import Values
from desklane.records.flows import (
    MAX_ACTIONS,
    MAX_LINES,
    MAX_TEXT,
    WITH_TEXT,
    Flow,
    Key,
    Move,
    Place,
    Verb,
)
from desklane.records.tree import Node

# Shorter text is on most screens by chance.
_LEAST_COPIED = 3


class Deed(NamedTuple):
    """An action that was taken. `role` and `name` are empty for one that went to the focus."""

    verb: Verb
    role: str
    name: str
    text: str

    def __str__(self) -> str:
        widget = f' {self.role} "{self.name}"' if self.role else ""
        text = f" with {self.text!r}" if self.verb in WITH_TEXT else ""
        return f"{self.verb}{widget}{text}"


class _Taken(NamedTuple):
    verb: Verb
    aim: Aim
    text: str
    has_failed: bool


class _GapError(Exception):
    """Why an action can't be replayed."""


class Trail:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._taken: list[_Taken] = []
        # Why the recording stops short, once it is made.
        self.shortfall = ""

    def take(self, verb: Verb, aim: Aim, text: str) -> None:
        """`text` is as it is stored."""
        self._taken.append(_Taken(verb, aim, text, has_failed=True))
        aim.send(verb, self._values.actual(text))
        self._taken[-1] = self._taken[-1]._replace(has_failed=False)

    @property
    def last_tree(self) -> Node | None:
        """From before the last action."""
        return self._taken[-1].aim.tree if self._taken else None

    @property
    def deeds(self) -> list[Deed]:
        done = []
        for verb, (node, *_), text, has_failed in self._taken:
            role, name = (node.role, self._values.stored(name_of(node))) if node else ("", "")
            if not has_failed:
                done.append(Deed(verb, role, name, text))
        return done

    def as_flow(self, key: Key, end: Node) -> Flow | None:
        """None if not even its first action can be replayed."""
        screens = [Screen(t, self._values) for t in (*(t.aim.tree for t in self._taken), end)]
        moves: list[Move] = []
        stops: Literal["gap", "truncated"] | None = None
        for taken, before, after in zip(self._taken, screens, screens[1:], strict=False):
            if taken.has_failed and before.lines == after.lines:
                continue
            if len(moves) == MAX_ACTIONS or len(taken.text) > MAX_TEXT:
                stops = "truncated"
                self.shortfall = f"a recording holds {MAX_ACTIONS} actions of {MAX_TEXT} characters"
                break
            try:
                moves.append(self._move(taken, before, after))
            except _GapError as gap:
                stops, self.shortfall = "gap", f"action {len(moves) + 1} can't be replayed: {gap}"
                break
        if not moves:
            return None
        return Flow(key=key, start=screens[0].as_start(), actions=moves, stops=stops)

    def _move(self, taken: _Taken, before: Screen, after: Screen) -> Move:
        verb, (node, tree, _), text, has_failed = taken
        if has_failed:
            raise _GapError("it failed half way")
        if not self._values.is_reusable(text):
            raise _GapError("its text is secret or of this run; pass it as a value of the step")
        if verb in ("type", "fill") and self._is_copied(text, tree):
            raise _GapError("its text comes from the screen, where it may change")
        if verb == "press" and len(text) == 1 and _takes_password(node, tree):
            raise _GapError("it is a key of a password")
        if verb == "scroll":
            after = before  # How far it goes depends on the window's size and on the desktop.
        return Move(
            verb=verb,
            target=self._place(verb, node, tree) if node else None,
            focus="" if node else before.focus,
            text=text,
            shows=after.added_since(before),
            hides=before.added_since(after),
        )

    def _is_copied(self, text: str, tree: Node) -> bool:
        actual = self._values.actual(text)
        if len(actual.strip()) < _LEAST_COPIED or self._values.is_given(actual):
            return False
        return any(actual.strip() in line_of(node).removeprefix(node.role) for node in tree.walk())

    def _place(self, verb: Verb, node: Node, tree: Node) -> Place:
        place = place_of(node, tree)
        stored = reworded(place, self._values.stored)
        texts = [stored.name, *stored.container, *stored.beside]
        if len(texts) > MAX_LINES or max(map(len, texts)) > MAX_TEXT:
            raise _GapError("its target takes too long to describe")
        if not all(map(self._values.is_reusable, texts)):
            raise _GapError("its target's name holds a secret, or a short value of this run")
        if len(widgets_at(place, tree)) != 1:
            raise _GapError(f"nothing tells {in_words(stored)} from another like it")
        # The same click would undo what has been switched on since.
        stored.checked = is_on(node) if verb == "click" else None
        return stored


def _takes_password(node: Node | None, tree: Node) -> bool:
    typed_into = [node] if node else [n for n in tree.walk() if "focused" in n.states]
    return any("password" in one.states for one in typed_into)
