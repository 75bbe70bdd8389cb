"""Notices failures in a cell's other threads, which Python would only print or keep."""

import functools
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import pytest

from desklane.driver.ledger import CheckError
from desklane.plugin.blame import describe
from desklane.system.callers import callers_of, current_callers, is_project_file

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
