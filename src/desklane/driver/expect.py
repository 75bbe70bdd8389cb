"""The `expect` function, `expect.poll`, and the guards against a check that can't fail."""

import functools
import inspect
import io
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar, cast, overload

from desklane.driver.action_log import ActionLog, CheckError
from desklane.driver.app import App
from desklane.driver.app_matchers import AppExpectation
from desklane.driver.checks import ExpectationError
from desklane.driver.locator import Locator
from desklane.driver.matchers import LocatorExpectation
from desklane.driver.waiting import EXPECT_TIMEOUT_MS, attempts
from desklane.system.call_stack import current_callers

__tracebackhide__ = True

Matchers = TypeVar("Matchers")


class PollExpectation:
    """The matchers of `expect.poll(read)`. Each calls the function until its value fits.

    An exception in the function counts as "not yet". When the time is up, the matcher raises
    `ExpectationError`.
    """

    def __init__(self, read: Callable[[], Any], timeout: float) -> None:
        self._read, self._timeout = read, timeout

    def to_equal(self, value: Any) -> None:
        """Check that the function returns a value.

        Args:
            value: The value to compare with, by `==`.

        Example:
            `expect.poll(lambda: (app.home / "note.txt").read_text()).to_equal("milk")`
        """
        self._until(repr(value), lambda found: found == value)

    def to_contain(self, item: Any) -> None:
        """Check that the function returns a text or a collection that contains an item.

        Args:
            item: The item to look for, by `in`.

        Example:
            `expect.poll(lambda: (app.home / "note.txt").read_text()).to_contain("milk")`
        """
        self._until(f"to contain {item!r}", lambda found: item in found)

    def to_be_truthy(self) -> None:
        """Check that the function returns a true value.

        Example:
            `expect.poll(lambda: (app.home / "note.txt").exists()).to_be_truthy()`
        """

        def is_true(found: object) -> bool:
            require_falsifiable(found)
            return bool(found)

        self._until("a true value", is_true)

    to_be = to_equal
    """This is another name for `to_equal`."""

    def _until(self, expected: str, holds: Callable[[Any], object]) -> None:
        for _ in attempts(self._timeout):
            try:
                value = self._read()
                require_comparable(value)
                if holds(value):
                    _require_input(self._read)
                    ActionLog.note_check()
                    return
                found = repr(value)
            except CheckError:
                raise
            except Exception as error:
                found = f"it raised {type(error).__name__}: {error}"
        raise ExpectationError("expect.poll()", self._timeout, expected, found)


def require_comparable(value: object) -> None:
    """Fail the cell if a check compares something that says nothing about the app's state."""
    if inspect.isroutine(value) or isinstance(value, functools.partial):
        name = getattr(value, "__name__", "the function")
        ActionLog.reject(
            f"this check can't fail: {name} is a function or method that wasn't called",
            fix=f"call it, as in {name}()" if name.isidentifier() else "call it",
        )
    if isinstance(value, Locator):
        ActionLog.reject(
            "this check can't fail: a locator is neither true nor false, and is never None",
            fix=f"write expect({value}).to_be_visible()",
        )
    if inspect.iscoroutine(value):
        value.close()
        ActionLog.reject("this check can't fail: the coroutine never ran", fix="await it")


def require_falsifiable(value: object) -> None:
    """Fail the cell if a check asks for the truth of a value whose kind is always true."""
    require_comparable(value)
    if isinstance(value, App):
        ActionLog.reject(
            "this check can't fail: the app is always true",
            fix='check what it shows, as in expect(app.get_by_role("window")).to_be_visible()',
        )
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase) and value:
        ActionLog.reject(
            "this check can't fail: a generator or iterator is true even when it is empty",
            fix="put it in any(), all() or list()",
        )


def _require_input(read: Callable[[], Any]) -> None:
    """Fail the cell if the polled function reads nothing, as `lambda: True` does."""
    if not inspect.isfunction(read):
        return
    if not (read.__code__.co_names or read.__closure__ or inspect.signature(read).parameters):
        ActionLog.reject(
            "this check can't fail: the polled function returns a constant",
            fix="return what the app shows or wrote",
        )


class _TrackedExpectation:
    """Wraps an expectation, and notes in the action log whether a matcher ran and if it failed."""

    def __init__(self, expectation: object, call: str, example: str) -> None:
        self._expectation, self._call = expectation, call
        self._fix = f"call a matcher, as in {call}.{example}"
        self._finish = ActionLog.begin_check(
            f"no matcher of {call} was called, so it checked nothing", fix=self._fix
        )

    def __repr__(self) -> str:
        return self._call

    def __bool__(self) -> NoReturn:
        ActionLog.reject(
            f"this check can't fail: {self._call} is neither true nor false",
            fix=f"leave assert out, and {self._fix}",
        )

    def __getattr__(self, name: str) -> Any:
        matcher = getattr(self._expectation, name)
        if name.startswith("_"):
            return matcher
        if ActionLog.current:
            ActionLog.current.matcher_lookups.append((name, current_callers()))

        @functools.wraps(matcher)
        def run(*arguments: Any, **options: Any) -> Any:
            self._finish()
            try:
                return matcher(*arguments, **options)
            except AssertionError as error:
                ActionLog.note_failed_check(error)
                raise

        return run


def _tracked(expectation: Matchers, call: str, example: str) -> Matchers:
    return cast("Matchers", _TrackedExpectation(expectation, call, example))


class Expect:
    """The type of `expect`. Call it with a locator or the app, and then call a matcher."""

    @overload
    def __call__(self, locator: Locator) -> LocatorExpectation: ...
    @overload
    def __call__(self, locator: App) -> AppExpectation: ...
    def __call__(self, locator: Locator | App) -> LocatorExpectation | AppExpectation:
        """Return the matchers for a widget or for the app. The cell fails unless it calls one.

        Args:
            locator: A locator, or the app.

        Example:
            `expect(app.get_by_role("textbox")).to_have_text("42")`
        """
        if isinstance(locator, App):
            return _tracked(AppExpectation(locator), "expect(app)", 'to_have_screenshot("main")')
        if not isinstance(locator, Locator):
            raise TypeError(
                f"expect() takes a locator or the app, not {type(locator).__name__}; "
                "for a value, use assert or expect.poll(function)"
            )
        return _tracked(LocatorExpectation(locator), f"expect({locator})", "to_be_visible()")

    def poll(
        self, read: Callable[[], Any], *, timeout: float = EXPECT_TIMEOUT_MS
    ) -> PollExpectation:
        """Return the matchers for the value of a function, such as one that reads the app's file.

        Args:
            read: A function with no arguments, which is called again until the matcher holds.
            timeout: How long to keep trying, in milliseconds. The default is 5,000.

        Example:
            `expect.poll(lambda: (app.home / "note.txt").read_text()).to_equal("milk")`
        """
        if not callable(read):
            raise TypeError("expect.poll() takes a function, such as lambda: path.read_text()")
        return _tracked(PollExpectation(read, timeout), "expect.poll(...)", "to_be_truthy()")


expect: Expect = Expect()
"""Start a check that waits until it holds: `expect(locator)`, `expect(app)` or `expect.poll(read)`.

Example:
    `expect(app.get_by_role("textbox")).to_have_text("42")`
"""
