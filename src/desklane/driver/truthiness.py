"""Recognizes the values that are true whatever the app does."""

import functools
import inspect
import io
from collections.abc import Iterator

from desklane.driver.action_log import ActionLog
from desklane.driver.app import App
from desklane.driver.locator import Locator

__tracebackhide__ = True


def require_called(value: object) -> None:
    """Fail the cell if a check was given a function in place of that function's result."""
    if inspect.isroutine(value) or isinstance(value, functools.partial):
        name = getattr(value, "__name__", "the function")
        ActionLog.reject(
            f"this check can't fail: {name} is a function or method that wasn't called",
            fix=f"call it, as in {name}()" if name.isidentifier() else "call it",
        )


def require_comparable(value: object) -> None:
    """Fail the cell if a check compares something that says nothing about the app's state."""
    require_called(value)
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
