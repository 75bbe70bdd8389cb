"""The socket on which a command asks for its cells' evidence, and the calls that it answers.

Nothing here waits on a client. Each is a generator that yields while it has nothing to do.
"""

import contextlib
import itertools
import os
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from desklane.command_lane.recorded_app import RecordedApp
from desklane.desktop.protocol import Desktop
from desklane.errors import DesklaneError, describe_os_error
from desklane.evidence.playback import salvage
from desklane.evidence.recording import Recording
from desklane.evidence.turn import Turn
from desklane.records.cells import Evidence, Name
from desklane.records.jsonfiles import (
    MAX_LINE_CHARACTERS,
    UnreadableError,
    as_record,
    as_text,
    encode,
    parse,
)
from desklane.records.recording import (
    BASELINE_MS,
    CLICK_TOOLS,
    RECORDINGS,
    evidence_in,
    recording_name,
)
from desklane.records.rules import MAX_CELL_ID_LENGTH
from desklane.records.tree import Point
from desklane.system.listener import Connection, Listener
from desklane.system.process.managed import ManagedProcess
from desklane.text import shorten, suggest

Schema = Literal["desklane-recorder/v1"]
Code = Literal["bad_request", "out_of_order", "failed"]
Pixel = Annotated[float, Meta(ge=0, le=2**15)]
# Each may keep an encoder busy. Any more wait until one of these has left.
_MAX_CLIENTS = 16


class RequestError(Exception):
    """A call that the recorder can't carry out, with the reply that says so."""

    def __init__(self, code: Code, message: str, evidence: Evidence | None = None) -> None:
        super().__init__(message)
        self.reply = RecorderReply(ok=False, code=code, message=message, evidence=evidence)


class RecorderReply(Struct, kw_only=True):
    """The recorder's answer to a call."""

    schema: Schema = "desklane-recorder/v1"
    ok: bool = True
    code: Code | None = None
    message: str | None = None
    evidence: Evidence | None = None


class _Head(Struct):
    schema: Schema
    call: str


class StartClip(Struct, kw_only=True):
    """Asks for a cell's clip to start, once its app is ready."""

    cell_id: Annotated[str, Meta(pattern=rf"\A[A-Za-z0-9._-]{{1,{MAX_CELL_ID_LENGTH}}}\Z")]
    pid: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None
    scope: Literal["window", "desktop"] = "window"
    timeout_ms: Annotated[float, Meta(gt=0, le=86_400_000)] = 30_000


class ScreenPoint(Struct):
    """A place in the screen's pixels."""

    x: Pixel
    y: Pixel


class BeginTurn(Struct, kw_only=True):
    """Says that an action is about to happen, so that its before state is kept."""

    tool: Name
    arguments: dict[str, Any] = {}
    click_point: ScreenPoint | None = None
    driver_route: Name | None = None
    refusal_code: Name | None = None


class EndTurn(Struct, kw_only=True):
    """Says that the action is over, so that its after state is kept."""

    error: str | None = None


class StopClip(Struct):
    """Asks for the clip to be finished."""


Request = StartClip | BeginTurn | EndTurn | StopClip
_CALLS: dict[str, type[Request]] = {
    "start": StartClip,
    "begin_turn": BeginTurn,
    "end_turn": EndTurn,
    "stop": StopClip,
}


def read_call(line: bytes) -> Request:
    try:
        value = parse(as_text(line))
        if (name := as_record(value, _Head).call) not in _CALLS:
            raise UnreadableError(f'calls "{shorten(name, 80)}"; {suggest(name[:80], _CALLS)}')
        return as_record(value, _CALLS[name])
    except UnreadableError as error:
        raise RequestError("bad_request", f"the line {error}") from None


class _Clip(NamedTuple):
    recording: Recording
    app: RecordedApp


