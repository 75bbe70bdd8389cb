"""Locators, which describe a widget and find it afresh for every action."""

from pathlib import Path

from desklane.desktop.protocol import Attribute
from desklane.driver import filters, query
from desklane.driver.actions import perform
from desklane.driver.file_dialog import FileDialog
from desklane.driver.locator_actions import LocatorActions
from desklane.driver.locator_reads import LocatorReads
from desklane.driver.query import Query, QueryStep, TextPattern, find_again
from desklane.driver.subject import Subject
from desklane.driver.targeting import Target, await_one, await_target
from desklane.driver.waiting import ACTION_TIMEOUT_MS
from desklane.errors import ActionError
from desklane.records.tree import Node

__tracebackhide__ = True


class Finder(Subject):
    """The methods that find widgets inside an app or inside another locator."""

    def get_by_role(
        self,
        role: str,
        *,
        name: TextPattern | None = None,
        description: TextPattern | None = None,
        exact: bool = False,
        checked: bool | None = None,
        selected: bool | None = None,
        expanded: bool | None = None,
        pressed: bool | None = None,
        disabled: bool | None = None,
    ) -> "Locator":
        """Return a locator for the widgets that have a role and, if given, an accessible name.

        Args:
            role: An ARIA role, such as `button` or `textbox`, or one of `window`, `text`,
                `scrollarea` and `canvas`.
            name: A compiled pattern, or a string that matches in part and in any case.
            description: The same for the accessible description, which is often the tooltip.
            exact: Whether a string must match in whole and in its case.
            checked: Whether it is checked. One that is partly checked is neither.
            selected: Whether it is selected, as a tab or a row may be.
            expanded: Whether it is open, as an expander or a tree's row may be.
            pressed: Whether a toggle button is on.
            disabled: Whether it is disabled.

        Raises:
            ActionError: There is no such role, or no widget of the role has such a state.

        Example:
            `app.get_by_role("button", name="Save").click()`
        """
        states = {"checked": checked, "selected": selected, "expanded": expanded}
        states |= {"pressed": pressed, "disabled": disabled}
        step, read = query.by_role(role, name, exact), self._read_attribute
        return self._then(filters.narrowed_role(step, states, description, exact, read))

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

    def get_by_placeholder(self, text: TextPattern, *, exact: bool = False) -> "Locator":
        """Return a locator for the fields that have a placeholder, whether or not it shows now.

        Args:
            text: A compiled pattern, or a string that matches in part and in any case.
            exact: Whether a string must match in whole and in its case.

        Example:
            `app.get_by_placeholder("Search").fill("milk")`
        """
        return self._then(filters.by_placeholder(text, exact, self._read_attribute))

    def get_by_test_id(self, test_id: TextPattern) -> "Locator":
        """Return a locator for the widgets with an accessible id, or in a page a `data-testid`.

        Args:
            test_id: The whole id, or a compiled pattern.

        Example:
            `app.get_by_test_id("save").click()`
        """
        return self._then(filters.by_test_id(test_id, self._read_attribute))

    def locator(self, selector: str) -> "Locator":
        """Return a locator for elements of a web page. The cell needs `targeting="page"`.

        Args:
            selector: A CSS selector.

        Example:
            `app.locator("#editor").fill("milk")`
        """
        return self._then(query.by_selector(selector, self._session.app.require_pages().matching))

    def _read_attribute(self, nodes: list[Node], name: Attribute) -> list[str | None]:
        return self._session.app.attributes(nodes, name)

    def _then(self, step: QueryStep) -> "Locator":
        return Locator(self._session, self._query.then(step))


class Locator(LocatorActions, LocatorReads, Finder):
    """A description of a widget, such as `app.get_by_role("button", name="Save")`.

    The widget is looked up afresh each time, and may be scrolled out of view. An action waits until
    exactly one widget matches, scrolls to it, and waits until it is enabled, still and not covered.
    It raises `ActionError` if the time runs out first. Each `timeout` is 10,000 ms by default.
    """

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

    def filter(
        self,
        *,
        has_text: TextPattern | None = None,
        has_not_text: TextPattern | None = None,
        has: "Locator | None" = None,
        has_not: "Locator | None" = None,
    ) -> "Locator":
        """Return a locator for those matches that hold, or don't hold, a text or a widget.

        Args:
            has_text: A compiled pattern, or a string that it shows somewhere, in any case.
            has_not_text: The same, for a text that it doesn't show.
            has: A locator that finds something when it starts from the match.
            has_not: A locator that finds nothing when it starts from the match.

        Example:
            `app.get_by_role("row").filter(has_text="Mars").get_by_role("button").click()`
        """
        inner, absent = (None if one is None else self._query_of(one) for one in (has, has_not))
        return self._then(filters.by_content(has_text, has_not_text, inner, absent))

    def and_(self, locator: "Locator") -> "Locator":
        """Return a locator for the widgets that both this one and another find.

        Args:
            locator: The other locator, of the same app.

        Example:
            `app.get_by_role("button").and_(app.get_by_test_id("save")).click()`
        """
        return self._then(filters.both(self._query_of(locator)))

    def or_(self, locator: "Locator") -> "Locator":
        """Return a locator for the widgets that this one or another finds.

        Args:
            locator: The other locator, of the same app.

        Example:
            `expect(app.get_by_text("Saved").or_(app.get_by_role("dialog"))).to_be_visible()`
        """
        return self._then(filters.either(self._query_of(locator), self._query.role))

    def all(self) -> list["Locator"]:
        """Return a locator for each widget that matches now, by its position. It doesn't wait.

        Example:
            `names = [tab.text() for tab in app.get_by_role("tab").all()]`
        """
        return [self.nth(index) for index in range(self.count())]

    def _query_of(self, other: "Locator") -> Query:
        if not isinstance(other, Locator):
            raise TypeError(f"expected a locator, not {other!r}")
        if other._session is not self._session:
            raise ActionError(f"{other} belongs to another app than {self}")
        if other._query.root and not self._query.root:
            raise ActionError(f"{other} is in the tray, and {self} is not")
        return other._query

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
                FileDialog(self._session, self._query).enter_path(dialog, path, timeout)
