"""The half of the real input's route that gives a widget the focus and presses keys."""

from functools import partial

from desklane.desktop.keys import END_OF_TEXT, SELECT_ALL, keys_for
from desklane.desktop.protocol import Send
from desklane.driver.query import find_again
from desklane.driver.routes import Chord, Route
from desklane.driver.targeting import Target
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import Node

__tracebackhide__ = True


class KeyboardRoute(Route):
    """Sends keys as a person does, which needs the target's window in front."""

    def press(self, target: Target, modifiers: list[str], key: str) -> Send:
        return partial(self._press, target, [(modifiers, key)])

    def type(self, target: Target, text: str) -> Send:
        return partial(self._press, target, [([], key) for key in keys_for(text)])

    def fill(self, target: Target, text: str) -> Send:
        clear = [SELECT_ALL, ([], "Backspace")]
        return partial(self._press, target, clear + [([], key) for key in keys_for(text)])

    def _press(self, target: Target, chords: list[Chord]) -> None:
        if target.is_widget and not _has_focus(target.node):
            self._focus(target)
        for modifiers, key in self._paced(target, chords):
            self._session.desktop.input.press(modifiers, key, target.window)

    def _focus(self, target: Target) -> None:
        session, is_editable = self._session, "editable" in target.node.states
        way = session.desktop.accessibility.focus(target.node)
        # A click is harmless only in a field.
        if was_clicked := is_editable and way != "asked":
            self.click(target, "left", 1)()
        visited: list[list[str]] = []
        # Even after a refusal: a window that has just opened learns of its focus late.
        for _ in attempts(self._timeout_ms):
            tree = session.app.tree()
            node = find_again(target.node, tree)
            is_hidden_in_it = was_clicked and way == "by_keys" and _hides_its_focus(tree)
            if node and (_has_focus(node) or is_hidden_in_it):
                if is_editable:
                    self._place_caret_at_end(node, target)
                return
            if way == "by_keys" and not is_editable:
                focused = [n for n in tree.walk() if "focused" in n.states]
                # Round once, or held by a widget that takes the key for itself.
                if focused and [n.ref for n in focused] in visited:
                    break
                visited.append([n.ref for n in focused])
                # A text view would type a plain tab.
                in_text = any("multiline" in n.states for n in focused)
                session.desktop.input.press(["Control"] if in_text else [], "Tab", target.window)
                session.app.catch_up()
        raise ActionError(
            f"{target.node} wouldn't take the focus; keys would go elsewhere",
            fix="click() it, and then use app.type() or app.press()",
        )

    def _place_caret_at_end(self, node: Node, target: Target) -> None:
        """Move the caret to the end: on focus, GTK selects all and Chromium goes to the start."""
        if "multiline" in node.states:
            # Rich text keeps its caret in one of its paragraphs.
            self._session.desktop.input.press(*END_OF_TEXT, target.window)
            return
        accessibility = self._session.desktop.accessibility
        if accessibility.caret_is_at_end(node):
            return
        # Asked once and awaited: in Chromium, keys overtake a request that is still under way.
        accessibility.move_caret_to_end(node)
        if not any(accessibility.caret_is_at_end(node) for _ in attempts(self._timeout_ms)):
            raise ActionError(f"the caret wouldn't go to the end of {node}; click() it first")


def _hides_its_focus(tree: Node) -> bool:
    """Return whether the focus is in a part that no tree lists, as in libadwaita 1.2's rows."""
    active = [top for top in tree.children if "active" in top.states]
    return bool(active) and not any("focused" in n.states for top in active for n in top.walk())


def _has_focus(node: Node) -> bool:
    return "active" in node.states or any("focused" in n.states for n in (node, *node.walk()))
