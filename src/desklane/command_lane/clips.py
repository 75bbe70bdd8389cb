"""What each call to the recorder does. A connection has one clip at a time."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import NamedTuple

from desklane.command_lane.protocol import BeginTurn, Call, CallError, EndTurn, Reply, Start, Stop
from desklane.command_lane.recorded_app import Subject
from desklane.desktop.protocol import Desktop
from desklane.errors import DesklaneError, describe_os_error
from desklane.evidence.playback import salvage
from desklane.evidence.recording import Recording
from desklane.evidence.turn import Turn
from desklane.records.cells import Evidence
from desklane.records.recording import BASELINE_MS, CLICK_TOOLS, evidence_in
from desklane.records.tree import Point
from desklane.system.process.managed import ManagedProcess


class _Clip(NamedTuple):
    recording: Recording
    subject: Subject


class Clips:
    def __init__(
        self, desktop: Desktop, command: ManagedProcess, folder_for: Callable[[str], Path]
    ) -> None:
        self._desktop, self._command, self._folder_for = desktop, command, folder_for
        self._clip: _Clip | None = None
        self._turn: Turn | None = None

    def answer(self, call: Call) -> Generator[None, None, Reply]:
        """A call that is wrong changes nothing. One that fails ends the clip."""
        try:
            match call:
                case Start():
                    yield from self._start(call)
                case BeginTurn():
                    self._begin_turn(call)
                case EndTurn():
                    self._end_turn(call)
                case Stop():
                    return Reply(evidence=self._stop())
        except (DesklaneError, OSError) as error:
            why = describe_os_error(error) if isinstance(error, OSError) else str(error)
            raise CallError("failed", why, self.abandon(why)) from None
        return Reply()

    def _start(self, call: Start) -> Generator[None]:
        if self._clip:
            raise CallError("out_of_order", "this connection has a clip already; stop that first")
        if call.pid and call.pid not in self._command:
            fault = f"process {call.pid} has ended, or the lane's command didn't start it"
            raise CallError("bad_request", fault)
        subject = Subject(self._desktop, self._command, call.pid, call.scope)
        recording = Recording(self._folder_for(call.cell_id))
        self._clip = _Clip(recording, subject)
        recording.prepare(self._desktop)
        yield from subject.await_ready(call.timeout_ms / 1000)
        recording.start()
        while recording.elapsed_ms() < BASELINE_MS:
            yield
        recording.complete_baseline()

    def _between_turns(self) -> _Clip:
        if not self._clip:
            raise CallError("out_of_order", "this connection has no clip; call start first")
        if self._turn:
            raise CallError("out_of_order", "a turn is open; call end_turn first")
        return self._clip

    def _begin_turn(self, call: BeginTurn) -> None:
        recording, subject = self._between_turns()
        point = call.click_point
        if call.tool in CLICK_TOOLS and not (point or call.refusal_code):
            raise CallError("bad_request", f"a {call.tool} needs its click_point")
        aim, sight = Point(round(point.x), round(point.y)) if point else None, subject.sight()
        area = sight.area
        if aim and not (area.x <= aim.x < area.right and area.y <= aim.y < area.bottom):
            fault = f"click_point {tuple(aim)} is outside the picture; it is in screen pixels"
            raise CallError("bad_request", f"{fault}, and the picture is {area}")
        self._turn = recording.new_turn(call.tool, {"pid": subject.pid} | call.arguments)
        if call.refusal_code:
            self._turn.refuse(call.refusal_code, f"refused with {call.refusal_code}")
        self._turn.begin(sight, aim, call.driver_route)

    def _end_turn(self, call: EndTurn) -> None:
        if not (self._clip and self._turn):
            raise CallError("out_of_order", "no turn is open; call begin_turn first")
        recording, subject = self._clip
        subject.settle()
        self._turn.end(subject.sight(), recording.elapsed_ms(), call.error)
        self._turn = None

    def _stop(self) -> Evidence:
        recording, subject = self._between_turns()
        subject.settle()
        recording.finalize()
        recording.close()
        self._clip = None
        return evidence_in(recording.folder)

    def abandon(self, why: str) -> Evidence | None:
        """What is left is valid evidence for a cell that failed, and for no other."""
        clip, self._clip, self._turn = self._clip, None, None
        return abandon(clip.recording, why) if clip else None


def abandon(recording: Recording, why: str) -> Evidence | None:
    recording.close()
    try:
        salvage(recording.folder, why)
    except OSError:
        return None  # As on a full disk, which the lane reports.
    return evidence_in(recording.folder)
