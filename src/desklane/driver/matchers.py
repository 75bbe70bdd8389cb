"""The matchers of `expect(locator)` and `expect(app)`."""

import re
import textwrap
import time
from collections.abc import Callable, Sequence
from typing import Literal

from desklane.desktop.gaps import OFFSCREEN, in_view
from desklane.driver import paging, query, searching, snapshot
from desklane.driver.action_log import ActionLog
from desklane.driver.app import App
from desklane.driver.app_session import STILL_AFTER_ACTION
from desklane.driver.locator import Locator
from desklane.driver.query import SearchResult, TextPattern, is_password_field
from desklane.driver.waiting import EXPECT_TIMEOUT_MS
from desklane.errors import ActionError
from desklane.records.tree import Node
from desklane.redaction import secret
from desklane.text import one_line, shorten

__tracebackhide__ = True

_State = Literal["visible", "in view", "enabled", "checked", "focused", "selected"]
_PAGE_ERRORS_HIDDEN = (
    "none in its output, but the errors of its web pages may not go there. For Chromium, set the "
    "app's toolkit. For WebKitGTK, turn on enable-write-console-messages-to-stdout in the app, and "
    "pass output_only=True"
)


class ExpectationError(AssertionError):
    """A matcher of `expect` didn't hold within its time.

    Attributes:
        expected: What the matcher waited for, in words.
        actual: What it found on its last try.
    """

    def __init__(self, subject: str, timeout: float, expected: str, found: str) -> None:
        self.expected, self.actual = shorten(expected, 2000), shorten(found, 2000)
        found = self.actual.replace("\n", "\n  ")
        within = f" within {timeout:g} ms" if timeout else ""
        super().__init__(
            f"{subject} didn't hold{within}\n  expected: {self.expected}\n  found:    {found}"
        )


class PictureExpectation:
    """The matcher that `expect(app)` and `expect(locator)` share."""

    def __init__(self, subject: App | Locator) -> None:
        self._subject = subject

    def to_have_screenshot(
        self,
        name: str,
        *,
        mask: Sequence[Locator] = (),
        threshold: float = 0.1,
        max_diff_pixels: int = 0,
        max_diff_pixel_ratio: float = 0,
        expectation: str = "",
        timeout: float = EXPECT_TIMEOUT_MS,
    ) -> None:
        """Check that the pixels match a baseline image, which `--update-baselines` writes.

        Args:
            name: The baseline's name. Its file is `baselines/DISPLAY/APP/NAME-THEME.png`.
            mask: Locators whose matches are painted over before the comparison.
            threshold: A pixel differs if a channel is off by more than this share of its range.
            max_diff_pixels: How many pixels may differ.
            max_diff_pixel_ratio: Which share of the pixels may differ. The larger limit counts.
            expectation: What the screen should show, in words, for the judge of a new baseline.
            timeout: How long to keep trying, in milliseconds. The default is 5,000.

        Example:
            `expect(app).to_have_screenshot("keypad", mask=[app.get_by_role("textbox")])`
        """
        from desklane.driver.baselines import Baseline, Tolerance

        tolerance = Tolerance(threshold, max_diff_pixels, max_diff_pixel_ratio)
        baseline = Baseline(self._subject, name, mask, tolerance)
        if found := baseline.mismatch(timeout, expectation):
            raise ExpectationError(f"expect({self._subject})", timeout, baseline.shown, found)
        ActionLog.note_check()


class AppExpectation(PictureExpectation):
    """The matchers of `expect(app)`. Each raises `ExpectationError` if it doesn't hold."""

    def to_have_no_errors(
        self, *, ignore: TextPattern | Sequence[TextPattern] = (), output_only: bool = False
    ) -> None:
        """Check that the app has printed no uncaught exception or other error since it started.

        Args:
            ignore: Pieces of text or compiled patterns. An error that holds one doesn't count.
            output_only: Whether the app's output is enough. Otherwise the check also fails for an
                app with web pages whose errors don't reach its output.

        Example:
            `expect(app).to_have_no_errors(ignore=["dconf-CRITICAL"])`
        """
        session = self._subject._session
        ignored = [ignore] if isinstance(ignore, str | re.Pattern) else list(ignore)
        for piece in ignored:
            query.require_text(piece)
            if query.matches(piece, "", exact=False):
                raise ActionError(f"ignore={piece!r} would ignore every error")
        session.wait_until_still(STILL_AFTER_ACTION)
        session.app.require_no_crash()
        errors = [
            error
            for error in session.app.errors()
            if not any(query.matches(piece, error, exact=False) for piece in ignored)
        ]
        if not (errors or output_only) and session.app.hides_page_errors():
            errors = [_PAGE_ERRORS_HIDDEN]
        if errors:
            raise ExpectationError(f"expect({self._subject})", 0, "no errors", "\n".join(errors))
        ActionLog.note_check()


