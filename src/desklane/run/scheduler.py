"""Running lanes side by side, as far as there are desktops for them.

A lane yields wherever it would wait, and a signal that the caller holds is thrown in there.
"""

import time
import traceback
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

from desklane.errors import DesklaneError, Interrupted
from desklane.report.terminal import say
from desklane.run.lane import Lane, LaneOutcome
from desklane.system.process.signals import raise_held_signal

_PAUSE = 0.02


@dataclass
class _Entry:
    lane: Lane
    steps: Generator[None, None, LaneOutcome] | None = None
    has_started: bool = False
    has_ended: bool = False


class Schedule:
    """With `is_lone`, what breaks a lane off is raised, and not only told."""

    def __init__(self, lanes: list[Lane], desktops: int, *, is_lone: bool = False) -> None:
        self.outcomes: list[LaneOutcome] = []
        self.interruption: Interrupted | None = None
        self._entries = [_Entry(lane) for lane in lanes]
        self._desktops, self._is_lone = desktops, is_lone

    @property
    def _open(self) -> list[_Entry]:
        return [entry for entry in self._entries if entry.steps]

    def run(self) -> None:
        waiting = list(self._entries)
        try:
            while (waiting or self._open) and not self.interruption:
                if waiting and self._has_room_to_plan(waiting[0].lane):
                    entry = waiting.pop(0)
                    entry.steps = entry.lane.steps(partial(self._may_start, entry))
                elif self._open:
                    time.sleep(_PAUSE)
                    # The signal may have reached a lane's pytest too, which is then no crash.
                    raise_held_signal()
                self._release_voices()
                for entry in self._open:
                    self._advance(entry)
                raise_held_signal()
        except Interrupted as interruption:
            self.interruption = interruption
        for entry in self._open:
            entry.lane.interrupt()
        for entry in self._open:
            self._advance(entry)
        self._release_voices()

    def _has_room_to_plan(self, lane: Lane) -> bool:
        others = self._open
        if any(
            not other.has_started or other.lane.runs_alone or lane.runs_alone for other in others
        ):
            return False
        return sum(other.lane.desktops for other in others) < self._desktops

    def _may_start(self, entry: _Entry) -> bool:
        others = [other.lane.desktops for other in self._open if other is not entry]
        entry.has_started = not others or sum(others) + entry.lane.desktops <= self._desktops
        return entry.has_started

    def _advance(self, entry: _Entry) -> None:
        if not (steps := entry.steps):
            return
        try:
            steps.throw(self.interruption) if self.interruption else next(steps)
            return
        except StopIteration as end:
            self.outcomes.append(end.value)
            self.interruption = self.interruption or end.value.interruption
        except Interrupted as interruption:
            self.interruption = interruption
        except Exception as error:
            if self._is_lone:
                raise
            # The merge names the lane as missing, and the others still run, even after a bug.
            is_bug = not isinstance(error, DesklaneError | OSError)
            why = traceback.format_exc() if is_bug else error
            entry.lane.voice(say, f"  lane {entry.lane.name} broke off: {why}", "red")
        entry.steps, entry.has_ended = None, True

    def _release_voices(self) -> None:
        for entry in self._entries:
            entry.lane.voice.release()
            if not entry.has_ended:
                return
