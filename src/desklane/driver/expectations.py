"""The matchers of `expect(locator)` and `expect(app)`, which wait and say what they found."""

import textwrap
from collections.abc import Callable, Sequence

from desklane.driver import query, snapshot
from desklane.driver.app import App
from desklane.driver.ledger import Ledger
from desklane.driver.locator import Locator
from desklane.driver.query import Wanted
from desklane.driver.waiting import EXPECT_TIMEOUT_MS, attempts
from desklane.records.tree import Node
from desklane.redaction import secret
from desklane.text import one_line, shorten

__tracebackhide__ = True


class ExpectationError(AssertionError):
    def __init__(self, subject: str, timeout: float, expected: str, found: str) -> None:
        self.expected, self.actual = shorten(expected, 2000), shorten(found, 2000)
        found = self.actual.replace("\n", "\n  ")
        super().__init__(
            f"{subject} didn't hold within {timeout:g} ms\n"
            f"  expected: {self.expected}\n  found:    {found}"
        )


class PictureExpectation:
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
        """`expectation` is for the judge of a new baseline."""
        from desklane.driver.baselines import Baseline, Tolerance

        tolerance = Tolerance(threshold, max_diff_pixels, max_diff_pixel_ratio)
        baseline = Baseline(self._subject, name, mask, tolerance)
        if found := baseline.mismatch(timeout, expectation):
            raise ExpectationError(f"expect({self._subject})", timeout, baseline.shown, found)
        Ledger.note_check()


class AppExpectation(PictureExpectation):
    """The matchers of `expect(app)`."""


class LocatorExpectation(PictureExpectation):
    """Timeouts are in milliseconds. Text is compared with its white space folded."""

    def __init__(self, locator: Locator) -> None:
        super().__init__(locator)
        self._locator = locator

    def to_have_text(self, text: Wanted, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._text(text, timeout, whole=True, wanted=True)

    def not_to_have_text(self, text: Wanted, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._text(text, timeout, whole=True, wanted=False)

    def to_contain_text(self, text: Wanted, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._text(text, timeout, whole=False, wanted=True)

    def not_to_contain_text(self, text: Wanted, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._text(text, timeout, whole=False, wanted=False)

    def to_have_value(self, value: Wanted, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._value(value, timeout, wanted=True)

    def not_to_have_value(self, value: Wanted, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._value(value, timeout, wanted=False)

    def to_be_enabled(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("enabled", _is_enabled, timeout, wanted=True)

    def not_to_be_enabled(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("enabled", _is_enabled, timeout, wanted=False)

    def to_be_checked(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("checked", query.is_checked, timeout, wanted=True)

    def not_to_be_checked(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("checked", query.is_checked, timeout, wanted=False)

    def to_be_focused(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("focused", _is_focused, timeout, wanted=True)

    def not_to_be_focused(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("focused", _is_focused, timeout, wanted=False)

    def to_be_selected(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("selected", _is_selected, timeout, wanted=True)

    def not_to_be_selected(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("selected", _is_selected, timeout, wanted=False)

    def to_match_aria_snapshot(self, outline: str, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._snapshot(outline, timeout, wanted=True)

    def not_to_match_aria_snapshot(
        self, outline: str, *, timeout: float = EXPECT_TIMEOUT_MS
    ) -> None:
        self._snapshot(outline, timeout, wanted=False)

    def to_be_visible(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._state("visible", lambda _: True, timeout, wanted=True)

    def not_to_be_visible(self, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._count("nothing showing", lambda count: count == 0, timeout)

    def to_have_count(self, count: int, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._count(f"{count} showing", lambda found: found == count, timeout)

    def not_to_have_count(self, count: int, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        self._count(f"other than {count} showing", lambda found: found != count, timeout)

    to_be_hidden = not_to_be_visible
    to_be_disabled = not_to_be_enabled

    def _text(self, text: Wanted, timeout: float, *, whole: bool, wanted: bool) -> None:
        query.require_text(text)

        def judge(node: Node) -> tuple[bool, str]:
            found = one_line(query.text_of(node))
            if whole or not isinstance(text, str):
                return query.matches(text, found, exact=True), repr(found)
            return one_line(text) in found, repr(found)

        self._one(f"text {'' if whole else 'containing '}{text!r}", judge, timeout, wanted)

    def _value(self, value: Wanted, timeout: float, *, wanted: bool) -> None:
        query.require_text(value)

        def judge(node: Node) -> tuple[bool, str]:
            found = query.value_of(node)
            if "password" in node.states and isinstance(value, str):
                secret(value)
            holds = found == value if isinstance(value, str) else bool(value.search(found))
            return holds, repr(found)

        self._one(f"value {value!r}", judge, timeout, wanted)

    def _snapshot(self, outline: str, timeout: float, *, wanted: bool) -> None:
        template = snapshot.parse(query.require_str(outline))

        def judge(node: Node) -> tuple[bool, str]:
            return snapshot.fits(template, node), f"\n{snapshot.render(node)}"

        claim = f"\n{textwrap.dedent(outline).strip()}".replace("\n", "\n  ")
        self._one(f"a tree with:{claim}", judge, timeout, wanted)

    def _state(
        self, name: str, has: Callable[[Node], bool | None], timeout: float, *, wanted: bool
    ) -> None:
        def judge(node: Node) -> tuple[bool | None, str]:
            how = {True: "", False: "not ", None: "partly "}[holds := has(node)]
            return holds, f"{node}, which is {how}{name}"

        self._one(name, judge, timeout, wanted)

    def _one(
        self,
        claim: str,
        judge: Callable[[Node], tuple[bool | None, str]],
        timeout: float,
        wanted: bool,
    ) -> None:
        """A claim about one widget. Its negation needs that widget too."""
        found_by = self._locator._query
        for _ in attempts(timeout):
            tree = self._locator._stage.read_tree()
            nodes = found_by.find(tree)
            if len(nodes) == 1 and judge(nodes[0])[0] == wanted:
                Ledger.note_check()
                return
        is_single = len(nodes) == 1
        found = judge(nodes[0])[1] if is_single else f"it {found_by.explain_mismatch(tree)}"
        raise ExpectationError(
            f"expect({found_by})", timeout, f"{'' if wanted else 'not '}{claim}", found
        )

    def _count(self, claim: str, holds: Callable[[int], bool], timeout: float) -> None:
        for _ in attempts(timeout):
            if holds(count := self._locator.count()):
                Ledger.note_check()
                return
        raise ExpectationError(f"expect({self._locator})", timeout, claim, f"{count} showing")


def _is_enabled(node: Node) -> bool:
    return "disabled" not in node.states


def _is_focused(node: Node) -> bool:
    return "focused" in node.states


def _is_selected(node: Node) -> bool:
    return "selected" in node.states
