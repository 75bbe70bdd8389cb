"""Replays a recording, and stops before any action for which the app isn't as it was."""

from typing import NamedTuple

from desklane.agent.app_adapter import AppAdapter, StepTarget
from desklane.agent.screens import ScreenSummary
from desklane.agent.selectors import describe_selector, find_widgets, is_on, map_texts
from desklane.agent.step_recorder import StepRecorder
from desklane.agent.values import Values
from desklane.driver.action_log import RefusalError
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.flows import Flow, Move, Place, Start
from desklane.records.steps import Reason
from desklane.records.tree import Node

__tracebackhide__ = True

_STOPS: dict[Reason, str] = {
    "gap": "the next action is one that can't be replayed",
    "truncated": "the step was longer than a recording can be",
}


class ReplayStop(NamedTuple):
    """Why a replay stopped, as a code for the report and in words."""

    reason: Reason
    why: str


class Replay:
    """One replay. It waits `timeout_ms` for each screen, widget and effect, and counts actions."""

    def __init__(
        self, adapter: AppAdapter, values: Values, recorder: StepRecorder, timeout_ms: float
    ) -> None:
        self._adapter, self._values, self._recorder = adapter, values, recorder
        self._timeout_ms = timeout_ms
        self.count = 0

    def play(self, flow: Flow) -> ReplayStop | None:
        """Take the recorded actions, and return None if all of them had their effects."""
        for number, move in enumerate(flow.actions, start=1):
            start = flow.start if number == 1 else None
            target, focus = move.target, move.focus
            aim = self._aim(target, start) if target else self._aim_at_focus(focus, start)
            if isinstance(aim, ReplayStop):
                return aim
            try:
                self._recorder.take(move.verb, aim, move.text)
            except RefusalError:
                raise  # No executor has another route.
            except ActionError as error:
                return ReplayStop("action-failed", error.cause)
            self.count = number
            if missing := self._missing_effect(move):
                is_end = number == len(flow.actions) and not flow.stops
                reason: Reason = "end-mismatch" if is_end else "action-failed"
                return ReplayStop(reason, f"after action {number}, {missing}")
        return ReplayStop(flow.stops, _STOPS[flow.stops]) if flow.stops else None

    def _wrong_start(self, start: Start | None, tree: Node) -> ReplayStop | None:
        why = start and ScreenSummary(tree, self._values).difference_from(start)
        return ReplayStop("wrong-context", f"it started on another screen: {why}") if why else None

    def _aim_at_focus(self, focus: str, start: Start | None) -> StepTarget | ReplayStop:
        # Before the first action, the last turn's tree may be long out of date.
        fresh = (self._adapter.tree() for _ in attempts(self._timeout_ms))
        for tree in fresh if start else self._adapter.trees(self._timeout_ms):
            stop = self._wrong_start(start, tree)
            if not stop and focus and not ScreenSummary(tree, self._values).has_focus_on(focus):
                stop = ReplayStop("wrong-context", f"{focus} doesn't have the focus")
            if not stop:
                break
        return stop or self._adapter.aim_at_focus(tree)

    def _aim(self, stored: Place, start: Start | None) -> StepTarget | ReplayStop:
        selector, name = map_texts(stored, self._values.actual), describe_selector(stored)
        stop: ReplayStop | None = None

        def find(tree: Node) -> list[Node]:
            nonlocal stop
            found = find_widgets(selector, tree)
            stop = self._wrong_start(start, tree) or _check_match(found, selector, name)
            return [] if stop else found

        try:
            return self._adapter.aim(find, name, self._timeout_ms)
        except ActionError as error:
            return stop or ReplayStop("action-failed", error.cause)

    def _missing_effect(self, move: Move) -> str | None:
        for tree in self._adapter.trees(self._timeout_ms):
            if not (missing := ScreenSummary(tree, self._values).missing_effect(move)):
                break
        return missing


def _check_match(found: list[Node], selector: Place, name: str) -> ReplayStop | None:
    if not found:
        return ReplayStop("target-not-found", f"there is no {name}")
    if len(found) > 1:
        return ReplayStop("target-ambiguous", f"{name} is there {len(found)} times")
    if selector.checked is not None and bool(is_on(found[0])) != selector.checked:
        return ReplayStop("wrong-context", f"{name} was {'on' if selector.checked else 'off'} then")
    return None
