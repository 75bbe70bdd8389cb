"""The `agent` fixture, which runs each step and decides what becomes of its recording."""

import copy
import math
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from desklane.agent.app_adapter import AppAdapter
from desklane.agent.cache import CacheEntry, Store, name_of
from desklane.agent.replay import Replay, ReplayStop, StepRecorder
from desklane.agent.task import Budget, Executor, StepError, Task, run_executor
from desklane.agent.values import Given, Values
from desklane.config.model import AgentConfig
from desklane.driver.waiting import ACTION_TIMEOUT_MS
from desklane.errors import ActionError, AppError, DesklaneError, UsageError
from desklane.records.cells import Step
from desklane.records.flows import Flow, Key
from desklane.records.tree import Node
from desklane.redaction import redact
from desklane.text import shorten, suggest

__tracebackhide__ = True

_NOT_STALE = ("no-entry", "retry", "gap", "truncated")
_MAX_MESSAGE = 2000


class AgentContext(NamedTuple):
    """One try of a cell. `count_checks` returns how many of its checks have passed so far."""

    cell: str
    desktop: str
    adapters: Mapping[str, AppAdapter]
    count_checks: Callable[[], int]
    is_retry: bool = False


class ReturnedStep(Step, kw_only=True):
    """The record of a step as `act` returns it, which can't be used as a condition."""

    def __bool__(self) -> bool:
        # Otherwise `assert agent.act(...)` would pass a cell on the executor's word.
        raise TypeError("a step is neither true nor false; check the app after it with expect()")


class Agent:
    """The `agent` fixture, which carries out steps that are written in words."""

    def __init__(
        self, attempt: AgentContext, config: AgentConfig, executor: Executor, store: Store
    ) -> None:
        self._attempt, self._config, self._executor, self._store = attempt, config, executor, store
        self._seen: Counter[str] = Counter()
        self._runs: list[StepRun] = []
        self._is_in_step = False

    def act(
        self,
        instruction: str,
        *,
        params: Given | None = None,
        per_run: Given | None = None,
        app: str | None = None,
        max_actions: int | None = None,
        timeout: float | None = None,
    ) -> Step:
        """Carry out a step: replay its recording, or have the executor work it out.

        A step is an action and not a check, so the cell still needs a check after it.

        Args:
            instruction: What to do. It names values as `{name}`.
            params: Values for the instruction. Other values make another recording.
            per_run: Values that differ in each run, and share one recording.
            app: The name of one of the cell's apps. By default, it is the first.
            max_actions: How many actions the executor may take. The default is in `[agent]`.
            timeout: How long the executor may take, in milliseconds. The default is in `[agent]`.

        Returns:
            The step's record, whose `cache` says what has become of its recording so far.

        Raises:
            StepError: The executor gave up, or ran out of actions or time.

        Example:
            `agent.act('fill "Name" with "{file}" then click "Save"', params={"file": "todo.txt"})`
        """
        adapters = self._attempt.adapters
        app = next(iter(adapters)) if app is None else app
        if not isinstance(app, str) or app not in adapters:
            raise UsageError(f"app is the name of one of the cell's; {suggest(str(app), adapters)}")
        if self._is_in_step:
            raise DesklaneError("a step can't start inside another; use task.perform()")
        budget = self._budget(max_actions, timeout)
        values = Values(instruction, params or {}, per_run or {}, adapters[app].home)
        entry = self._open_entry(app, values)
        run = StepRun(app, adapters[app], values, entry, self._attempt.count_checks())
        self._runs.append(run)
        self._is_in_step = True
        try:
            is_retry, is_strict = self._attempt.is_retry, self._config.strict_cache
            run.run(self._executor, budget, is_retry=is_retry, is_strict=is_strict)
        finally:
            self._is_in_step = False
        # A copy, which the attempt's end leaves as it is.
        return ReturnedStep(**copy.deepcopy(msgspec.structs.asdict(run.step)))

    def _budget(self, actions: int | None, milliseconds: float | None) -> Budget:
        actions = self._config.max_actions if actions is None else actions
        milliseconds = self._config.timeout * 1000 if milliseconds is None else milliseconds
        if not (isinstance(actions, int) and actions > 0):
            raise UsageError(f"max_actions is a whole number of 1 or more, not {actions!r}")
        if not (isinstance(milliseconds, int | float) and 0 < milliseconds < math.inf):
            raise UsageError(f"timeout is a number of milliseconds above 0, not {milliseconds!r}")
        return Budget(actions, milliseconds)

    def _open_entry(self, app: str, values: Values) -> CacheEntry | None:
        if self._config.cache == "off":
            return None
        key = Key(
            cell=self._attempt.cell,
            desktop=self._attempt.desktop,
            app=app,
            instruction=values.instruction,
            params=values.params,
            occurrence=0,
        )
        self._seen[name := name_of(key)] += 1
        key.occurrence = self._seen[name]
        return CacheEntry(self._store, key, is_writable=self._config.cache == "read-write")


def update_cache(agent: Agent) -> None:
    """Write, keep or evict each step's entry, at the end of an attempt that wasn't cut off."""
    checks = agent._attempt.count_checks()
    for run in agent._runs:
        run.update_cache(was_checked=checks > run.checks_before)


def steps_of(agent: Agent) -> list[Step]:
    """Return the records of the agent's steps, with their secrets masked."""
    steps = [run.step for run in agent._runs]
    for step in steps:
        step.instruction, step.message = redact(step.instruction), redact(step.message)
        if step.cache and step.cache.note:
            step.cache.note = redact(step.cache.note)
    return steps


class StaleError(DesklaneError):
    """A strict cache has a stale recording. It stays, so that the next strict run fails too."""


class StepRun:
    """One run of one step, after `checks` of the cell. `entry` is None if the cache is off."""

    def __init__(
        self, app: str, adapter: AppAdapter, values: Values, entry: CacheEntry | None, checks: int
    ) -> None:
        self.checks_before = checks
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
