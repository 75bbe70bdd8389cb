"""The files in a cell's recording folder."""

import re
from pathlib import Path, PurePath
from typing import Any, Literal

from msgspec import Struct, field

from desklane.records.cells import Evidence, Milliseconds, Name

RECORDINGS = "recordings"
PREFLIGHT_RECORDING = "environment-preflight"
VIDEO = "recording.mp4"
PARTIAL_VIDEO = "recording-partial.mkv"
TRAJECTORY = "trajectory.json"
SESSION = "session.json"
CURSOR = "cursor.jsonl"
RECORDING_ERROR = "recording-error.txt"
APP_LOG = "app.log"
SENTINEL = "sentinel.jsonl"

BASELINE_MS = 250
# Our recorder writes even a still screen twice a second, so frames further apart mean a stall.
MAX_GAP_MS = 3000
CLICK_TOOLS = ("click", "double_click", "right_click")
REFUSED_UNRESOLVED = "action_refused_before_target_resolution"
REFUSED_UNDISPATCHED = "action_refused_before_dispatch"
# Why each image may be missing from a turn that `may_lack_images`.
RESTORE_EXCUSES = {"before": "target_minimized", "after": "capture_failed"}


class BehaviorVideo(Struct, kw_only=True):
    """The state of a recording's video, and when it reached each one."""

    status: Literal["pending", "started", "finalized"] = "pending"
    started_at_unix_ms: Milliseconds | None = None
    baseline_ready_at_unix_ms: Milliseconds | None = None
    finalized_at_unix_ms: Milliseconds | None = None


class RunnerConsole(Struct, kw_only=True):
    """What was done with the console of a hosted Windows runner."""

    status: Literal["minimized", "already_minimized", "not_applicable"]


class Trajectory(Struct, kw_only=True):
    """The progress of a recording. It is the content of trajectory.json."""

    behavior_video: BehaviorVideo
    hosted_runner_console: RunnerConsole


class SessionVideo(Struct, kw_only=True):
    """Whether a recording has a video, and how many frames were written."""

    present: bool | None = None
    frame_count: int | None = None


class SessionCursor(Struct, kw_only=True):
    """Whether a recording has a cursor track, and how many samples were written."""

    present: bool | None = None
    sample_count: int | None = None


class Session(Struct, kw_only=True):
    """The counts that show whether a recording is whole. It is the content of session.json."""

    schema_version: Literal[1] = 1
    video: SessionVideo = field(default_factory=SessionVideo)
    cursor: SessionCursor = field(default_factory=SessionCursor)
    turn_count: int | None = None
    sentinel_event_count: int | None = None


class Position(Struct, kw_only=True):
    """A point in pixels."""

    x: int | float
    y: int | float


class CursorSample(Position, kw_only=True):
    """The pointer's position in screen pixels at one time. It is a line of cursor.jsonl."""

    t_ms: Milliseconds


class ActionTruth(Struct, kw_only=True):
    """What became of an action: its effect, or the code with which it was refused."""

    effect: str | None = None
    refusal_code: str | None = None


class PageDialog(Struct, kw_only=True):
    """An alert, a confirm or a prompt of a web page, and what became of it."""

    type: str
    message: str
    accepted: bool
    # Whether a handler of the cell answered it.
    answered: bool


class Action(Struct, kw_only=True):
    """A turn's action.

    It is the content of action.json. `click_point` is in the pixels of before.png, and
    `driver_route` is the route that was taken.
    """

    tool: Name
    arguments: dict[str, Any] = {}
    result_error: bool | None = None
    result_summary: str = ""
    driver_route: str | None = None
    click_point: Position | None = None
    action_truth: ActionTruth | None = None
    dialogs: list[PageDialog] | None = None
    t_start_ms_from_session_start: Milliseconds | None = None
    t_ms_from_session_start: Milliseconds | None = None


class Capture(Struct, kw_only=True):
    """Whether a part of a turn's evidence was captured, and if not, why."""

    status: Literal["captured", "unavailable", "not_applicable"]
    classification: str | None = None


class Phase(Struct, kw_only=True):
    """The evidence before or after an action. `origin` is the image's corner on the screen."""

    state: Capture
    screenshot: Capture
    origin: Position | None = None


class TurnEvidence(Struct, kw_only=True):
    """Which parts of a turn's evidence exist. It is the content of evidence.json."""

    schema: Literal["cua-turn-evidence/v1"] = "cua-turn-evidence/v1"
    before: Phase
    after: Phase
    click: Capture


def may_lack_images(platform: str, tool: str) -> bool:
    """Return whether a turn may lack its images, which is the format's one exception.

    The action must also succeed, with its after state captured.
    """
    return (platform, tool) == ("windows", "bring_to_front")


def turn_name(number: int) -> str:
    return f"turn-{number:05}"


def recording_name(cell_id: str, pid: int, number: int) -> str:
    return f"{cell_id}-pid{pid}-{number:03}"


def owner_of(folder: PurePath) -> tuple[str, int] | None:
    """Return the cell id and the pid in a recording's name, or None if it has another form."""
    found = re.fullmatch(r"(.+)-pid(\d+)-\d+", folder.name)
    return (found[1], int(found[2])) if found else None


def evidence_in(folder: Path) -> Evidence:
    """Name the files that a recording folder really holds."""

    def path(name: str) -> str | None:
        return f"{RECORDINGS}/{folder.name}/{name}" if (folder / name).exists() else None

    return Evidence(video=path(VIDEO), trajectory=path(TRAJECTORY), log=path(APP_LOG))