class Clips:
    """The clips of one connection."""

    def __init__(
        self, desktop: Desktop, command: ManagedProcess, folder_for: Callable[[str], Path]
    ) -> None:
        self._desktop, self._command, self._folder_for = desktop, command, folder_for
        self._clip: _Clip | None = None
        self._turn: Turn | None = None

    def answer(self, call: Request) -> Generator[None, None, RecorderReply]:
        """Carry out a call. A wrong one changes nothing, and one that fails ends the clip."""
        try:
            match call:
                case StartClip():
                    yield from self._start(call)
                case BeginTurn():
                    self._begin_turn(call)
                case EndTurn():
                    self._end_turn(call)
                case StopClip():
                    return RecorderReply(evidence=self._stop())
        except (DesklaneError, OSError) as error:
            why = describe_os_error(error) if isinstance(error, OSError) else str(error)
            raise RequestError("failed", why, self.abandon(why)) from None
        return RecorderReply()

    def _start(self, call: StartClip) -> Generator[None]:
        if self._clip:
            raise RequestError(
                "out_of_order", "this connection has a clip already; stop that first"
            )
        if call.pid and call.pid not in self._command:
            fault = f"process {call.pid} has ended, or the lane's command didn't start it"
            raise RequestError("bad_request", fault)
        app = RecordedApp(self._desktop, self._command, call.pid, call.scope)
        recording = Recording(self._folder_for(call.cell_id))
        self._clip = _Clip(recording, app)
        recording.prepare(self._desktop)
        yield from app.await_ready(call.timeout_ms / 1000)
        recording.start()
        while recording.elapsed_ms() < BASELINE_MS:
            yield
        recording.complete_baseline()

    def _between_turns(self) -> _Clip:
        if not self._clip:
            raise RequestError("out_of_order", "this connection has no clip; call start first")
        if self._turn:
            raise RequestError("out_of_order", "a turn is open; call end_turn first")
        return self._clip

    def _begin_turn(self, call: BeginTurn) -> None:
        recording, app = self._between_turns()
        point = call.click_point
        if call.tool in CLICK_TOOLS and not (point or call.refusal_code):
            raise RequestError("bad_request", f"a {call.tool} needs its click_point")
        aim, state = Point(round(point.x), round(point.y)) if point else None, app.state()
        area = state.area
        if aim and not (area.x <= aim.x < area.right and area.y <= aim.y < area.bottom):
            fault = f"click_point {tuple(aim)} is outside the picture; it is in screen pixels"
            raise RequestError("bad_request", f"{fault}, and the picture is {area}")
        self._turn = recording.new_turn(call.tool, {"pid": app.pid} | call.arguments)
        if call.refusal_code:
            self._turn.refuse(call.refusal_code, f"refused with {call.refusal_code}")
        self._turn.begin(state, aim, call.driver_route)

    def _end_turn(self, call: EndTurn) -> None:
        if not (self._clip and self._turn):
            raise RequestError("out_of_order", "no turn is open; call begin_turn first")
        recording, app = self._clip
        app.settle()
        self._turn.end(app.state(), recording.elapsed_ms(), call.error)
        self._turn = None

    def _stop(self) -> Evidence:
        recording, app = self._between_turns()
        app.settle()
        recording.finalize()
        recording.close()
        self._clip = None
        return evidence_in(recording.folder)

    def abandon(self, why: str) -> Evidence | None:
        """End the clip early. What is left is valid evidence only for a cell that failed."""
        clip, self._clip, self._turn = self._clip, None, None
        return abandon(clip.recording, why) if clip else None


def abandon(recording: Recording, why: str) -> Evidence | None:
    """Close a recording that broke off, and return what could be saved of it."""
    recording.close()
    try:
        salvage(recording.folder, why)
    except OSError:
        return None  # As on a full disk, which the lane reports.
    return evidence_in(recording.folder)


class Recorder:
    """Serves the command's connections. Its socket is in `scratch`, which only we can enter."""

    def __init__(self, scratch: Path, desktop: Desktop, bundle: Path) -> None:
        self._desktop, self._bundle = desktop, bundle
        self._numbers = itertools.count(1)
        self._clients: dict[Generator[None], Clips] = {}
        self._listener = Listener(scratch, "recorder")
        self.address = self._listener.address

    def serve(self, command: ManagedProcess) -> None:
        """Accept new clients, and do all of their work that needs no waiting."""
        with contextlib.suppress(BlockingIOError):
            while len(self._clients) < _MAX_CLIENTS:
                connection = self._listener.accept()
                clips = Clips(self._desktop, command, self._folder_for)
                self._clients[_serve_client(connection, clips)] = clips
        for client in list(self._clients):
            try:
                next(client)
            except StopIteration:
                self._clients.pop(client).abandon("the command hung up before it stopped the clip")

    def _folder_for(self, cell_id: str) -> Path:
        return self._bundle / RECORDINGS / recording_name(cell_id, os.getpid(), next(self._numbers))

    def close(self) -> None:
        """Stop listening, and end each clip that is still open."""
        self._listener.close()
        for client, clips in self._clients.items():
            client.close()
            clips.abandon("the command ended before it stopped the clip")


def _serve_client(connection: Connection, clips: Clips) -> Generator[None]:
    unread = b""
    with contextlib.closing(connection), contextlib.suppress(ConnectionError):
        while True:
            line, newline, rest = unread.partition(b"\n")
            if len(line) > MAX_LINE_CHARACTERS:
                fault = RequestError("bad_request", f"the line is over {MAX_LINE_CHARACTERS} bytes")
                yield from _send(connection, fault.reply)
                return
            if newline:
                unread = rest
                if line.strip():
                    yield from _send(connection, (yield from _answer(clips, line)))
                yield
            elif data := (yield from _receive(connection)):
                unread += data
            elif unread:
                unread += b"\n"
            else:
                return


def _answer(clips: Clips, line: bytes) -> Generator[None, None, RecorderReply]:
    try:
        return (yield from clips.answer(read_call(line)))
    except RequestError as error:
        return error.reply


def _receive(connection: Connection) -> Generator[None, None, bytes]:
    while True:
        with contextlib.suppress(BlockingIOError):
            return connection.recv(2**16)
        yield


def _send(connection: Connection, reply: RecorderReply) -> Generator[None]:
    unsent = encode(reply).encode() + b"\n"
    while True:
        with contextlib.suppress(BlockingIOError):
            unsent = unsent[connection.send(unsent) :]
        if not unsent:
            return
        yield
