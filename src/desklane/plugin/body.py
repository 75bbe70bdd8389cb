"""Watches a test's body, and fails it for checks that couldn't fail or whose failure was lost."""

import ast
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from desklane.driver.ledger import CheckError, Ledger
from desklane.plugin import syntax
from desklane.plugin.assertions import watch_assertions
from desklane.plugin.blame import describe
from desklane.plugin.threads import ThreadWatcher
from desklane.system.callers import Caller

__tracebackhide__ = True


@contextmanager
def watching_body(item: pytest.Item, ledger: Ledger) -> Iterator[None]:
    """Run around a test's body. If that ends without an error, raise its first mistake."""
    with pytest.MonkeyPatch.context() as patch:
        watch_assertions(patch)
        threads = ThreadWatcher(patch)
        if isinstance(item, pytest.Function) and not inspect.iscoroutinefunction(item.obj):
            patch.setattr(item, "obj", _returning_nothing(item.obj))
        Ledger.current = ledger
        yield
        if has_unittest_outcome(item):
            return
        for mistake in ledger.mistakes:
            raise mistake
        threads.require_no_failure()
    for unfinished in ledger.unfinished_checks:
        raise unfinished
    _require_called_matchers(ledger)
    _require_no_swallowed_action(ledger)
    _require_no_swallowed_check(ledger)


def has_unittest_outcome(item: pytest.Item) -> bool:
    """Whether a `TestCase` has failed or skipped, which pytest notes and doesn't raise."""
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
        for node in ast.walk(syntax.parsed(code.co_filename))
        if isinstance(node, ast.Return) and node.value and node.lineno in lines
    ]
    return [Caller(code.co_filename, max(returns), code.co_name)] if returns else []


def _require_called_matchers(ledger: Ledger) -> None:
    """A matcher may be kept and never needed, but one that is a whole statement is a mistake."""
    for name, callers in ledger.matcher_lookups:
        for node in syntax.nodes_at(callers[-1].file, callers[-1].line) if callers else []:
            match node:
                case ast.Expr(value=ast.Attribute(attr=attribute)) if attribute == name:
                    raise CheckError(
                        f"the matcher {name} wasn't called, so it checked nothing",
                        callers,
                        fix=f"write {name}()",
                    )


def _require_no_swallowed_action(ledger: Ledger) -> None:
    if ledger.refusals:
        return  # The contract judges these.
    for action in reversed(ledger.actions):
        if not action.error:
            return
        if not ledger.delivered or syntax.handling_of(action.error) != "handled":
            which = "last" if ledger.delivered else "only"
            raise CheckError(
                f"the cell's {which} action failed, and the test went on: {describe(action.error)}",
                action.callers,
                fix="let the error fail the cell, or act only if count() finds the widget",
            ) from action.error


def _require_no_swallowed_check(ledger: Ledger) -> None:
    for failed in ledger.failed_checks:
        # Before its first action, a cell may probe for a state such as a welcome dialog.
        if ledger.delivered and not failed.is_after_action:
            continue
        handling = syntax.handling_of(failed.error)
        has_held_since = ledger.check_count > failed.checks_before
        if handling == "ignored" or (handling == "retried" and not has_held_since):
            raise CheckError(
                f"a check failed, and the test ignored that: {describe(failed.error)}",
                failed.callers,
                fix="let it fail the cell; expect a failure with pytest.raises, "
                "and branch with count()",
            ) from failed.error
