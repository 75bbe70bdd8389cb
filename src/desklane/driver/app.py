"""The `app` that a cell is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, get_args

from desklane.desktop.keys import parse_chord
from desklane.desktop.protocol import Button
from desklane.driver import gestures
from desklane.driver.locator import Finder
from desklane.driver.query import Query
from desklane.driver.stage import Stage
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True


class Mouse:
    """Pointer input by pixel, from the main window's corner, or the screen's in desktop scope."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def click(self, x: float, y: float, *, button: Button = "left") -> None:
        self._click(x, y, button, 1)

    def dblclick(self, x: float, y: float) -> None:
        self._click(x, y, "left", 2)

    def move(self, x: float, y: float) -> None:
        with self._action("move_cursor", x, y) as point:
            gestures.move(self._stage, point)

    def wheel(self, dx: int, dy: int) -> None:
        """Turn the wheel where the pointer is: dx notches to the right and dy down."""
        pointer, origin = self._stage.desktop.grab().pointer, self._origin()
        x, y = pointer.x - origin.x, pointer.y - origin.y
        with self._action("scroll", x, y, dx=dx, dy=dy) as point:
            gestures.wheel(self._stage, point, dx, dy)

    def drag(self, x: float, y: float, to_x: float, to_y: float) -> None:
        with self._action("drag", x, y, to_x=to_x, to_y=to_y) as point:
            gestures.drag(self._stage, point, self._on_screen(to_x, to_y))

    def _click(self, x: float, y: float, button: Button, count: int) -> None:
        if button not in get_args(Button):
            raise ActionError(f"button must be left, middle or right, not {button!r}")
        with self._action(gestures.click_tool(button, count), x, y, button=button) as point:
            gestures.click(self._stage, point, button, count)

    @contextmanager
    def _action(self, tool: str, x: float, y: float, **arguments: Any) -> Iterator[Point]:
        stage = self._stage
        with stage.turn(tool, x=float(x), y=float(y), **arguments) as turn:
            point = self._on_screen(x, y)
            if stage.scope != "desktop":
                gestures.await_focus(stage)
                if not any(window.bounds.contains(point) for window in stage.app.windows()):
                    raise ActionError(f"({x}, {y}) is outside the app's windows")
            stage.begin(turn, stage.app.tree(), point)
            yield point

    def _origin(self) -> Point:
        area = self._stage.area_of(self._stage.scope)
        return Point(area.x, area.y)

    def _on_screen(self, x: float, y: float) -> Point:
        origin = self._origin()
        point = Point(origin.x + int(x), origin.y + int(y))
        if not self._stage.screen.contains(point):
            raise ActionError(f"({x}, {y}) is off the screen")
        return point


class App(Finder):
    """A freshly started app, with a home of its own, in front on a private desktop."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, Query())
        self.mouse = Mouse(stage)

    def __repr__(self) -> str:
        return f"<app {self._stage.app.name}>"

    @property
    def pid(self) -> int:
        """The process that owns the main window."""
        return self._stage.app.pid

    @property
    def home(self) -> Path:
        """The app's HOME. It holds the XDG folders, and goes when the cell ends."""
        return self._stage.app.home

    def press(self, key: str) -> None:
        """Press a key or a chord, such as "Enter" or "Control+S", wherever the focus is."""
        modifiers, _ = parse_chord(key)
        stage = self._stage
        with stage.turn("hotkey" if modifiers else "press_key", key=key) as turn:
            window = gestures.await_focus(stage)
            stage.begin(turn, stage.app.tree())
            gestures.press(stage, window, key)

    def screenshot(
        self, *, path: str | Path | None = None, scope: Literal["window", "desktop"] | None = None
    ) -> bytes:
        """A PNG of the main window or the whole desktop; by default, of the cell's scope."""
        if scope not in (None, "window", "desktop"):
            raise ActionError(f"scope must be window or desktop, not {scope!r}")
        return self._screenshot(self._stage.area_of(scope or self._stage.scope), path)
