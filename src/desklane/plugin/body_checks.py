"""Watches a test's body and its threads for checks that can't fail, and failures that get lost."""

import ast
import functools
import inspect
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import pytest

from desklane.driver.action_log import ActionLog, CheckError
from desklane.plugin import source_checks
from desklane.plugin.assertion_checks import watch_assertions
from desklane.plugin.failure import describe
from desklane.system.call_stack import Caller, callers_of, current_callers, is_project_file

__tracebackhide__ = True

# A function that uses one of these names has a check. The second is in every rewritten assert.
_CHECK_NAMES = {"expect", "@pytest_ar"}


class ThreadWatcher:
    """Collects the errors that end a thread or that nobody takes from a future."""

    def __init__(self, patch: pytest.MonkeyPatch) -> None:
        self._earlier_threads = set(threading.enumerate())
        self._earlier_hook = threading.excepthook
        self._errors: dict[object, BaseException] = {}
        patch.setattr(threading, "excepthook", self._note_uncaught)
        patch.setattr(Future, "set_exception", self._noting(Future.set_exception))
        for name in ("result", "exception"):
            patch.setattr(Future, name, self._forgetting(getattr(Future, name)))

    def require_no_failure(self) -> None:
        """At the end of the test's body, raise if a thread has failed or has yet to check."""
        # First, so that a thread that fails meanwhile is seen in one of the two ways.
        unfinished = self._unfinished_check()
        for error in list(self._errors.values()):
            raise CheckError(
                f"another thread failed, and the test didn't notice: {describe(error)}",
                callers_of(error),
                fix="check in the test's own thread, or use a future and call its result()",
            ) from error
        if unfinished:
            raise unfinished

    def _unfinished_check(self) -> CheckError | None:
        for thread in set(threading.enumerate()) - self._earlier_threads:
            # Not kept in a variable: it has this frame, and the cycle would keep all the others.
            if thread.daemon or not (top := sys._current_frames().get(thread.ident or 0)):
                continue
            codes = [frame.f_code for frame, _ in traceback.walk_stack(top)]
            if any(is_project_file(c.co_filename) and _CHECK_NAMES & {*c.co_names} for c in codes):
                return CheckError(
                    "a thread with a check was still running when the test ended",
                    current_callers(top),
                    fix="join() the thread, or wait for its future's result()",
                )
        return None

    def _note_uncaught(self, raised: threading.ExceptHookArgs) -> None:
        error = raised.exc_value
        is_cells = error and (raised.thread not in self._earlier_threads or callers_of(error))
        if error and is_cells and not isinstance(error, SystemExit):
            self._errors[raised.thread] = error
        else:
            self._earlier_hook(raised)

    def _noting(self, set_exception: Callable[..., None]) -> Callable[..., None]:
        def note(future: Future[Any], exception: BaseException | None) -> None:
            # Libraries, and desklane itself, answer for their own futures.
            if exception and (isinstance(exception, AssertionError) or callers_of(exception)):
                self._errors[future] = exception
            set_exception(future, exception)

        return note

    def _forgetting(self, read: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(read)
        def forget(future: Future[Any], timeout: float | None = None) -> Any:
            try:
                return read(future, timeout)
            finally:
                if future.done():
                    self._errors.pop(future, None)

        return forget


@contextmanager
def watching_body(item: pytest.Item, action_log: ActionLog) -> Iterator[None]:
    """Run around a test's body. If that ends without an error, raise its first mistake."""
    with pytest.MonkeyPatch.context() as patch:
        watch_assertions(patch)
        threads = ThreadWatcher(patch)
        if isinstance(item, pytest.Function) and not inspect.iscoroutinefunction(item.obj):
            patch.setattr(item, "obj", _returning_nothing(item.obj))
        ActionLog.current = action_log
        yield
        if has_unittest_outcome(item):
            return
        for mistake in action_log.mistakes:
            raise mistake
        threads.require_no_failure()
    for unfinished in action_log.unfinished_checks:
        raise unfinished
    _require_called_matchers(action_log)
    _require_no_swallowed_action(action_log)
    _require_no_swallowed_check(action_log)


def has_unittest_outcome(item: pytest.Item) -> bool:
    """Return whether a `TestCase` has failed or skipped, which pytest doesn't raise."""
    return bool(getattr(item, "_excinfo", None))


def _returning_nothing(test: Callable[..., Any]) -> Callable[..., None]:
    @functools.wraps(test)
    def call(*arguments: Any, **fixtures: Any) -> None:
        if (value := test(*arguments, **fixtures)) is not None:
            shown = value if isinstance(value, bool) else f"a {type(value).__name__}"
            raise CheckError(
                f"the test returned {shown}, which nothing checks",
                _last_return(test),
                fix="write assert in place of return",
            )

    return call


def _last_return(test: Callable[..., Any]) -> list[Caller]:
    if not (code := getattr(inspect.unwrap(test), "__code__", None)):
        return []
    lines = {line for _, _, line in code.co_lines()}
    returns = [
        node.lineno
        for node in ast.walk(source_checks.parsed(code.co_filename))
        if isinstance(node, ast.Return) and node.value and node.lineno in lines
    ]
    return [Caller(code.co_filename, max(returns), code.co_name)] if returns else []


def _require_called_matchers(action_log: ActionLog) -> None:
    """Raise if a whole statement names a matcher without calling it."""
    for name, callers in action_log.matcher_lookups:
        for node in source_checks.nodes_at(callers[-1].file, callers[-1].line) if callers else []:
            match node:
                case ast.Expr(value=ast.Attribute(attr=attribute)) if attribute == name:
                    raise CheckError(
                        f"the matcher {name} wasn't called, so it checked nothing",
                        callers,
                        fix=f"write {name}()",
                    )


def _require_no_swallowed_action(action_log: ActionLog) -> None:
    if action_log.refusals:
        return  # The contract judges these.
    for action in reversed(action_log.actions):
        if not action.error:
            return
        if not action_log.delivered or source_checks.handling_of(action.error) != "handled":
            which = "last" if action_log.delivered else "only"
            raise CheckError(
                f"the cell's {which} action failed, and the test went on: {describe(action.error)}",
                action.callers,
                fix="let the error fail the cell, or act only if count() finds the widget",
            ) from action.error


def _require_no_swallowed_check(action_log: ActionLog) -> None:
    for failed in action_log.failed_checks:
        # Before its first action, a cell may probe for a state such as a welcome dialog.
        if action_log.delivered and not failed.is_after_action:
            continue
        handling = source_checks.handling_of(failed.error)
        has_held_since = action_log.check_count > failed.checks_before
        if handling == "ignored" or (handling == "retried" and not has_held_since):
            raise CheckError(
                f"a check failed, and the test ignored that: {describe(failed.error)}",
                failed.callers,
                fix="let it fail the cell; expect a failure with pytest.raises, "
                "and branch with count()",
            ) from failed.error
