"""The route of the real pointer and keyboard."""

import time
from collections.abc import Callable
from functools import partial

from desklane.desktop.protocol import Button, Send
from desklane.driver.aim import Aim, BlockedError, UnansweredError, await_single_click, move
from desklane.driver.app_session import PAINT_INTERVAL
from desklane.driver.routes.chooser import Chooser
from desklane.driver.routes.keyboard import KeyboardRoute
from desklane.driver.row_scrolling import scroll_row_inwards
from desklane.driver.targeting import Target
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True

_DRAG_STEPS = 8


class PointerRoute(KeyboardRoute):
    """Sends input as a person does, which needs the target's window in front."""

    def click(self, target: Target, button: Button, count: int) -> Send:
        if target.is_widget:
            return partial(self._at_widget, target, lambda aim: aim.click(button, count))
        return partial(self._click_point, target.point, button, count)

    def move(self, target: Target) -> Send:
        return partial(move, self._session, target.point)

    def wheel(self, target: Target, right: int, down: int) -> Send:
        return partial(self._from, target, lambda _: self._session.desktop.input.wheel(right, down))

    def drag(self, target: Target, end: Point) -> Send:
        return partial(self._from, target, lambda start: self._drag(start, end))

    def select(self, target: Target, label: str) -> Send:
        return Chooser(self, self._session, target, label, self._timeout_ms).choose

    def _from(self, target: Target, send: Callable[[Point], None]) -> None:
        """Bring the pointer to the target, and send input that can't be called off."""

        def act(aim: Aim) -> None:
            aim.require_free()
            send(aim.point)

        if target.is_widget:
            self._at_widget(target, act)
        else:
            move(self._session, target.point)
            send(target.point)

    def _at_widget(self, target: Target, act: Callable[[Aim], None]) -> None:
        """Bring the pointer onto a widget and act. While something is in the way, wait for it."""
        session, probed, has_scrolled = self._session, set(), False
        for _ in attempts((target.deadline - time.monotonic()) * 1000):
            cover, is_last = target.cover, time.monotonic() >= target.deadline
            if cover and not has_scrolled and scroll_row_inwards(session, target):
                has_scrolled, target = True, target.find_anew() if target.find_anew else target
                cover = target.cover
            # A control that acts at once gets a press only as a last resort, and a dialog never.
            harmful = ("dialog",) if is_last else ("dialog", "control")
            may_probe = bool(cover and cover.kind not in harmful and cover.reason not in probed)
            try:
                (aim := Aim(session, target, may_probe=may_probe)).hover()
                act(aim)
            except BlockedError as blocked:
                reason = blocked.cause
                if may_probe:
                    probed.add(reason)
            except UnansweredError:
                if has_scrolled or not scroll_row_inwards(session, target):
                    raise
                has_scrolled, reason = True, "is clipped"
            else:
                return
            if target.find_anew and not is_last:
                target = target.find_anew()
        raise ActionError(f"after {self._timeout_ms:g} ms, {target.node} {reason}")

    def _click_point(self, point: Point, button: Button, count: int) -> None:
        await_single_click(self._session, point)
        move(self._session, point)
        self._session.desktop.input.click(button, count)
        self._session.last_click = (point, time.monotonic())

    def _drag(self, start: Point, end: Point) -> None:
        self._session.desktop.input.button("left", down=True)
        try:
            for step in range(1, _DRAG_STEPS + 1):
                x, y = (a + (b - a) * step // _DRAG_STEPS for a, b in zip(start, end, strict=True))
                move(self._session, Point(x, y))
                # Toolkits merge the motion of one frame, and a drag needs several.
                time.sleep(PAINT_INTERVAL / 2)
        finally:
            self._session.desktop.input.button("left", down=False)
