"""Counts a cell's asserts and unittest assertions, and rejects those that can't fail."""

import ast
import functools
import inspect
import sys
import unittest
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import PurePath
from types import FrameType
from typing import Any

import pytest

from desklane.driver.action_log import ActionLog
from desklane.driver.expect import require_comparable, require_falsifiable
from desklane.plugin import assert_rewriting, source_checks
from desklane.system.call_stack import is_project_file

__tracebackhide__ = True

_FIX = "assert a condition on what the app shows or wrote, with any message after a comma"
_NEGATIVE_COMPARISONS = ("assertNotEqual", "assertIsNot", "assertIsNotNone")


def watch_assertions(patch: pytest.MonkeyPatch) -> None:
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
