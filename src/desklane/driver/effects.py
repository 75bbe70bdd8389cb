"""Waits until a widget shows the state that an action should put it in."""

import math
from collections.abc import Callable
from functools import partial

from desklane.desktop.protocol import Send
from desklane.driver.app_session import AppSession
from desklane.driver.field_text import completes, hides, holds, is_dots
from desklane.driver.query import find_again, is_checked, is_password_field
from desklane.driver.routes import Route
from desklane.driver.routes.chooser import has_chosen
from desklane.driver.routes.keyboard import KeyboardRoute, find_field
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import Node
from desklane.text import shorten

__tracebackhide__ = True

# How many characters a message shows before the first that differs.
_CONTEXT = 20


class Effect:
    """Sends input to one widget, and waits until it shows the state that this should put it in."""

    def __init__(self, session: AppSession, node: Node, timeout_ms: float) -> None:
        self._session, self._node, self._timeout_ms = session, node, timeout_ms

    def set_checked(self, click: Send, wanted: bool) -> None:
        failure = f"a click didn't {'check' if wanted else 'uncheck'} it"
        before = is_checked(self._node)
        now = self._after(click, lambda node: is_checked(node) != before, failure)
        # From partly checked, the first click may lead to the other state.
        if now and (between := is_checked(now)) != wanted:
            now = self._after(click, lambda node: is_checked(node) != between, failure)
        if now and is_checked(now) != wanted:
            raise ActionError(f"{failure}: {now}")

    def slide(self, send: Send, number: float) -> None:
        self._after(send, partial(_stands_at, number), f"it didn't go to {number:g}")

    def choose(self, send: Send, label: str) -> None:
        self._after(send, partial(has_chosen, label, self._node), f"{label!r} wasn't chosen")

    def fill(self, send: Send, text: str, route: Route, tree: Node) -> None:
        """Send, and wait until the field holds the text. `tree` is the app's before that."""
        app = self._session.app
        send()
        app.catch_up()
        if self._current_text() == text:
            return
        seen = route.text_before_last_key if isinstance(route, KeyboardRoute) else None
        for _ in attempts(self._timeout_ms):
            later = app.full_tree()
            if not (found := find_field(self._node, later)):
                return
            now, shown = found, _text_in(found, later, text)
            if "password" in now.states and not shown:
                if (dots := self._current_text()) is None:
                    return  # Its system tells nothing at all of a password.
                shown = dots
            if self._holds(now, shown, text):
                return
            # An app may take the text and clear the field, as for a barcode or a tag.
            was_filling = seen and (holds(seen, text[:-1]) or hides(seen, text[:-1]))
            if not shown and (was_filling or _labels_with(text, later) > _labels_with(text, tree)):
                return
        is_secret = is_password_field(self._node) or is_password_field(now)
        raise ActionError(
            f"{Node(role=now.role, name=now.name, children=[])} doesn't hold what was entered: "
            + _difference(shown, text, is_secret=is_secret),
            fix="if the app is meant to refuse or change this text, enter it with type()",
        )

    def _current_text(self) -> str | None:
        app = self._session.app
        return None if app.is_read_as_page else app.desktop.accessibility.text(self._node)

    def _holds(self, field: Node, shown: str, text: str) -> bool:
        if holds(shown, text) or hides(shown, text):
            return True
        if "password" in field.states and not is_dots(shown):
            # An app may choose any letter to show in place of a dot.
            return len(set(shown)) == 1 and len(shown) == len(text)
        if not text:
            # It may fall back to a number, or show its placeholder.
            return field.role == "spinbutton" or shown == field.name
        # A completion is offered as selected text after the caret.
        app = self._session.app
        return completes(shown, text) and (
            app.is_read_as_page or not app.desktop.accessibility.caret_is_at_end(field)
        )

    def _after(self, send: Send, shows: Callable[[Node], bool], failure: str) -> Node | None:
        """Send, and return the widget once it shows the effect. None if it has gone meanwhile."""
        send()
        for _ in attempts(self._timeout_ms):
            now = find_again(self._node, self._session.app.full_tree())
            if now is None or shows(now):
                return now
        value = "" if now is None or now.value is None else f", at {now.value:g}"
        raise ActionError(f"{failure}: {now}{value}")


def _text_in(field: Node, tree: Node, entered: str) -> str:
    """Return a field's text, from wherever its toolkit keeps it."""
    if field.role in ("cell", "treeitem", "option"):
        # A cell is edited in a field that opens over it.
        editors = (n for n in tree.walk() if n.role in ("textbox", "spinbutton", "paragraph"))
        return _own_text(next((editor for editor in editors if "focused" in editor.states), field))
    if field.role == "paragraph" and "\n" in entered:
        # Each line break has begun a new paragraph, and the field is the first or the last.
        siblings = [tree, *tree.path_to(field)][-2].children
        index, count = [id(node) for node in siblings].index(id(field)), entered.count("\n") + 1
        runs = (siblings[start : start + count] for start in (max(index - count + 1, 0), index))
        texts = ["\n".join(map(_own_text, run)) for run in runs]
        return next((text for text in texts if holds(text, entered)), texts[-1])
    return _own_text(field)


def _own_text(node: Node) -> str:
    if node.text is None and node.value is not None:
        return f"{node.value:.15g}"
    if node.text and node.text.strip():
        return node.text
    return "\n".join(filter(None, map(_own_text, node.children))) or node.text or ""


def _labels_with(text: str, tree: Node) -> int:
    """Count the widgets that show a text and are not fields, into which keys may have strayed."""
    labels = (n for n in tree.walk() if "editable" not in n.states and n.role != "window")
    return sum(text in (label.text or label.name) for label in labels)


def _difference(shown: str, entered: str, *, is_secret: bool) -> str:
    if not shown:
        return "it is empty"
    if is_secret:
        return f"it has {'fewer' if len(shown) < len(entered) else 'other'} characters"
    differing = (i for i, (a, b) in enumerate(zip(shown, entered, strict=False)) if a != b)
    same = next(differing, min(len(shown), len(entered)))
    if same == len(shown):
        return f"it has only the first {same} of {len(entered)} characters"
    start = same - _CONTEXT if same > 2 * _CONTEXT else 0
    has, wanted = (shorten(text[start:], 4 * _CONTEXT) for text in (shown, entered))
    where = f"from character {start + 1} on, " if start else ""
    return f"{where}it has {has!r} and not {wanted!r}"


def _stands_at(number: float, slider: Node) -> bool:
    # Browsers keep it in single precision.
    return slider.value is not None and math.isclose(slider.value, number, rel_tol=1e-6)
