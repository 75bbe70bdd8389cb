"""Locators, which describe a widget and find it afresh for every action."""

import math
import os
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from desklane.desktop.gaps import READABLE
from desklane.desktop.keys import parse_chord
from desklane.desktop.protocol import Button, Send
from desklane.driver import query, searching, snapshot
from desklane.driver.actions import Plan, click_tool, perform, press_at_focus
from desklane.driver.app_session import AppSession
from desklane.driver.effects import Effect
from desklane.driver.file_dialog import dialogs_since, has_taken_path
from desklane.driver.query import Query, QueryStep, SearchResult, TextPattern, find_again
from desklane.driver.routes import Route
from desklane.driver.targeting import Target, await_in_view, await_one, await_target
from desklane.driver.waiting import ACTION_TIMEOUT_MS, attempts
from desklane.errors import ActionError
from desklane.records.tree import Node, Rect

__tracebackhide__ = True

_UNLOCK_MS = 1000
# An unknown may clear up, as when a dialog has left the tree but is still fading out.
_UNKNOWN_TIMEOUT_MS = 1000


class Finder:
    """The methods that find widgets inside an app or inside another locator."""

    def __init__(self, session: AppSession, found_by: Query) -> None:
        self._session, self._query = session, found_by

    def get_by_role(
        self, role: str, *, name: TextPattern | None = None, exact: bool = False
    ) -> "Locator":
        """Return a locator for the widgets that have a role and, if given, an accessible name.

        Args:
            role: An ARIA role, such as `button` or `textbox`, or one of `window`, `text`,
                `scrollarea` and `canvas`.
            name: A compiled pattern, or a string that matches in part and in any case.
            exact: Whether a string must match in whole and in its case.

        Raises:
            ActionError: There is no such role.

        Example:
            `app.get_by_role("button", name="Save").click()`
        """
        return self._then(query.by_role(role, name, exact))

    def get_by_label(self, name: TextPattern, *, exact: bool = False) -> "Locator":
        """Return a locator for the controls of any role that have an accessible name.

        Args:
            name: A compiled pattern, or a string that matches in part and in any case.
            exact: Whether a string must match in whole and in its case.

        Example:
            `app.get_by_label("Email").fill("ada@example.com")`
        """
        return self._then(query.by_label(name, exact))

    def get_by_text(self, text: TextPattern, *, exact: bool = False) -> "Locator":
        """Return a locator for the innermost widgets that show a text.

        Args:
            text: A compiled pattern, or a string that matches in part and in any case.
            exact: Whether a string must match in whole and in its case.

        Example:
            `expect(app.get_by_text("Saved", exact=True)).to_be_visible()`
        """
        return self._then(query.by_text(text, exact))

    def locator(self, selector: str) -> "Locator":
        """Return a locator for elements of a web page. The cell needs `targeting="page"`.

        Args:
            selector: A CSS selector.

        Example:
            `app.locator("#editor").fill("milk")`
        """
        return self._then(query.by_selector(selector, self._session.app.require_pages().matching))

    def _then(self, step: QueryStep) -> "Locator":
        return Locator(self._session, self._query.then(step))

    def _screenshot(self, area: Rect | None, path: str | Path | None) -> bytes:
        png = self._session.screenshot(area)
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(png)
        return png