class LocatorExpectation(PictureExpectation):
    """The matchers of `expect(locator)`. Each tries until it holds, or raises `ExpectationError`.

    A matcher needs exactly one matching widget, and so does its `not_` twin, unless it says
    otherwise. A check that something is absent fails if it could be in a part of the app that the
    driver can't see. Each `timeout` is 5,000 ms by default.
    """

    def __init__(self, locator: Locator) -> None:
        super().__init__(locator)
        self._session, self._query = locator._session, locator._query

    def to_have_text(self, text: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check the widget's whole text, with its white space folded.

        Args:
            text: The exact text, or a compiled pattern to search for in it.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("textbox")).to_have_text("42")`
        """
        self._check_text(text, timeout, whole=True, wanted=True)

    def not_to_have_text(self, text: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget's whole text, with its white space folded, is something else.

        Args:
            text: The exact text, or a compiled pattern to search for in it.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("status")).not_to_have_text("Saving")`
        """
        self._check_text(text, timeout, whole=True, wanted=False)

    def to_contain_text(self, text: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget's text, with its white space folded, contains a piece.

        Args:
            text: The piece, in its exact case, or a compiled pattern.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("status")).to_contain_text("saved")`
        """
        self._check_text(text, timeout, whole=False, wanted=True)

    def not_to_contain_text(self, text: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget's text, with its white space folded, doesn't contain a piece.

        Args:
            text: The piece, in its exact case, or a compiled pattern.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("status")).not_to_contain_text("failed")`
        """
        self._check_text(text, timeout, whole=False, wanted=False)

    def to_have_value(self, value: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check a field's content, a combobox's choice or a slider's number.

        Args:
            value: The exact value as a string, or a compiled pattern to search for in it.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("slider")).to_have_value("7")`
        """
        self._check_value(value, timeout, wanted=True)

    def not_to_have_value(self, value: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that a field's content, a combobox's choice or a slider's number is another.

        Args:
            value: The exact value as a string, or a compiled pattern to search for in it.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_label("Name")).not_to_have_value("")`
        """
        self._check_value(value, timeout, wanted=False)

    def to_be_enabled(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget is enabled.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("button", name="Save")).to_be_enabled()`
        """
        self._check_state("enabled", timeout, wanted=True)

    def not_to_be_enabled(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget is disabled.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("button", name="Save")).not_to_be_enabled()`
        """
        self._check_state("enabled", timeout, wanted=False)

    def to_be_checked(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget is checked or pressed. A partly checked box fails.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("checkbox", name="Gift")).to_be_checked()`
        """
        self._check_state("checked", timeout, wanted=True)

    def not_to_be_checked(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget is neither checked nor pressed. A partly checked box fails.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("checkbox", name="Gift")).not_to_be_checked()`
        """
        self._check_state("checked", timeout, wanted=False)

    def to_be_focused(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget has the keyboard focus.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_label("Search")).to_be_focused()`
        """
        self._check_state("focused", timeout, wanted=True)

    def not_to_be_focused(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget doesn't have the keyboard focus.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_label("Search")).not_to_be_focused()`
        """
        self._check_state("focused", timeout, wanted=False)

    def to_be_selected(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget, such as a tab or an option, is selected.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("tab", name="Fonts")).to_be_selected()`
        """
        self._check_state("selected", timeout, wanted=True)

    def not_to_be_selected(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget, such as a tab or an option, isn't selected.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("tab", name="Fonts")).not_to_be_selected()`
        """
        self._check_state("selected", timeout, wanted=False)

    def to_match_aria_snapshot(self, outline: str, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget, or its content, has an outline's widgets in their order.

        Args:
            outline: YAML with one widget a line, as `Locator.aria_snapshot` returns it. The app may
                have other widgets between and around these.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("dialog")).to_match_aria_snapshot('- radio "Gift" [checked]')`
        """
        self._check_snapshot(outline, timeout, wanted=True)

    def not_to_match_aria_snapshot(
        self, outline: str, *, timeout: float = EXPECT_TIMEOUT_MS
    ) -> None:
        """Check that neither the widget nor its content has an outline's widgets in their order.

        Args:
            outline: YAML with one widget a line, as `Locator.aria_snapshot` returns it.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("toolbar")).not_to_match_aria_snapshot('- button "Stop"')`
        """
        self._check_snapshot(outline, timeout, wanted=False)

    def to_be_visible(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that exactly one widget matches, in view or scrolled away.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("dialog")).to_be_visible()`
        """
        self._check_state("visible", timeout, wanted=True)

    def not_to_be_visible(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that no widget matches, in view or scrolled away.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("dialog")).not_to_be_visible()`
        """
        self._check_count("nothing matching", 0, timeout, wanted=True)

    def to_be_in_viewport(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that some part of the widget is in view, and so needs no scrolling.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("row", name="Neptune")).to_be_in_viewport()`
        """
        self._check_state("in view", timeout, wanted=True)

    def not_to_be_in_viewport(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that no matching widget is in view. It may be scrolled away, or not exist.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("row", name="Mercury")).not_to_be_in_viewport()`
        """
        for found in searching.cell_searches(self._session, self._query, timeout):
            shown = [node for node in found.nodes if self._has_state(node, "in view")]
            # What wasn't read is out of view, but a blind spot isn't.
            blind = [] if found.nodes else self._with_pixels(in_view(found.tree)).unknowns
            if not (shown or blind):
                ActionLog.note_check()
                return
        seen = f"{shown[0]}, which is in view" if shown else searching.explain_unknowns(blind)
        raise ExpectationError(f"expect({self._query})", timeout, "not in view", seen)

    def to_have_count(self, count: int, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check how many widgets match, in view or scrolled away.

        Args:
            count: The number of matches to wait for.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("tab")).to_have_count(3)`
        """
        self._check_count(f"{count} matching", count, timeout, wanted=True)

    def not_to_have_count(self, count: int, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the number of matching widgets, in view or scrolled away, is another.

        Args:
            count: The number of matches to rule out.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("row")).not_to_have_count(0)`
        """
        self._check_count(f"other than {count} matching", count, timeout, wanted=False)

    def to_be_hidden(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that no widget matches. This is another name for `not_to_be_visible`.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("dialog")).to_be_hidden()`
        """
        self.not_to_be_visible(timeout=timeout)

    def to_be_disabled(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the widget is disabled. This is another name for `not_to_be_enabled`.

        Args:
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app.get_by_role("button", name="Save")).to_be_disabled()`
        """
        self.not_to_be_enabled(timeout=timeout)

    def _check_text(self, text: TextPattern, timeout: float, *, whole: bool, wanted: bool) -> None:
        query.require_text(text)

        def evaluate(node: Node) -> tuple[bool, str]:
            found = one_line(query.text_of(node))
            if whole or not isinstance(text, str):
                return query.matches(text, found, exact=True), repr(found)
            return one_line(text) in found, repr(found)

        expected = f"text {'' if whole else 'containing '}{text!r}"
        is_exact = whole and isinstance(text, str)
        self._check_one(expected, evaluate, timeout, wanted, reads_inside=True, is_exact=is_exact)

    def _check_value(self, value: TextPattern, timeout: float, *, wanted: bool) -> None:
        query.require_text(value)

        def evaluate(node: Node) -> tuple[bool, str]:
            found = query.value_of(node)
            if is_password_field(node) and isinstance(value, str):
                secret(value)
            holds = found == value if isinstance(value, str) else bool(value.search(found))
            return holds, repr(found)

        self._check_one(f"value {value!r}", evaluate, timeout, wanted)

    def _check_snapshot(self, outline: str, timeout: float, *, wanted: bool) -> None:
        template = snapshot.parse(query.require_str(outline))

        def evaluate(node: Node) -> tuple[bool, str]:
            return snapshot.fits(template, node), f"\n{snapshot.render(node)}"

        expected = f"\n{textwrap.dedent(outline).strip()}".replace("\n", "\n  ")
        self._check_one(f"a tree with:{expected}", evaluate, timeout, wanted, reads_inside=True)

    def _check_state(self, name: _State, timeout: float, *, wanted: bool) -> None:
        def evaluate(node: Node) -> tuple[bool | None, str]:
            how = {True: "", False: "not ", None: "partly "}[holds := self._has_state(node, name)]
            return holds, f"{node}, which is {how}{name}"

        self._check_one(name, evaluate, timeout, wanted)

    def _with_pixels(self, tree: Node) -> SearchResult:
        return searching.search_with_pixels(self._session.app, self._query, tree)

    def _has_state(self, node: Node, name: _State) -> bool | None:
        match name:
            case "visible":
                return True
            case "enabled":
                return "disabled" not in node.states
            case "checked":
                return query.is_checked(node)
            case "in view":
                is_on_screen = node.bounds and node.bounds.intersect(self._session.screen).area
                return bool(is_on_screen) and OFFSCREEN not in node.states
        return name in node.states

    def _check_one(
        self,
        expected: str,
        evaluate: Callable[[Node], tuple[bool | None, str]],
        timeout: float,
        wanted: bool,
        *,
        reads_inside: bool = False,
        is_exact: bool = False,
    ) -> None:
        """Check a claim about one widget. Its negation needs that widget too.

        With `reads_inside`, the claim is about the widget's whole content. All of that must then
        have been read to deny the claim, or to confirm one that `is_exact`.
        """

        def holds(found: SearchResult) -> bool:
            return len(found.nodes) == 1 and evaluate(found.nodes[0])[0] == wanted

        def open_unknowns(found: SearchResult) -> list[Node]:
            is_settled = wanted and not is_exact and holds(found)
            if reads_inside and not is_settled:
                return searching.unknowns_in_text(found)
            return searching.unless_found(found)

        for found in searching.cell_searches(self._session, self._query, timeout, open_unknowns):
            if reads_inside and not wanted and holds(found):
                found = self._with_pixels(found.tree)
            if holds(found) and not open_unknowns(found):
                ActionLog.note_check()
                return
        if len(found.nodes) != 1:
            seen = f"it {self._query.explain_mismatch(found.tree)}"
        elif holds(found):
            seen = searching.explain_unknowns(open_unknowns(found))
        else:
            seen = evaluate(found.nodes[0])[1]
        expected = expected if wanted else f"not {expected}"
        raise ExpectationError(f"expect({self._query})", timeout, expected, seen)

    def _check_count(self, expected: str, count: int, timeout: float, *, wanted: bool) -> None:
        def open_unknowns(found: SearchResult) -> list[Node]:
            return [] if len(found.nodes) > count else found.unknowns

        paged, deadline = None, time.monotonic() + timeout / 1000
        for found in searching.cell_searches(self._session, self._query, timeout, open_unknowns):
            # To say that there are none, or too few, is to say that something is absent.
            is_absence = len(found.nodes) == count == 0 if wanted else len(found.nodes) < count
            if is_absence and not found.unknowns:
                found = self._with_pixels(found.tree)
            elif is_absence and not found.nodes and timeout:
                # Paging may outlast the timeout. What it has found is then the last word.
                if paged and time.monotonic() >= deadline:
                    found = paged
                    break
                found = paging.rule_out_by_paging(self._session, self._query, usual := found)
                paged = None if found is usual else found
            if (len(found.nodes) == count) == wanted and not open_unknowns(found):
                ActionLog.note_check()
                return
        seen = f"{len(found.nodes)} matching"
        if away := sum(OFFSCREEN in node.states for node in found.nodes):
            seen += f", {away} of them scrolled away"
        if unknowns := open_unknowns(found):
            seen += f", but {searching.explain_unknowns(unknowns)}"
        raise ExpectationError(f"expect({self._query})", timeout, expected, seen)
