"""A step's recording, as the replay cache keeps it. Its texts may hold {placeholders}."""

import json
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from desklane.records.jsonfiles import UnreadableError, as_record, as_text, parse
from desklane.records.steps import Count

CACHE_FOLDER = ".desklane/cache"
MAX_ENTRY_BYTES = 2**20
MAX_ACTIONS, MAX_LINES, MAX_TEXT = 50, 40, 4000

Verb = Literal[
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
WITH_TEXT = ("fill", "type", "press", "select_option", "scroll")
# With no target, these go to whatever has the focus.
KEYBOARD = ("type", "press")
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Lines = Annotated[list[Text], Meta(max_length=MAX_LINES)]


class Key(Struct, kw_only=True):
    """`desktop` is the platform and the locale, on which the names of widgets depend."""

    cell: str
    desktop: str
    app: str
    instruction: str
    params: dict[str, str] = {}
    occurrence: Count


class Place(Struct, kw_only=True, omit_defaults=True):
    """A widget. `container` names those around it; `beside` has the labels in its row."""

    role: Text
    name: Text
    container: Lines = []
    beside: Lines = []
    checked: bool | None = None


class Start(Struct, kw_only=True, omit_defaults=True):
    """The app's windows, some of its controls and its selection, before the first action."""

    windows: Lines
    controls: Lines
    selected: Lines = []


class Move(Struct, kw_only=True, omit_defaults=True):
    """An action, with the widgets that came and went after it. With no target, `focus` got it."""

    verb: Verb
    target: Place | None = None
    focus: Text = ""
    text: Text = ""
    shows: Lines = []
    hides: Lines = []

    def __post_init__(self) -> None:
        if not (self.target or self.verb in KEYBOARD):
            raise ValueError(f"{self.verb} needs a target")


class Flow(Struct, kw_only=True):
    """With `stops`, the step went on after these actions. `model_calls` is what it took once."""

    schema: Literal["desklane-flow/v1"] = "desklane-flow/v1"
    key: Key
    start: Start
    actions: Annotated[list[Move], Meta(min_length=1, max_length=MAX_ACTIONS)]
    stops: Literal["gap", "truncated"] | None = None
    model_calls: Count = 0


def read_flow(data: bytes) -> Flow:
    """Raises UnreadableError."""
    if len(data) > MAX_ENTRY_BYTES:
        raise UnreadableError(f"is too large: the limit is {MAX_ENTRY_BYTES // 2**20} MiB")
    return as_record(parse(as_text(data)), Flow)


def flow_text(flow: Flow) -> str:
    """For people to read, and for git to compare line by line."""
    fields = {name: value for name, value in msgspec.to_builtins(flow).items() if value is not None}
    text = json.dumps(fields, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace").decode()


def is_in_cache(path: str) -> bool:
    """For a path as git writes it, from the top of the repository."""
    return f"/{CACHE_FOLDER}/" in f"/{path}"