class Locator(Finder):
    """A description of a widget, such as `app.get_by_role("button", name="Save")`.

    The widget is looked up afresh each time, and may be scrolled out of view. An action waits until
    exactly one widget matches, scrolls to it, and waits until it is enabled, still and not covered.
    It raises `ActionError` if the time runs out first. Each `timeout` is 10,000 ms by default.
    """

    def __repr__(self) -> str:
        return str(self._query)

    def __bool__(self) -> bool:
        # Otherwise `assert locator` would be a check that can't fail.
        raise TypeError(
            f"a locator is neither true nor false; write expect({self}).to_be_visible()"
        )

    @property
    def first(self) -> "Locator":
        """A locator for the first match, in the order of the tree."""
        return self.nth(0)

    @property
    def last(self) -> "Locator":
        """A locator for the last match, in the order of the tree."""
        return self.nth(-1)

    def nth(self, index: int) -> "Locator":
        """Return a locator for one of several matches, in the order of the tree.

        Args:
            index: The position of the match, from 0. A negative one counts from the end.

        Example:
            `app.get_by_role("row").nth(2).click()`
        """
        return self._then(query.by_index(index))

    def count(self) -> int:
        """Return how many widgets match now, in view or not, without waiting for a match.

        Raises:
            ActionError: A match could be in a part of the app that the driver can't see.

        Example:
            `rows = app.get_by_role("row").count()`
        """
        session, timeout = self._session, _UNKNOWN_TIMEOUT_MS
        for found in searching.cell_searches(session, self._query, timeout, lambda f: f.unknowns):
            if not (found.nodes or found.unknowns):
                found = searching.search_with_pixels(session.app, self._query, found.tree)
            if not found.unknowns:
                return len(found.nodes)
        raise ActionError(f"{self} can't be counted: {searching.explain_unknowns(found.unknowns)}")

    def text(self, *, timeout: float = ACTION_TIMEOUT_MS) -> str:
        """Return the widget's text, including the parts that are scrolled away.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Raises:
            ActionError: The driver can't see all of the text.

        Example:
            `total = app.get_by_label("Total").text()`
        """
        node = await_one(self._session, self._query, timeout, searching.unknowns_in_text)
        return query.text_of(node)

    def aria_snapshot(self, *, timeout: float = ACTION_TIMEOUT_MS) -> str:
        """Return a YAML outline of the widget and its content, for `to_match_aria_snapshot`.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `print(app.get_by_role("dialog").aria_snapshot())`
        """

        def readable(found: SearchResult) -> list[Node]:
            return [gap for gap in searching.unknowns_in_text(found) if READABLE in gap.states]

        return snapshot.render(await_one(self._session, self._query, timeout, readable))

    def bounding_box(self, *, timeout: float = ACTION_TIMEOUT_MS) -> dict[str, int]:
        """Scroll to the widget, and return its box in the coordinates of `app.mouse`.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Returns:
            The keys `x`, `y`, `width` and `height`, in pixels.

        Example:
            `box = app.get_by_role("canvas").bounding_box()`
        """
        box, origin = self._bounds(timeout), self._session.area_of(self._session.scope)
        return asdict(query.relative_box(box, origin))

    def screenshot(
        self, *, path: str | Path | None = None, timeout: float = ACTION_TIMEOUT_MS
    ) -> bytes:
        """Scroll to the widget, and return a PNG of it.

        Args:
            path: A file to save the image to as well.
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `png = app.get_by_role("canvas").screenshot()`
        """
        return self._screenshot(self._bounds(timeout), path)

    def click(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Click the widget, on its label or in the middle of its visible part.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("button", name="Save").click()`
        """
        self._click("left", 1, timeout)

    def dblclick(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Double-click the widget.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("cell", name="notes.txt").dblclick()`
        """
        self._click("left", 2, timeout)

    def right_click(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Click the widget with the right button, as for a context menu.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("textbox").right_click()`
        """
        self._click("right", 1, timeout)

    def fill(self, text: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Replace the text of a field, or set a slider to a number, and wait until it has it.

        The field may format the text, complete it or hide it.

        Args:
            text: The new text or number. A tab is an error, as is a line break in a one-line field.
            timeout: How long to wait for the widget, in milliseconds.

        Raises:
            ActionError: The field ends up with another text, a part of the text, or none.

        Example:
            `app.get_by_role("textbox", name="Name").fill("todo.txt")`
        """
        self._fill(query.require_str(text).replace("\r\n", "\n"), timeout)

    def _fill(self, text: str, timeout: float, *, reads_back: bool = True) -> None:
        def plan(route: Route, target: Target) -> Send:
            node = (target := _field_of(target)).node
            effect = Effect(self._session, node, timeout)
            if node.role == "slider":
                number = _number(text)
                return partial(effect.slide, route.slide(target, number), number)
            if "editable" not in node.states:
                raise ActionError(f"{self} can't be filled: {node} isn't editable")
            if "\t" in text or ("\n" in text and "multiline" not in node.states):
                raise ActionError(
                    f"a tab or line break would leave or submit {node}; "
                    "if that is meant, use type()"
                )
            send = route.fill(target, text)
            return partial(effect.fill, send, text, route, target.tree) if reads_back else send

        self._perform("set_value", plan, timeout, text=text)

    def type(self, text: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Type into the widget at its caret, or at the end if it didn't have the focus.

        Args:
            text: The text to type.
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("textbox").type("milk")`
        """
        text = query.require_str(text).replace("\r\n", "\n")
        self._perform(
            "type_text", lambda route, at: route.type(_field_of(at), text), timeout, text=text
        )

    def press(self, key: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Give the widget the focus, and press a key or a chord.

        Args:
            key: A character, a key such as `Enter` or `ArrowDown`, or a chord such as `Control+S`.
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("textbox", name="Search").press("Enter")`
        """
        modifiers, last = parse_chord(query.require_str(key))
        tool = "hotkey" if modifiers else "press_key"
        self._perform(tool, lambda route, at: route.press(at, modifiers, last), timeout, key=key)

    def check(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Click a checkbox, radio button or switch unless it is checked, and wait until it is.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("checkbox", name="Gift").check()`
        """
        self._set_checked(True, timeout)

    def uncheck(self, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Click a checkbox or switch unless it is unchecked, and wait until it is.

        Args:
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("checkbox", name="Gift").uncheck()`
        """
        self._set_checked(False, timeout)

    def select_option(self, label: str, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Choose an option of a combobox or listbox, and wait until it is chosen.

        Args:
            label: The exact label of the option.
            timeout: How long to wait, in milliseconds. Each new option that scrolls by renews it.

        Example:
            `app.get_by_role("combobox", name="Colour").select_option("Blue")`
        """
        query.require_str(label)

        def plan(route: Route, target: Target) -> Send:
            send = route.select(target, label)
            return partial(Effect(self._session, target.node, timeout).choose, send, label)

        self._perform("select_option", plan, timeout, label=label)

    def scroll(self, dx: int = 0, dy: int = 0, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Turn the mouse wheel over the widget.

        Args:
            dx: Notches to the right, or to the left if negative.
            dy: Notches down, or up if negative.
            timeout: How long to wait for the widget, in milliseconds.

        Example:
            `app.get_by_role("table").scroll(dy=3)`
        """
        require_notches(dx, dy)
        self._perform("scroll", lambda route, at: route.wheel(at, dx, dy), timeout, dx=dx, dy=dy)

    def drag_to(self, target: "Locator", *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Drag the widget onto another one: press, move in steps, and release.

        Args:
            target: The widget to drop it on, which may be in another app of the cell.
            timeout: How long to wait for each of the two widgets, in milliseconds.

        Example:
            `app.get_by_text("Milk").drag_to(app.get_by_role("list", name="Done"))`
        """
        session = self._session
        ends: list[Target] = []

        def aim() -> Target:
            ends.append(end := await_target(target._session, target._query, timeout))
            start = await_target(session, self._query, timeout)
            if target._session is session:
                # Scrolling to the start may have moved the end.
                if not (now := find_again(end.node, start.tree)):
                    raise ActionError(f"{self} and {target} can't be in view at the same time")
                if now.bounds != end.node.bounds:
                    ends[0] = await_target(target._session, target._query, timeout)
            return start

        arguments = {"locator": repr(self), "to": repr(target)}
        perform(session, "drag", arguments, aim, lambda route, at: route.drag(at, ends[0].point))

    def choose_file(self, path: str | Path, *, timeout: float = ACTION_TIMEOUT_MS) -> None:
        """Enter a path in this GTK or Qt file dialog, confirm it, and wait for the dialog to go.

        It also returns when another dialog asks something first, such as whether to replace the
        file or which options to use. The cell then answers that dialog.

        Args:
            path: The file to open or to save.
            timeout: How long each of these waits may take, in milliseconds.

        Example:
            `app.get_by_role("dialog", name="Save As").choose_file(app.home / "note.txt")`
        """
        with self._session.action_log.action(f"choose_file({self})"):
            dialog = await_one(self._session, self._query, timeout)
            if not self._session.action_log.is_withholding:
                self._choose_file(dialog, path, timeout)

    def _choose_file(self, dialog: Node, path: str | Path, timeout: float) -> None:
        field = self._then(query.focused_field())
        if not field._query.find(self._session.app.tree()):
            self.press("Control+L", timeout=timeout)  # GTK hides the field until asked.
        if not self._session.is_background:
            # Completions open below the field, and Enter would pick one that the pointer rests on.
            field._perform("move_cursor", lambda route, at: route.move(at), timeout)
        locked = self._disabled_buttons(dialog)
        whole_path = os.path.abspath(path)  # noqa: PTH100
        field._fill(whole_path, timeout, reads_back=False)
        # GTK ignores Enter until it enables Open, 150 ms after the last key.
        for _ in attempts(_UNLOCK_MS if locked else 0):
            if locked - self._disabled_buttons(dialog):
                break
        field._undo_completion(whole_path, timeout)
        earlier = self._session.app.tree()
        # At the focus, since a list of completions may cover the field.
        press_at_focus(self._session, "Enter")
        for _ in attempts(timeout):
            if has_taken_path(dialog, earlier, tree := self._session.app.tree()):
                return
        complaints = map(query.text_of, dialogs_since(earlier, tree))
        raise ActionError(f"{dialog} didn't take {path}", says="\n".join(complaints))

    def _undo_completion(self, path: str, timeout: float) -> None:
        """Take back what GTK's completion added to the path, which may name another file."""
        for _ in attempts(timeout):
            found = self._query.find(self._session.app.tree())
            shown = query.text_of(found[0]) if found else path
            if shown == path:
                return
            if shown.startswith(path):
                press_at_focus(self._session, "End")
                for _ in shown[len(path) :]:
                    press_at_focus(self._session, "Backspace")
            else:
                self._fill(path, timeout, reads_back=False)
        raise ActionError(f"the file dialog changed the path {path} to {shown}")

    def _disabled_buttons(self, dialog: Node) -> set[str]:
        widgets = (find_again(dialog, self._session.app.tree()) or dialog).walk()
        return {node.ref for node in widgets if node.role == "button" and "disabled" in node.states}

    def _perform(self, tool: str, plan: Plan, timeout: float, **arguments: Any) -> None:
        arguments = {"locator": repr(self), **arguments}
        perform(self._session, tool, arguments, lambda: self._aim(timeout), plan, timeout)

    def _aim(self, timeout: float) -> Target:
        return await_target(self._session, self._query, timeout)

    def _click(self, button: Button, count: int, timeout: float) -> None:
        tool = click_tool(button, count)
        self._perform(tool, lambda route, at: route.click(at, button, count), timeout)

    def _set_checked(self, wanted: bool, timeout: float) -> None:
        def plan(route: Route, target: Target) -> Send | None:
            if query.is_checked(target.node) == wanted:
                return None
            click = route.click(target, "left", 1)
            return partial(Effect(self._session, target.node, timeout).set_checked, click, wanted)

        self._perform("check" if wanted else "uncheck", plan, timeout)

    def _bounds(self, timeout: float) -> Rect:
        node = await_in_view(self._session, self._query, timeout)
        if node.bounds is None:
            raise ActionError(f"{self} has no place on the screen: {node}")
        return node.bounds


def require_notches(dx: int, dy: int) -> None:
    if not (isinstance(dx, int) and isinstance(dy, int) and (dx or dy)):
        raise ActionError("scrolling needs a whole number of wheel notches, such as dy=3")


def _field_of(target: Target) -> Target:
    """Return the field inside an editable combobox, and any other target as it is."""
    inside = target.node.walk() if target.node.role == "combobox" else ()
    field = next((n for n in inside if n.role == "textbox" and "editable" in n.states), None)
    if not field:
        return target
    return target._replace(node=field, point=field.bounds.centre if field.bounds else target.point)


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ActionError(f'a slider takes a number, such as fill("7"), not {text!r}')
    return number
