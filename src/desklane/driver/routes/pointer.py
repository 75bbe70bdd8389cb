"""The route of the real pointer and keyboard."""

import time
from functools import partial

from desklane.desktop.protocol import Button, Send
from desklane.driver.app_session import PAINT_INTERVAL
from desklane.driver.routes.chooser import Chooser
from desklane.driver.routes.keyboard import KeyboardRoute
from desklane.driver.targeting import Target
from desklane.records.tree import PRESSED_ROLES, Point

__tracebackhide__ = True

# The longest that toolkits wait for the next click of a double click, and how near it must be.
_DOUBLE_CLICK_SECONDS, _DOUBLE_CLICK_PIXELS = 0.55, 6
_DRAG_STEPS = 8


class PointerRoute(KeyboardRoute):
    """Sends input as a person does, which needs the target's window in front."""

    def click(self, target: Target, button: Button, count: int) -> Send:
        # A button acts on each click, whether or not the toolkit sees a double click in two.
        may_merge = count == 1 and target.is_widget and target.node.role in PRESSED_ROLES
        return partial(self._click, target.point, button, count, may_merge=may_merge)

    def move(self, target: Target) -> Send:
        return partial(self._move, target.point)

    def wheel(self, target: Target, right: int, down: int) -> Send:
        def send() -> None:
            self._move(target.point)
            self._session.desktop.input.wheel(right, down)

        return send

    def drag(self, target: Target, end: Point) -> Send:
        return partial(self._drag, target.point, end)

    def select(self, target: Target, label: str) -> Send:
        return Chooser(self, self._session, target, label, self._timeout_ms).choose

    def _click(
        self, point: Point, button: Button = "left", count: int = 1, *, may_merge: bool = False
    ) -> None:
        """Click at a point. Unless `may_merge`, wait so that no earlier click makes it double."""
        session = self._session
        if session.last_click and not may_merge:
            last_point, when = session.last_click
            distance = max(abs(last_point.x - point.x), abs(last_point.y - point.y))
            if distance <= _DOUBLE_CLICK_PIXELS:
                time.sleep(max(when + _DOUBLE_CLICK_SECONDS - time.monotonic(), 0))
        self._move(point)
        session.desktop.input.click(button, count)
        session.last_click = (point, time.monotonic())

    def _move(self, point: Point) -> None:
        self._session.desktop.input.move(point)
        self._session.app.catch_up()

    def _drag(self, start: Point, end: Point) -> None:
        self._move(start)
        self._session.desktop.input.button("left", down=True)
        try:
            for step in range(1, _DRAG_STEPS + 1):
                x, y = (a + (b - a) * step // _DRAG_STEPS for a, b in zip(start, end, strict=True))
                self._move(Point(x, y))
                # Toolkits merge the motion of one frame, and a drag needs several.
                time.sleep(PAINT_INTERVAL / 2)
        finally:
            self._session.desktop.input.button("left", down=False)
