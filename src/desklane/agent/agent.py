"""The `agent` fixture, and what becomes of its steps when the cell ends."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from desklane.agent.app_adapter import AppAdapter
from desklane.agent.cache_entry import CacheEntry, name_of
from desklane.agent.step import StepRun
from desklane.agent.store import Store
from desklane.agent.task import Budget, Executor
from desklane.agent.values import Given, Values
from desklane.config.model import AgentConfig
from desklane.errors import DesklaneError, UsageError
from desklane.records.flows import Key
from desklane.records.steps import Step
from desklane.redaction import redact
from desklane.text import suggest

__tracebackhide__ = True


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
        self._checks_before: list[int] = []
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
        run = StepRun(app, adapters[app], values, self._open_entry(app, values))
        self._runs.append(run)
        self._checks_before.append(self._attempt.count_checks())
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
    for run, before in zip(agent._runs, agent._checks_before, strict=True):
        run.update_cache(was_checked=checks > before)


def steps_of(agent: Agent) -> list[Step]:
    """Return the records of the agent's steps, with their secrets masked."""
    steps = [run.step for run in agent._runs]
    for step in steps:
        step.instruction, step.message = redact(step.instruction), redact(step.message)
        if step.cache and step.cache.note:
            step.cache.note = redact(step.cache.note)
    return steps
