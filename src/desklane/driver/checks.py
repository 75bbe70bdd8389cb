"""`expect`, which picks the matchers for its subject, and `expect.poll`."""

import operator
from collections.abc import Callable
from typing import Any, overload

from desklane.driver.app import App
from desklane.driver.expectations import (
    AppExpectation,
    ExpectationError,
    LocatorExpectation,
)
from desklane.driver.ledger import Ledger
from desklane.driver.locator import Locator
from desklane.driver.waiting import EXPECT_TIMEOUT_MS, attempts

__tracebackhide__ = True


class PollExpectation:
    """Calls a function until its value is as expected. An exception counts as "not yet"."""

    def __init__(self, read: Callable[[], Any], timeout: float) -> None:
        self._read, self._timeout = read, timeout

    def to_equal(self, value: Any) -> None:
        self._until(repr(value), lambda found: operator.eq(found, value))

    def to_contain(self, item: Any) -> None:
        self._until(f"to contain {item!r}", lambda found: item in found)

    def to_be_truthy(self) -> None:
        self._until("a true value", bool)

    to_be = to_equal

    def _until(self, expected: str, holds: Callable[[Any], object]) -> None:
        for _ in attempts(self._timeout):
            try:
                value = self._read()
                if holds(value):
                    Ledger.note_check()
                    return
                found = repr(value)
            except Exception as error:
                found = f"it raised {type(error).__name__}: {error}"
        raise ExpectationError("expect.poll()", self._timeout, expected, found)


class _Expect:
    @overload
    def __call__(self, locator: Locator) -> LocatorExpectation: ...
    @overload
    def __call__(self, locator: App) -> AppExpectation: ...
    def __call__(self, locator: Locator | App) -> LocatorExpectation | AppExpectation:
        if isinstance(locator, App):
            return AppExpectation(locator)
        if not isinstance(locator, Locator):
            raise TypeError(
                f"expect() takes a locator or the app, not {type(locator).__name__}; "
                "for a value, use assert or expect.poll(function)"
            )
        return LocatorExpectation(locator)

    def poll(
        self, read: Callable[[], Any], *, timeout: float = EXPECT_TIMEOUT_MS
    ) -> PollExpectation:
        if not callable(read):
            raise TypeError("expect.poll() takes a function, such as lambda: path.read_text()")
        return PollExpectation(read, timeout)


expect = _Expect()
