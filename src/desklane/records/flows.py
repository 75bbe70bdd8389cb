"""A step's recording, as the replay cache keeps it. Its texts may hold {placeholders}."""

import json
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from desklane.records.cells import Count
from desklane.records.jsonfiles import UnreadableError, as_record, as_text, parse

CACHE_FOLDER = ".desklane/cache"
MAX_ENTRY_BYTES = 2**20
MAX_ACTIONS, MAX_LINES, MAX_TEXT = 50, 40, 4000

_VerbOfV1 = Literal[
    "click",
    "dblclick",
    "right_click",
    "fill",
    "type",
    "press",
    "check",
    "uncheck",
    "select_option",
    "scroll",
]
Verb = Literal[
    _VerbOfV1,
    "middle_click",
    "click_with",
    "hover",
    "focus",
    "clear",
    "scroll_into_view",
    "key_down",
    "key_up",
    "write_clipboard",
    "maximize",
    "resize",
    "close",
    "restart",
]
Schema = Literal["desklane-flow/v1", "desklane-flow/v2"]
WITH_TEXT = (
    *("fill", "type", "press", "select_option", "scroll", "click_with", "key_down", "key_up"),
    *("write_clipboard", "resize"),
)
# With no target, these go to whatever has the focus.
KEYBOARD = ("type", "press", "key_down", "key_up")
# These never have a target.
OF_THE_APP = ("key_down", "key_up", "write_clipboard", "maximize", "resize", "close", "restart")
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Lines = Annotated[list[Text], Meta(max_length=MAX_LINES)]


class Key(Struct, kw_only=True):
    """What identifies a step in the cache.

    `desktop` is the platform and the locale, on which the names of widgets depend.
    """

    cell: str
    desktop: str
    app: str
    instruction: str
    params: dict[str, str] = {}
    occurrence: Count


class Place(Struct, kw_only=True, omit_defaults=True):
    """How to find a widget again.

    `container` names the widgets around it, and `beside` the labels in its row.
    """

    role: Text
    name: Text
    container: Lines = []
    beside: Lines = []
    checked: bool | None = None


class Start(Struct, kw_only=True, omit_defaults=True):
    """The state before the first action: the app's windows, some controls and the selection."""

    windows: Lines
    controls: Lines
    selected: Lines = []


class Move(Struct, kw_only=True, omit_defaults=True):
    """An action, with the widgets that appeared and disappeared after it.

    An action with no target went to the widget that `focus` names.
    """

    verb: Verb
    target: Place | None = None
    focus: Text = ""
    text: Text = ""
    shows: Lines = []
    hides: Lines = []

    def __post_init__(self) -> None:
        if not (self.target or self.verb in (*KEYBOARD, *OF_THE_APP)):
            raise ValueError(f"{self.verb} needs a target")
        if self.target and self.verb in OF_THE_APP:
            raise ValueError(f"{self.verb} takes no target")


class Flow(Struct, kw_only=True):
    """The recording of one step.

    If `stops` is set, the step went on after these actions. `model_calls` is how many it first
    took.
    """

    schema: Schema = "desklane-flow/v1"
    key: Key
    start: Start
    actions: Annotated[list[Move], Meta(min_length=1, max_length=MAX_ACTIONS)]
    stops: Literal["gap", "truncated"] | None = None
    model_calls: Count = 0


def schema_for(moves: list[Move]) -> Schema:
    """Return the oldest version that has these verbs, which an earlier release may read."""
    is_v1 = all(move.verb in get_args(_VerbOfV1) for move in moves)
    return "desklane-flow/v1" if is_v1 else "desklane-flow/v2"


def read_flow(data: bytes) -> Flow:
    if len(data) > MAX_ENTRY_BYTES:
        raise UnreadableError(f"is too large: the limit is {MAX_ENTRY_BYTES // 2**20} MiB")
    return as_record(parse(as_text(data)), Flow)


def flow_text(flow: Flow) -> str:
    """Return a flow as indented JSON, which people can read and git can compare by line."""
    fields = {name: value for name, value in msgspec.to_builtins(flow).items() if value is not None}
    text = json.dumps(fields, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace").decode()


def is_in_cache(path: str) -> bool:
    """Return whether a path, as git writes it, lies in a replay cache."""
    return f"/{CACHE_FOLDER}/" in f"/{path}"
