"""Watches a test's body: it counts the assertions, and finds weak checks and lost failures."""

import ast
import functools
import inspect
import sys
import threading
import traceback
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from pathlib import PurePath
from types import FrameType
from typing import Any

import pytest

from desklane.driver.action_log import ActionLog, CheckError
from desklane.driver.expect import require_comparable, require_falsifiable
from desklane.plugin import assert_rewriting, source_checks
from desklane.plugin.failure import describe
from desklane.system.call_stack import Caller, callers_of, current_callers, is_project_file

__tracebackhide__ = True

_FIX = "assert a condition on what the app shows or wrote, with any message after a comma"
_NEGATIVE_COMPARISONS = ("assertNotEqual", "assertIsNot", "assertIsNotNone")
# A function that uses one of these names has a check. The second is in every rewritten assert.
_CHECK_NAMES = {"expect", "@pytest_ar"}


@contextmanager
def watching_body(item: pytest.Item, action_log: ActionLog) -> Iterator[None]:
    """Run around a test's body. If that ends without an error, raise its first mistake."""
    with pytest.MonkeyPatch.context() as patch:
        _watch_assertions(patch)
        threads = _ThreadWatcher(patch)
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


class _ThreadWatcher:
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


def _watch_assertions(patch: pytest.MonkeyPatch) -> None:
    """Report the project's assertions to the cell's action log, until the patch is undone."""
    assert_rewriting.observe(patch, on_operand=_check_operand, on_failure=_note_failed_assert)
    for name, method in list(vars(unittest.TestCase).items()):
        if name.startswith("assert"):
            patch.setattr(unittest.TestCase, name, _counted(name, method))


def note_passed_assert(line: int) -> None:
    """Count the assert that pytest is reporting. Those of installed packages prove nothing."""
    frame = assert_rewriting.asserting_frame()
    if not (ActionLog.current and frame and _is_watched(frame)):
        return
    for node in source_checks.nodes_at(frame.f_code.co_filename, line):
        if isinstance(node, ast.Assert):
            _reject_if(source_checks.why_always_true(node.test))
    ActionLog.note_check()


def _is_watched(frame: FrameType) -> bool:
    return ActionLog.current is not None and is_project_file(frame.f_code.co_filename)


def _reject_if(reason: str | None) -> None:
    if reason:
        ActionLog.reject(f"this check can't fail: {reason}", fix=_FIX)


def _check_operand(value: object, use: assert_rewriting.Use) -> object:
    if not _is_watched(sys._getframe(1)):
        return value
    if use == "identified" and inspect.isfunction(value):
        return value  # A function that was looked up might have been None.
    if use in ("compared", "identified"):
        require_comparable(value)
    elif use == "computed" and isinstance(value, PurePath):
        ActionLog.reject("this check can't fail: a path is always true", fix="add .exists()")
    else:
        require_falsifiable(value)
    return value


def _note_failed_assert(error: AssertionError) -> AssertionError:
    if _is_watched(sys._getframe(1)):
        ActionLog.note_failed_check(error)
    return error


def _counted(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def assertion(case: unittest.TestCase, /, *values: Any, **options: Any) -> Any:
        # unittest's assertions also call one another.
        if not _is_watched(caller := sys._getframe(1)):
            return method(case, *values, **options)
        if values and name == "assertTrue":
            require_falsifiable(values[0])
        elif values and name in _NEGATIVE_COMPARISONS and not inspect.isfunction(values[0]):
            require_comparable(values[0])
        try:
            outcome = method(case, *values, **options)
        except AssertionError as error:
            ActionLog.note_failed_check(error)
            raise
        if isinstance(outcome, AbstractContextManager):
            return _CountedBlock(name, outcome)
        _reject_if(_why_call_cannot_fail(name, method, caller))
        ActionLog.note_check()
        return outcome

    return assertion


def _why_call_cannot_fail(name: str, method: Callable[..., Any], caller: FrameType) -> str | None:
    place = inspect.getframeinfo(caller, context=0).positions
    end = place and (place.end_lineno, place.end_col_offset)
    for node in source_checks.nodes_at(caller.f_code.co_filename, caller.f_lineno):
        is_the_call = (node.end_lineno, node.end_col_offset) == end
        if not (
            is_the_call and isinstance(node, ast.Call) and source_checks.last_name(node) == name
        ):
            continue
        if name == "assertTrue" and node.args:
            return source_checks.why_always_true(node.args[0])
        parameters = list(inspect.signature(method).parameters)[1:]
        values = [arg for arg, key in zip(node.args, parameters, strict=False) if key != "msg"]
        values += [keyword.value for keyword in node.keywords if keyword.arg != "msg"]
        if all(map(source_checks.is_constant, values)):
            return "it is given only constants"
        if len(values) == 2 and source_checks.is_same_variable(*values):
            return "it compares a value with itself"
    return None


class _CountedBlock:
    """The context manager of an assertion such as `assertRaises`, which counts once it ends."""

    def __init__(self, name: str, block: AbstractContextManager[Any]) -> None:
        self._block = block
        self._finish = ActionLog.begin_check(
            f"{name}() was given nothing to run, so it checked nothing",
            fix="use it in a with statement",
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._block, name)

    def __enter__(self) -> Any:
        self._finish()
        return self._block.__enter__()

    def __exit__(self, *raised: Any) -> bool | None:
        is_expected = self._block.__exit__(*raised)
        if is_expected or raised[0] is None:
            ActionLog.note_check()
        return is_expected
