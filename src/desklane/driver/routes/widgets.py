"""The routes that need neither the pointer nor the focus, and so reach a covered window."""

import time
from functools import partial

from desklane.desktop.keys import keys_for
from desklane.desktop.protocol import NoRouteError, Send
from desklane.driver import query
from desklane.driver.query import Query
from desklane.driver.routes import Click, NotOfferedError, Route, is_close_chord
from desklane.driver.scrolling import scrollbar_of
from desklane.driver.targeting import Target
from desklane.errors import ActionError

__tracebackhide__ = True


class ActionRoute(Route):
    """Asks a widget to do what a click on it would."""

    def click(self, target: Target, click: Click) -> Send:
        if not click.is_plain:
            raise NotOfferedError
        if "disabled" in target.node.states:
            raise NoRouteError(f"{target.node} is disabled")
        press = self._session.desktop.controls.press(target.node)

        def send() -> None:
            self._await_release(target.node.ref)
            press()

        return send

    def select(self, target: Target, label: str) -> Send:
        if target.node.role == "combobox":
            raise NoRouteError(f"{target.node} opens a menu, which would take the keyboard")
        wanted = Query((query.option_of(target.node, label),))
        tree = self._session.app.full_tree(is_thorough=not wanted.find(target.tree))
        if len(options := wanted.find(tree)) != 1:
            raise ActionError(f"{wanted} {wanted.explain_mismatch(tree)}")
        return self._session.desktop.controls.press(options[0])


class ValueRoute(Route):
    """Sets a widget's text or number."""

    def type(self, target: Target, text: str, delay_ms: float = 0) -> Send:
        needs_keys = "\t" in text or ("\n" in text and "multiline" not in target.node.states)
        if needs_keys or delay_ms or not target.is_widget:
            raise NotOfferedError
        return self._session.desktop.controls.append_text(target.node, text)

    def fill(self, target: Target, text: str) -> Send:
        return self._session.desktop.controls.set_text(target.node, text)

    def slide(self, target: Target, value: float) -> Send:
        controls = self._session.desktop.controls
        lowest, highest, _ = controls.value_range(target.node)
        if not lowest <= value <= highest:
            raise ActionError(f"{target.node} goes from {lowest:g} to {highest:g}, not {value:g}")
        return controls.set_value(target.node, value)

    def wheel(self, target: Target, right: int, down: int) -> Send:
        moves = [
            self._scroll(target, notches, is_upright=is_upright)
            for notches, is_upright in ((right, False), (down, True))
            if notches
        ]

        def send() -> None:
            for move in moves:
                move()

        return send

    def _scroll(self, target: Target, notches: int, *, is_upright: bool) -> Send:
        controls = self._session.desktop.controls
        for holder in reversed(target.tree.path_to(target.node)):
            if (bar := scrollbar_of(holder, is_upright)) and (box := bar.bounds):
                lowest, highest, step = controls.value_range(bar)
                # A notch is three steps in Qt. GTK reports no step, and goes by the length.
                notch = 3 * step or max(box.height, box.width) ** (2 / 3)
                wanted = (bar.value or 0) + notches * notch
                return controls.set_value(bar, min(max(wanted, lowest), highest))
        raise NoRouteError(f"{target.node} has no scrollbar that can be set")


class PostedKeysRoute(Route):
    """Posts keys to a window, which passes them to the widget that has its focus."""

    def press(self, target: Target, modifiers: list[str], key: str, delay_ms: float) -> Send:
        if is_close_chord(modifiers, key):
            raise NoRouteError("closing a window would change what is in front")
        return self._post(target, modifiers, [key], partial(self._stay_down, delay_ms))

    def type(self, target: Target, text: str, delay_ms: float = 0) -> Send:
        return self._post(target, [], keys_for(text), partial(time.sleep, delay_ms / 1000))

    def _post(
        self, target: Target, modifiers: list[str], keys: list[str], while_down: Send
    ) -> Send:
        desktop = self._session.desktop
        desktop.controls.require_posted_keys(target.node, with_modifiers=bool(modifiers))
        if target.is_widget and "focused" not in target.node.states:
            raise NoRouteError(
                f"{target.node} can't be given the focus without raising its window; "
                "app.press() and app.type() go to the widget that had it"
            )

        def send() -> None:
            for held, key in self._paced(target, [(modifiers, key) for key in keys]):
                desktop.input.post_key(held, key, target.window, while_down)

        return send
