"""Playing a recording. At the first doubt it stops, before it acts."""

from typing import NamedTuple

from desklane.agent.app_adapter import Aim, AppAdapter
from desklane.agent.screens import Screen
from desklane.agent.selectors import in_words, is_on, reworded, widgets_at
from desklane.agent.step_recorder import Trail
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


class Doubt(NamedTuple):
    reason: Reason
    why: str


class Replay:
    """It waits `patience_ms` for each screen, widget and effect."""

    def __init__(self, hand: AppAdapter, values: Values, trail: Trail, timeout_ms: float) -> None:
        self._hand, self._values, self._trail = hand, values, trail
        self._timeout_ms = timeout_ms
        self.count = 0

    def play(self, flow: Flow) -> Doubt | None:
        for number, move in enumerate(flow.actions, start=1):
            start = flow.start if number == 1 else None
            target, focus = move.target, move.focus
            aim = self._aim(target, start) if target else self._aim_at_focus(focus, start)
            if isinstance(aim, Doubt):
                return aim
            try:
                self._trail.take(move.verb, aim, move.text)
            except RefusalError:
                raise  # No executor has another route.
            except ActionError as error:
                return Doubt("action-failed", error.cause)
            self.count = number
            if lack := self._missing_effect(move):
                is_end = number == len(flow.actions) and not flow.stops
                reason: Reason = "end-mismatch" if is_end else "action-failed"
                return Doubt(reason, f"after action {number}, {lack}")
        return Doubt(flow.stops, _STOPS[flow.stops]) if flow.stops else None

    def _wrong_start(self, start: Start | None, tree: Node) -> Doubt | None:
        why = start and Screen(tree, self._values).unlike(start)
        return Doubt("wrong-context", f"it started on another screen: {why}") if why else None

    def _aim_at_focus(self, focus: str, start: Start | None) -> Aim | Doubt:
        # Before the first action, the last turn's tree may be long out of date.
        fresh = (self._hand.tree() for _ in attempts(self._timeout_ms))
        for tree in fresh if start else self._hand.trees(self._timeout_ms):
            doubt = self._wrong_start(start, tree)
            if not doubt and focus and not Screen(tree, self._values).has_focus_on(focus):
                doubt = Doubt("wrong-context", f"{focus} doesn't have the focus")
            if not doubt:
                break
        return doubt or self._hand.aim_at_focus(tree)

    def _aim(self, stored: Place, start: Start | None) -> Aim | Doubt:
        place, name = reworded(stored, self._values.actual), in_words(stored)
        doubt: Doubt | None = None

        def find(tree: Node) -> list[Node]:
            nonlocal doubt
            found = widgets_at(place, tree)
            doubt = self._wrong_start(start, tree) or _unfit(found, place, name)
            return [] if doubt else found

        try:
            return self._hand.aim(find, name, self._timeout_ms)
        except ActionError as error:
            return doubt or Doubt("action-failed", error.cause)

    def _missing_effect(self, move: Move) -> str | None:
        for tree in self._hand.trees(self._timeout_ms):
            if not (lack := Screen(tree, self._values).lacks(move)):
                break
        return lack


def _unfit(found: list[Node], place: Place, name: str) -> Doubt | None:
    if not found:
        return Doubt("target-not-found", f"there is no {name}")
    if len(found) > 1:
        return Doubt("target-ambiguous", f"{name} is there {len(found)} times")
    if place.checked is not None and bool(is_on(found[0])) != place.checked:
        return Doubt("wrong-context", f"{name} was {'on' if place.checked else 'off'} then")
    return None
