"""Waits until a widget shows the state that an action should put it in."""

import math
from collections.abc import Callable
from functools import partial

from desklane.desktop.protocol import Send
from desklane.driver.app_session import AppSession
from desklane.driver.query import find_again, is_checked
from desklane.driver.routes.chooser import has_chosen
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import Node

__tracebackhide__ = True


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

    def _after(self, send: Send, shows: Callable[[Node], bool], failure: str) -> Node | None:
        """Send, and return the widget once it shows the effect. None if it has gone meanwhile."""
        send()
        for _ in attempts(self._timeout_ms):
            now = find_again(self._node, self._session.app.full_tree())
            if now is None or shows(now):
                return now
        value = "" if now is None or now.value is None else f", at {now.value:g}"
        raise ActionError(f"{failure}: {now}{value}")


def _stands_at(number: float, slider: Node) -> bool:
    # Browsers keep it in single precision.
    return slider.value is not None and math.isclose(slider.value, number, rel_tol=1e-6)
