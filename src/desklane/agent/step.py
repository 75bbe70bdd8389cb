"""Runs one step by its replay or its executor, and decides what becomes of its recording."""

import time

from desklane.agent.app_adapter import AppAdapter
from desklane.agent.cache_entry import CacheEntry
from desklane.agent.replay import Replay, ReplayStop
from desklane.agent.step_recorder import StepRecorder
from desklane.agent.task import Budget, Executor, StepError, Task, run_executor
from desklane.agent.values import Values
from desklane.driver.waiting import ACTION_TIMEOUT_MS
from desklane.errors import ActionError, AppError, DesklaneError
from desklane.records.flows import Flow
from desklane.records.steps import Step
from desklane.records.tree import Node
from desklane.text import shorten

__tracebackhide__ = True

_NOT_STALE = ("no-entry", "retry", "gap", "truncated")
_MAX_MESSAGE = 2000


class StaleError(DesklaneError):
    """A strict cache has a stale recording. It stays, so that the next strict run fails too."""


class StepRun:
    """One run of one step. `entry` is None if the cache is off."""

    def __init__(
        self, app: str, adapter: AppAdapter, values: Values, entry: CacheEntry | None
    ) -> None:
        self._adapter, self._values, self._entry = adapter, values, entry
        self._recorder = StepRecorder(values)
        self.step = Step(instruction=values.instruction, app=app, status="no-verdict")
        self.step.cache = entry.report if entry else None
        # Where the executor left the app. The recording is made of it at the attempt's end.
        self._end: Node | None = None
        self._is_decided = False

    def run(self, executor: Executor, budget: Budget, *, is_retry: bool, is_strict: bool) -> None:
        """Replay the step, pass what is left to the executor, and fill in `step`."""
        step, began, turns = self.step, time.monotonic(), self._adapter.turn_count
        try:
            with self._adapter.step_context():
                self._run(executor, budget, is_retry=is_retry, is_strict=is_strict)
        except BaseException as error:
            step.message = shorten(str(error) or type(error).__name__, _MAX_MESSAGE)
            has_verdict = isinstance(error, StepError | ActionError | AppError)
            if has_verdict or isinstance(error, StaleError):
                step.status = "failed"
            self._is_decided = not has_verdict
            if has_verdict and self._entry and self._entry.report.replayed_actions:
                self._is_decided = True
                self._entry.evict("failed-after-replay")
            raise
        else:
            step.status = "passed"
        finally:
            step.duration_ms = int((time.monotonic() - began) * 1000)
            step.turns = list(range(turns + 1, self._adapter.turn_count + 1))

    def _run(self, executor: Executor, budget: Budget, *, is_retry: bool, is_strict: bool) -> None:
        entry, stop = self._entry, None
        if entry:
            # A strict retry replays too, or it would hide a stale recording behind a model.
            stop = self._replay(entry, budget, is_skipped=is_retry and not is_strict)
            if not stop:
                self._count_savings()
                return
            if is_strict and stop.reason not in _NOT_STALE:
                raise StaleError(
                    f"the recording of {self.step.instruction!r} is stale ({stop.reason}): "
                    f"{stop.why}",
                    fix="record it anew in a run without --strict-cache or agent.strict_cache",
                )
        handover = stop.why if stop and entry and entry.flow and stop.reason != "retry" else None
        task = Task(self._adapter, self._values, self._recorder, budget, handover)
        try:
            self._end = run_executor(task, executor)
        finally:
            self.step.model_calls = task.model_calls
        if entry:
            self._count_savings()
            self._evict_if_outdated(entry, self._end)

    def _replay(self, entry: CacheEntry, budget: Budget, *, is_skipped: bool) -> ReplayStop | None:
        report, stop = entry.report, None
        timeout = min(budget.milliseconds, ACTION_TIMEOUT_MS)
        replay = Replay(self._adapter, self._values, self._recorder, timeout)
        if is_skipped:
            stop = ReplayStop("retry", "")
        elif not entry.flow:
            stop = ReplayStop("invalid-entry" if entry.read_error else "no-entry", entry.read_error)
        else:
            report.reason = "action-failed"  # If the app breaks under it.
            try:
                stop = replay.play(entry.flow)
            finally:
                report.replayed_actions = replay.count
                report.mode = "agent-concluded" if replay.count else "missed"
        if stop:
            report.reason = stop.reason
            entry.note(shorten(stop.why, _MAX_MESSAGE))
        else:
            report.mode, report.reason = "self-finalized", None
        return stop

    def _count_savings(self) -> None:
        if (entry := self._entry) and entry.flow and entry.report.replayed_actions:
            self.step.model_calls_saved = max(entry.flow.model_calls - self.step.model_calls, 0)

    def _evict_if_outdated(self, entry: CacheEntry, end: Node) -> None:
        report = entry.report
        # The replay with its repair is a detour, not a flow. The next run records a clean one.
        has_acted = len(self._recorder.done_actions) > report.replayed_actions
        if report.reason == "end-mismatch" and has_acted:
            self._is_decided = True
            entry.evict("repaired")
        elif entry.is_writable and not self._recording(entry, end):
            self._is_decided = True
            entry.evict("not-replaced")

    def _recording(self, entry: CacheEntry, end: Node) -> Flow | None:
        if any(map(self._values.has_secret, [entry.key.instruction, *entry.key.params.values()])):
            entry.note("it isn't recorded, since it names a secret; pass that through secret()")
            return None
        if not (flow := self._recorder.as_flow(entry.key, end)):
            entry.note(self._recorder.why_incomplete)
            return None
        flow.model_calls = self.step.model_calls + self.step.model_calls_saved
        return flow

    def update_cache(self, *, was_checked: bool) -> None:
        """Save, confirm or evict the entry. `was_checked` says that a later check passed."""
        if self._is_decided or not ((entry := self._entry) and entry.is_writable):
            return
        self._is_decided = True
        if not (was_checked and self.step.status == "passed"):
            entry.evict("unconfirmed")
        elif not self._end:
            entry.confirm()
        # Made anew, since more secrets may be known by now.
        elif flow := self._recording(entry, self._end):
            entry.note(self._recorder.why_incomplete)
            entry.save(flow)
