"""The lines that a command sends to the recorder, and those that it gets back."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from desklane.records.cells import Evidence, Name
from desklane.records.jsonfiles import UnreadableError, as_record, as_text, parse
from desklane.records.rules import MAX_CELL_ID_LENGTH
from desklane.text import shorten, suggest

Schema = Literal["desklane-recorder/v1"]
Code = Literal["bad_request", "out_of_order", "failed"]
Pixel = Annotated[float, Meta(ge=0, le=2**15)]


class CallError(Exception):
    def __init__(self, code: Code, message: str, evidence: Evidence | None = None) -> None:
        super().__init__(message)
        self.reply = Reply(ok=False, code=code, message=message, evidence=evidence)


class Reply(Struct, kw_only=True):
    schema: Schema = "desklane-recorder/v1"
    ok: bool = True
    code: Code | None = None
    message: str | None = None
    evidence: Evidence | None = None


class _Head(Struct):
    schema: Schema
    call: str


class Start(Struct, kw_only=True):
    cell_id: Annotated[str, Meta(pattern=rf"\A[A-Za-z0-9._-]{{1,{MAX_CELL_ID_LENGTH}}}\Z")]
    pid: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None
    scope: Literal["window", "desktop"] = "window"
    timeout_ms: Annotated[float, Meta(gt=0, le=86_400_000)] = 30_000


class ScreenPoint(Struct):
    x: Pixel
    y: Pixel


class BeginTurn(Struct, kw_only=True):
    tool: Name
    arguments: dict[str, Any] = {}
    click_point: ScreenPoint | None = None
    driver_route: Name | None = None
    refusal_code: Name | None = None


class EndTurn(Struct, kw_only=True):
    error: str | None = None


class Stop(Struct):
    pass


Call = Start | BeginTurn | EndTurn | Stop
_CALLS: dict[str, type[Call]] = {
    "start": Start,
    "begin_turn": BeginTurn,
    "end_turn": EndTurn,
    "stop": Stop,
}


def read_call(line: bytes) -> Call:
    try:
        value = parse(as_text(line))
        if (name := as_record(value, _Head).call) not in _CALLS:
            raise UnreadableError(f'calls "{shorten(name, 80)}"; {suggest(name[:80], _CALLS)}')
        return as_record(value, _CALLS[name])
    except UnreadableError as error:
        raise CallError("bad_request", f"the line {error}") from None
