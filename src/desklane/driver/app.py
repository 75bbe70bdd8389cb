"""The `app` fixture that a cell is given, and its mouse."""

from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from desklane.desktop.protocol import Button, Window
from desklane.driver.actions import Plan, change_window, click_tool, perform, press_at_focus
from desklane.driver.app_session import AppSession
from desklane.driver.locator import Finder, require_notches
from desklane.driver.query import Query, require_str
from desklane.driver.targeting import aim_at, await_keyboard
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True


class Mouse:
    """The pointer of `app.mouse`, which acts by pixel and not by widget.

    Coordinates start at the top left corner of the app's main window, or of the screen in a cell
    with `scope="desktop"`.
    """

    def __init__(self, session: AppSession) -> None:
        self._session = session

    def click(self, x: float, y: float, *, button: Button = "left") -> None:
        """Click at a point.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: `"left"`, `"middle"` or `"right"`.

        Example:
            `app.mouse.click(40, 120, button="right")`
        """
        self._click(x, y, button, 1)

    def dblclick(self, x: float, y: float) -> None:
        """Double-click at a point.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.

        Example:
            `app.mouse.dblclick(40, 120)`
        """
        self._click(x, y, "left", 2)

    def move(self, x: float, y: float) -> None:
        """Move the pointer to a point, without clicking.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.

        Example:
            `app.mouse.move(40, 120)`
        """
        self._perform("move_cursor", x, y, lambda route, target: route.move(target))

    def wheel(self, dx: int, dy: int, *, at: tuple[float, float] | None = None) -> None:
        """Turn the mouse wheel.

        Args:
            dx: Notches to the right, or to the left if negative.
            dy: Notches down, or up if negative.
            at: The point `(x, y)` to turn it at. By default, it is where the last action aimed.

        Example:
            `app.mouse.wheel(0, 3, at=(200, 150))`
        """
        require_notches(dx, dy)
        if at is None:
            if not (last := self._session.last_aim):
                raise ActionError("the pointer is nowhere yet; give wheel() its place, at=(x, y)")
            origin = self._session.area_of(self._session.scope)
            at = last.x - origin.x, last.y - origin.y
        x, y = at
        self._perform("scroll", x, y, lambda route, to: route.wheel(to, dx, dy), dx=dx, dy=dy)

    def drag(self, x: float, y: float, to_x: float, to_y: float) -> None:
        """Press the left button at one point, move to another in steps, and release it there.

        Args:
            x: The start, in pixels from the left.
            y: The start, in pixels from the top.
            to_x: The end, in pixels from the left.
            to_y: The end, in pixels from the top.

        Example:
            `app.mouse.drag(40, 120, 240, 120)`
        """
        end = self._on_screen(to_x, to_y)
        self._perform("drag", x, y, lambda route, at: route.drag(at, end), to_x=to_x, to_y=to_y)

    def _click(self, x: float, y: float, button: Button, count: int) -> None:
        if button not in get_args(Button):
            raise ActionError(f"button must be left, middle or right, not {button!r}")
        tool = click_tool(button, count)
        self._perform(tool, x, y, lambda route, at: route.click(at, button, count), button=button)

    def _perform(self, tool: str, x: float, y: float, plan: Plan, **arguments: Any) -> None:
        session, arguments = self._session, {"x": float(x), "y": float(y), **arguments}
        perform(session, tool, arguments, lambda: aim_at(session, self._on_screen(x, y)), plan)

    def _on_screen(self, x: float, y: float) -> Point:
        origin = self._session.area_of(self._session.scope)
        point = Point(origin.x + int(x), origin.y + int(y))
        if not self._session.screen.contains(point):
            raise ActionError(f"({x}, {y}) is off the screen")
        return point


class App(Finder):
    """The app under test, freshly started on a private desktop with a home folder of its own.

    A cell gets it from the `app` fixture, or by its name from the `apps` fixture.

    Attributes:
        mouse: The pointer, for input by pixel.
    """

    def __init__(self, session: AppSession) -> None:
        super().__init__(session, Query())
        self.mouse = Mouse(session)

    def __repr__(self) -> str:
        return f"<app {self._session.app.name}>"

    @property
    def pid(self) -> int:
        """The id of the process that owns the app's main window, even after the app restarts."""
        self._session.app.await_restart()
        return self._session.app.pid

    @property
    def home(self) -> Path:
        """The app's `HOME`, which holds its XDG folders and is removed when the cell ends."""
        return self._session.app.home

    def press(self, key: str) -> None:
        """Press a key or a chord, wherever the focus is.

        Args:
            key: A character, a key such as `Enter` or `ArrowDown`, or a chord such as `Control+S`.

        Example:
            `app.press("Control+S")`
        """
        press_at_focus(self._session, key)

    def type(self, text: str) -> None:
        """Type a text key by key, wherever the focus is.

        Args:
            text: The text to type.

        Example:
            `app.type("77*6=")`
        """
        text = require_str(text).replace("\r\n", "\n")
        session = self._session
        aim = partial(await_keyboard, session)
        perform(session, "type_text", {"text": text}, aim, lambda route, at: route.type(at, text))

    def bring_to_front(self) -> None:
        """Restore the app's minimized windows, and raise and focus the uppermost one.

        Example:
            `app.bring_to_front()`
        """
        app = self._session.app

        def change() -> bool:
            if minimized := app.minimized_windows():
                app.bring_forward(minimized[0])
                return False
            managed = app.managed_windows()
            return bool(managed) and app.bring_forward(managed[-1])

        failure = "wouldn't come to the front"
        if not (app.windows() or app.minimized_windows()):
            failure = "has no window to bring to the front; only the app can come out of the tray"
        change_window(self._session, "bring_to_front", change, failure)

    def minimize(self) -> None:
        """Minimize all of the app's windows. Locators find nothing in a minimized window.

        An app may close its windows instead, and keep running in the tray.

        Example:
            `app.minimize()`
        """
        app = self._session.app

        asked: list[Window] = []

        def change() -> bool:
            asked.extend(managed := app.managed_windows())
            for window in managed:
                app.desktop.windows.minimize(window)
            is_in_tray = bool(asked) and not app.has_quit
            return not managed and (is_in_tray or bool(app.minimized_windows()))

        change_window(self._session, "minimize", change, "wouldn't be minimized")

    def screenshot(
        self, *, path: str | Path | None = None, scope: Literal["window", "desktop"] | None = None
    ) -> bytes:
        """Return a PNG of the app's main window, covered or not, or of the whole desktop.

        Args:
            path: A file to save the image to as well.
            scope: `"window"` or `"desktop"`. By default, it is the scope in the cell's mark.

        Example:
            `png = app.screenshot(scope="desktop")`
        """
        if scope not in (None, "window", "desktop"):
            raise ActionError(f"scope must be window or desktop, not {scope!r}")
        is_desktop = (scope or self._session.scope) == "desktop"
        return self._screenshot(None if is_desktop else self._session.area_of("window"), path)

    def capture(self, surface: str, *, expectation: str = "", theme: str | None = None) -> Path:
        """Save the screen for the vision gate once it is still, and return the image's path.

        A capture is not a check, so the cell still needs one.

        Args:
            surface: A name for this screen. A lane can capture each surface once in each theme.
            expectation: What the screen should show, in words, for the judge.
            theme: The theme that the screen should have, by default the cell's. It switches
                nothing.

        Example:
            `app.capture("result", expectation='The display shows "462"')`
        """
        from desklane.driver.capturing import capture

        return capture(self._session, surface, expectation, theme)
