"""The input that makes up an action, once its place is known."""

import time

from desklane.desktop.keys import key_for, parse_chord
from desklane.desktop.protocol import Button, Window
from desklane.driver.stage import PAINT_INTERVAL, Stage
from desklane.driver.waiting import ACTION_TIMEOUT_MS, attempts
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True

# The longest that toolkits wait for the next click of a double click, and how near it must be.
_DOUBLE_CLICK_SECONDS, _DOUBLE_CLICK_PIXELS = 0.55, 6
_DRAG_STEPS = 8


def click_tool(button: Button, count: int) -> str:
    return "double_click" if count == 2 else "right_click" if button == "right" else "click"


def click(
    stage: Stage, point: Point, button: Button = "left", count: int = 1, *, may_merge: bool = False
) -> None:
    """Unless may_merge, the app won't count an earlier click toward this one."""
    if stage.last_click and not may_merge:
        place, when = stage.last_click
        if max(abs(place.x - point.x), abs(place.y - point.y)) <= _DOUBLE_CLICK_PIXELS:
            time.sleep(max(when + _DOUBLE_CLICK_SECONDS - time.monotonic(), 0))
    move(stage, point)
    for _ in range(count):
        stage.desktop.input.button(button, down=True)
        stage.desktop.input.button(button, down=False)
    stage.last_click = (point, time.monotonic())


def move(stage: Stage, point: Point) -> None:
    stage.desktop.input.move(point)
    stage.app.catch_up()


def wheel(stage: Stage, point: Point, notches_right: int, notches_down: int) -> None:
    move(stage, point)
    stage.desktop.input.wheel(notches_right, notches_down)


def drag(stage: Stage, start: Point, end: Point) -> None:
    move(stage, start)
    stage.desktop.input.button("left", down=True)
    try:
        for step in range(1, _DRAG_STEPS + 1):
            x, y = (a + (b - a) * step // _DRAG_STEPS for a, b in zip(start, end, strict=True))
            move(stage, Point(x, y))
            # Toolkits merge the motion of one frame, and a drag needs several.
            time.sleep(PAINT_INTERVAL / 2)
    finally:
        stage.desktop.input.button("left", down=False)


def press(stage: Stage, window: Window, chord: str) -> None:
    stage.desktop.input.press(*parse_chord(chord), window)


def type_text(stage: Stage, window: Window, text: str) -> None:
    for key in [key_for(character) for character in text.replace("\r\n", "\n")]:
        stage.desktop.input.press([], key, window)


def await_focus(stage: Stage) -> Window:
    """The app's window that gets keys, brought forward if need be."""
    for _ in attempts(ACTION_TIMEOUT_MS):
        active = stage.desktop.windows.active()
        if window := next((w for w in stage.app.windows() if w.id == active), None):
            return window
        stage.app.bring_forward(stage.require_main_window())
    raise ActionError(f'no window of app "{stage.app.name}" would take the focus')
