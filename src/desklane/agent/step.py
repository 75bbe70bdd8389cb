"""One step, from its replay or its executor to what becomes of its recording."""

import time

from desklane.agent.app_adapter import AppAdapter
from desklane.agent.cache_entry import Slot
from desklane.agent.replay import Doubt, Replay
from desklane.agent.step_recorder import Trail
from desklane.agent.task import Budget, Executor, StepError, Task, carry_out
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
    """Under a strict cache. The entry stays, or the next strict run would pass by a model."""


class StepRun:
    """`slot` is None where the cache is off."""

    def __init__(self, app: str, hand: AppAdapter, values: Values, slot: Slot | None) -> None:
        self._hand, self._values, self._slot = hand, values, slot
        self._trail = Trail(values)
        self.step = Step(instruction=values.instruction, app=app, status="no-verdict")
        self.step.cache = slot.report if slot else None
        # Where the executor left the app. The recording is made of it at the attempt's end.
        self._end: Node | None = None
        self._is_settled = False

    def run(self, executor: Executor, budget: Budget, *, is_retry: bool, is_strict: bool) -> None:
        step, began, turns = self.step, time.monotonic(), self._hand.turn_count
        try:
            with self._hand.stepping():
                self._run(executor, budget, is_retry=is_retry, is_strict=is_strict)
        except BaseException as error:
            step.message = shorten(str(error) or type(error).__name__, _MAX_MESSAGE)
            has_verdict = isinstance(error, StepError | ActionError | AppError)
            if has_verdict or isinstance(error, StaleError):
                step.status = "failed"
            self._is_settled = not has_verdict
            if has_verdict and self._slot and self._slot.report.replayed_actions:
                self._is_settled = True
                self._slot.evict("failed-after-replay")
            raise
        else:
            step.status = "passed"
        finally:
            step.duration_ms = int((time.monotonic() - began) * 1000)
            step.turns = list(range(turns + 1, self._hand.turn_count + 1))

    def _run(self, executor: Executor, budget: Budget, *, is_retry: bool, is_strict: bool) -> None:
        slot, doubt = self._slot, None
        if slot:
            # A strict retry replays too, or it would hide a stale recording behind a model.
            doubt = self._replay(slot, budget, is_skipped=is_retry and not is_strict)
            if not doubt:
                self._count_savings()
                return
            if is_strict and doubt.reason not in _NOT_STALE:
                raise StaleError(
                    f"the recording of {self.step.instruction!r} is stale ({doubt.reason}): "
                    f"{doubt.why}",
                    fix="record it anew in a run without --strict-cache or agent.strict_cache",
                )
        handover = doubt.why if doubt and slot and slot.flow and doubt.reason != "retry" else None
        task = Task(self._hand, self._values, self._trail, budget, handover)
        try:
            self._end = carry_out(task, executor)
        finally:
            self.step.model_calls = task.model_calls
        if slot:
            self._count_savings()
            self._evict_if_spent(slot, self._end)

    def _replay(self, slot: Slot, budget: Budget, *, is_skipped: bool) -> Doubt | None:
        report, doubt = slot.report, None
        timeout = min(budget.milliseconds, ACTION_TIMEOUT_MS)
        replay = Replay(self._hand, self._values, self._trail, timeout)
        if is_skipped:
            doubt = Doubt("retry", "")
        elif not slot.flow:
            doubt = Doubt("invalid-entry" if slot.fault else "no-entry", slot.fault)
        else:
            report.reason = "action-failed"  # If the app breaks under it.
            try:
                doubt = replay.play(slot.flow)
            finally:
                report.replayed_actions = replay.count
                report.mode = "agent-concluded" if replay.count else "missed"
        if doubt:
            report.reason = doubt.reason
            slot.note(shorten(doubt.why, _MAX_MESSAGE))
        else:
            report.mode, report.reason = "self-finalized", None
        return doubt

    def _count_savings(self) -> None:
        if (slot := self._slot) and slot.flow and slot.report.replayed_actions:
            self.step.model_calls_saved = max(slot.flow.model_calls - self.step.model_calls, 0)

    def _evict_if_spent(self, slot: Slot, end: Node) -> None:
        report = slot.report
        # The replay with its repair is a detour, not a flow. The next run records a clean one.
        if report.reason == "end-mismatch" and len(self._trail.deeds) > report.replayed_actions:
            self._is_settled = True
            slot.evict("repaired")
        elif slot.is_writable and not self._recording(slot, end):
            self._is_settled = True
            slot.evict("not-replaced")

    def _recording(self, slot: Slot, end: Node) -> Flow | None:
        if any(map(self._values.has_secret, [slot.key.instruction, *slot.key.params.values()])):
            slot.note("it isn't recorded, since it names a secret; pass that through secret()")
            return None
        if not (flow := self._trail.as_flow(slot.key, end)):
            slot.note(self._trail.shortfall)
            return None
        flow.model_calls = self.step.model_calls + self.step.model_calls_saved
        return flow

    def settle(self, *, was_checked: bool) -> None:
        """At the attempt's end. `was_checked` says that a check passed after this step."""
        if self._is_settled or not ((slot := self._slot) and slot.is_writable):
            return
        self._is_settled = True
        if not (was_checked and self.step.status == "passed"):
            slot.evict("unconfirmed")
        elif not self._end:
            slot.confirm()
        # Made anew, since more secrets may be known by now.
        elif flow := self._recording(slot, self._end):
            slot.note(self._trail.shortfall)
            slot.keep(flow)
