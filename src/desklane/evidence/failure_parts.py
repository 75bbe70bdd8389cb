"""The parts of a failure that are captured together, by the names of their fields."""

from desklane.records.failure import Failure

SCREEN = ("screenshot_path", "screenshot_size_bytes")
WINDOWS = ("pointer", "visible_windows", "active_window", "hovered_window")
WIDGETS = ("widget_state", "widget_state_path", "focused_widget", "hovered_widget")
VIDEO = ("video_frame", "video_time_ms")


def nothing_captured(reason: str) -> Failure:
    names = (*SCREEN, *WINDOWS, *WIDGETS, *VIDEO, "processes")
    return Failure(unavailable=dict.fromkeys(names, reason))
