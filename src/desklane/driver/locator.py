"""Locators: a way to find a widget, looked up afresh for every action."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from desklane.desktop.keys import parse_chord
from desklane.desktop.protocol import Button
from desklane.driver import gestures, query
from desklane.driver.query import Query, Step, Wanted
from desklane.driver.stage import STILL_AFTER_ACTION, Stage
from desklane.driver.targeting import Target, await_one, await_target
from desklane.driver.waiting import ACTION_TIMEOUT_MS, attempts
from desklane.errors import ActionError
from desklane.evidence.turn import png_bytes
from desklane.records.tree import Node, Rect

__tracebackhide__ = True

# These act on each click, whether or not the toolkit sees a double click in two of them.
_CLICKED_SINGLY = ("button", "checkbox", "radio", "switch", "menuitem", "tab")


class Finder:
    """What an app and a locator share: finding widgets inside them."""

    def __init__(self, stage: Stage, found_by: Query) -> None:
        self._stage, self._query = stage, found_by

    def get_by_role(
        self, role: str, *, name: Wanted | None = None, exact: bool = False
    ) -> "Locator":
        """By ARIA role. Unless exact, a name matches in part and in any case."""
        return self._then(query.by_role(role, name, exact))

    def get_by_label(self, name: Wanted, *, exact: bool = False) -> "Locator":
        """A control of any role, by its accessible name."""
        return self._then(query.by_label(name, exact))

    def get_by_text(self, text: Wanted, *, exact: bool = False) -> "Locator":
        """The innermost widget that shows this text."""
        return self._then(query.by_text(text, exact))

    def _then(self, step: Step) -> "Locator":
        return Locator(self._stage, self._query.then(step))

    def _screenshot(self, area: Rect, path: str | Path | None) -> bytes:
        png = png_bytes(self._stage.read_pixels(area))
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(png)
        return png


class Locator(Finder):
    """Waits for exactly one match that is showing. Timeouts are in milliseconds."""

    def __repr__(self) -> str:
        return str(self._query)

    def __bool__(self) -> bool:
        # Otherwise `assert locator` would be a check that can't fail.
        raise TypeError(
            f"a locator is neither true nor false; write expect({self}).to_be_visible()"
        )

    @property
    def first(self) -> "Locator":
        return self.nth(0)

    @property
    def last(self) -> "Locator":
        return self.nth(-1)

    def nth(self, index: int) -> "Locator":
        return self._then(query.by_index(index))

    def count(self) -> int:
        """How many match now, without waiting."""
        return len(self._query.find(self._stage.read_tree()))

    def text(self, *, timeout: float = ACTION_TIMEOUT_MS) -> str:
        return query.text_of(await_one(self._stage, self._query, timeout))

    def bounding_box(self, *, timeout: float = ACTION_TIMEOUT_MS) -> dict[str, int]:
        """x, y, width and height, in the coordinates of `app.mouse` and `app.screenshot()`."""
        box, origin = self._bounds(timeout), self._stage.area_of(self._stage.scope)
        return {
            "x": box.x - origin.x,
            "y": box.y - origin.y,
            "width": box.width,
            "height": box.height,
        }

    def screenshot(
        self, *, path: str | Path | None = None, timeout: float = ACTION_TIMEOUT_MS
    ) -> bytes:
        """The widget as a PNG."""
        return self._screenshot(self._bounds(timeout), path)

    def click(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        self._click("left", 1, timeout)

    def dblclick(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        self._click("left", 2, timeout)

    def right_click(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        self._click("right", 1, timeout)

    def fill(self, text: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Replace the widget's text."""
        with self._action("set_value", timeout, text=text) as target:
            if "editable" not in target.node.states:
                raise ActionError(f"{self} can't be filled: {target.node} isn't editable")
            if "\t" in text or ("\n" in text and "multiline" not in target.node.states):
                raise ActionError(
                    f"a tab or line break would leave or submit {target.node}; "
                    "if that is meant, use type()"
                )
            self._focus(target, timeout)
            gestures.press(self._stage, target.window, "Control+a")
            gestures.press(self._stage, target.window, "Backspace")
            gestures.type_text(self._stage, target.window, text)

    def type(self, text: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Type at the caret, or at the end of a widget that didn't have the focus."""
        with self._action("type_text", timeout, text=text) as target:
            self._focus(target, timeout)
            gestures.type_text(self._stage, target.window, text)

    def press(self, key: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Press a key or a chord, such as "Enter" or "Control+S"."""
        modifiers, _ = parse_chord(key)
        with self._action("hotkey" if modifiers else "press_key", timeout, key=key) as target:
            self._focus(target, timeout)
            gestures.press(self._stage, target.window, key)

    def check(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        self._set_checked(True, timeout)

    def uncheck(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        self._set_checked(False, timeout)

    def select_option(self, label: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Choose the option with exactly this label in a combobox or listbox."""
        with self._action("select_option", timeout, label=label) as target:
            if target.node.role == "combobox":
                gestures.click(self._stage, target.point)
                self._stage.wait_until_still(STILL_AFTER_ACTION)
            option = await_target(
                self._stage, Query((query.option_of(target.node, label),)), timeout
            )
            gestures.click(self._stage, option.point)

    def scroll(self, dx: int = 0, dy: int = 0, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Turn the wheel over the widget: dx notches to the right and dy down."""
        if not (dx or dy):
            raise ActionError("scroll() needs a distance in wheel notches, such as scroll(dy=3)")
        with self._action("scroll", timeout, dx=dx, dy=dy) as target:
            gestures.wheel(self._stage, target.point, dx, dy)

    def drag_to(self, target: "Locator", *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        with self._stage.turn("drag", locator=repr(self), to=repr(target)) as turn:
            end = await_target(self._stage, target._query, timeout)
            start = await_target(self._stage, self._query, timeout)
            self._stage.begin(turn, start.tree)
            gestures.drag(self._stage, start.point, end.point)

    @contextmanager
    def _action(self, tool: str, timeout: float, **arguments: Any) -> Iterator[Target]:
        with self._stage.turn(tool, locator=repr(self), **arguments) as turn:
            target = await_target(self._stage, self._query, timeout)
            self._stage.begin(turn, target.tree, target.point)
            yield target

    def _click(self, button: Button, count: int, timeout: float) -> None:
        with self._action(gestures.click_tool(button, count), timeout) as target:
            may_merge = count == 1 and target.node.role in _CLICKED_SINGLY
            gestures.click(self._stage, target.point, button, count, may_merge=may_merge)

    def _set_checked(self, wanted: bool, timeout: float) -> None:
        verb = "check" if wanted else "uncheck"
        with self._action(verb, timeout) as target:
            if query.is_checked(target.node) == wanted:
                return
            gestures.click(self._stage, target.point, may_merge=True)
            for _ in attempts(timeout):
                # A menu's entry is gone once it is clicked.
                if (node := self._again(target)) is None or query.is_checked(node) == wanted:
                    return
            raise ActionError(f"a click didn't {verb} {target.node}")

    def _focus(self, target: Target, timeout: float) -> None:
        if _has_focus(target.node):
            return
        self._stage.desktop.accessibility.focus(target.node)
        for _ in attempts(timeout):
            if (node := self._again(target)) and _has_focus(node):
                if "editable" in node.states:
                    self._place_caret_at_end(node, timeout)
                return
        raise ActionError(f"{target.node} wouldn't take the focus; keys would go elsewhere")

    def _place_caret_at_end(self, node: Node, timeout: float) -> None:
        """On focus, GTK selects all and Chromium goes to the start."""
        accessibility = self._stage.desktop.accessibility
        if accessibility.caret_is_at_end(node):
            return
        # Asked once and awaited: in Chromium, keys overtake a request that is still under way.
        accessibility.move_caret_to_end(node)
        if not any(accessibility.caret_is_at_end(node) for _ in attempts(timeout)):
            raise ActionError(f"the caret wouldn't go to the end of {node}; click() it first")

    def _again(self, target: Target) -> Node | None:
        """The same widget, even if the query no longer describes it."""
        return next((n for n in self._stage.app.tree().walk() if n.ref == target.node.ref), None)

    def _bounds(self, timeout: float) -> Rect:
        node = await_one(self._stage, self._query, timeout)
        if node.bounds is None:
            raise ActionError(f"{self} has no place on the screen: {node}")
        return node.bounds


def _has_focus(node: Node) -> bool:
    return "active" in node.states or any("focused" in n.states for n in (node, *node.walk()))
