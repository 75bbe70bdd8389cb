"""Waits until a widget shows the state that an action should have put it in."""

import math
from collections.abc import Callable
from functools import partial

from desklane.desktop.protocol import Send
from desklane.driver import query
from desklane.driver.app_session import AppSession
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import Node

__tracebackhide__ = True


class Effect:
    """Wraps the input for one widget, so that sending it also waits for its effect."""

    def __init__(self, session: AppSession, node: Node, timeout_ms: float) -> None:
        self._session, self._node, self._timeout_ms = session, node, timeout_ms

    def checked_by(self, click: Send, wanted: bool) -> Send:
        failure = f"a click didn't {'check' if wanted else 'uncheck'} it"

        def send() -> None:
            before = query.is_checked(self._node)
            now = self._after(click, partial(_is_not, before), failure)
            # From partly checked, the first click may lead to the other state.
            if now and (between := query.is_checked(now)) != wanted:
                now = self._after(click, partial(_is_not, between), failure)
            if now and query.is_checked(now) != wanted:
                raise ActionError(f"{failure}: {now}")

        return send

    def slid_by(self, slide: Send, number: float) -> Send:
        def send() -> None:
            self._after(slide, partial(_stands_at, number), f"it didn't go to {number:g}")

        return send

    def chosen_by(self, choose: Send, label: str) -> Send:
        def send() -> None:
            self._after(choose, partial(_has_chosen, label, self._node), f"{label!r} wasn't chosen")

        return send

    def _after(self, send: Send, shows: Callable[[Node], bool], failure: str) -> Node | None:
        """Send, and return the widget once it shows the effect. None if it has gone meanwhile."""
        send()
        for _ in attempts(self._timeout_ms):
            if (
                now := query.find_again(self._node, self._session.app.full_tree())
            ) is None or shows(now):
                return now
        value = "" if now is None or now.value is None else f", at {now.value:g}"
        raise ActionError(f"{failure}: {now}{value}")


def _is_not(checked: bool | None, node: Node) -> bool:
    return query.is_checked(node) != checked


def _stands_at(number: float, slider: Node) -> bool:
    # Browsers keep it in single precision.
    return slider.value is not None and math.isclose(slider.value, number, rel_tol=1e-6)


def _has_chosen(label: str, earlier: Node, holder: Node) -> bool:
    if holder.role == "combobox":
        # Some report their choice only through their field, and some not at all.
        fields = (node.text for node in holder.walk() if "editable" in node.states)
        shown = holder.text or next(fields, None)
        return not shown or query.matches(label, shown, exact=True)
    options = [node for node in holder.walk() if node.role in ("option", "cell")]
    before = [node.name for node in earlier.walk() if node.role in ("option", "cell")]
    if named := [node for node in options if query.matches(label, node.name, exact=True)]:
        return any("selected" in node.states for node in named)
    # The choice may have filled the list anew, but mustn't have landed on a neighbour.
    return (
        not any("selected" in node.states for node in options)
        and [n.name for n in options] != before
    )
