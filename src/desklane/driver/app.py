"""The `app` that a cell is given."""

from pathlib import Path
from typing import Any, Literal, get_args

from desklane.desktop.keys import parse_chord
from desklane.desktop.protocol import Button
from desklane.driver.actions import Plan, change_window, click_tool, perform
from desklane.driver.app_session import AppSession
from desklane.driver.locator import Finder, require_notches
from desklane.driver.query import Query, require_str
from desklane.driver.targeting import aim_at, await_keyboard
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True


class Mouse:
    """Pointer input by pixel, from the main window's corner, or the screen's in desktop scope."""

    def __init__(self, session: AppSession) -> None:
        self._session = session

    def click(self, x: float, y: float, *, button: Button = "left") -> None:
        self._click(x, y, button, 1)

    def dblclick(self, x: float, y: float) -> None:
        self._click(x, y, "left", 2)

    def move(self, x: float, y: float) -> None:
        self._perform("move_cursor", x, y, lambda route, target: route.move(target))

    def wheel(self, dx: int, dy: int, *, at: tuple[float, float] | None = None) -> None:
        """Turn the wheel dx notches to the right and dy down; by default, at the last aim."""
        require_notches(dx, dy)
        if at is None:
            if not (last := self._session.last_aim):
                raise ActionError("the pointer is nowhere yet; give wheel() its place, at=(x, y)")
            origin = self._origin()
            at = last.x - origin.x, last.y - origin.y
        x, y = at
        self._perform("scroll", x, y, lambda way, target: way.wheel(target, dx, dy), dx=dx, dy=dy)

    def drag(self, x: float, y: float, to_x: float, to_y: float) -> None:
        end = self._on_screen(to_x, to_y)
        self._perform("drag", x, y, lambda way, start: way.drag(start, end), to_x=to_x, to_y=to_y)

    def _click(self, x: float, y: float, button: Button, count: int) -> None:
        if button not in get_args(Button):
            raise ActionError(f"button must be left, middle or right, not {button!r}")
        tool = click_tool(button, count)
        self._perform(tool, x, y, lambda way, at: way.click(at, button, count), button=button)

    def _perform(self, tool: str, x: float, y: float, plan: Plan, **arguments: Any) -> None:
        session, arguments = self._session, {"x": float(x), "y": float(y), **arguments}
        perform(session, tool, arguments, lambda: aim_at(session, self._on_screen(x, y)), plan)

    def _origin(self) -> Point:
        area = self._session.area_of(self._session.scope)
        return Point(area.x, area.y)

    def _on_screen(self, x: float, y: float) -> Point:
        origin = self._origin()
        point = Point(origin.x + int(x), origin.y + int(y))
        if not self._session.screen.contains(point):
            raise ActionError(f"({x}, {y}) is off the screen")
        return point


class App(Finder):
    """A freshly started app, with a home of its own, on a private desktop."""

    def __init__(self, session: AppSession) -> None:
        super().__init__(session, Query())
        self.mouse = Mouse(session)

    def __repr__(self) -> str:
        return f"<app {self._session.app.name}>"

    @property
    def pid(self) -> int:
        """The process that owns the main window."""
        return self._session.app.pid

    @property
    def home(self) -> Path:
        """The app's HOME. It holds the XDG folders, and goes when the cell ends."""
        return self._session.app.home

    def press(self, key: str) -> None:
        """Press a key or a chord, such as "Enter" or "Control+S", wherever the focus is."""
        modifiers, last = parse_chord(require_str(key))
        tool = "hotkey" if modifiers else "press_key"
        self._perform(tool, lambda route, target: route.press(target, modifiers, last), key=key)

    def type(self, text: str) -> None:
        """Type wherever the focus is."""
        text = require_str(text).replace("\r\n", "\n")
        self._perform("type_text", lambda route, target: route.type(target, text), text=text)

    def bring_to_front(self) -> None:
        """Restore the app's windows, and raise and focus the uppermost."""
        app = self._session.app

        def change() -> bool:
            if minimized := app.minimized_windows():
                app.bring_forward(minimized[0])
                return False
            managed = [window for window in app.windows() if not window.is_popup]
            return bool(managed) and app.bring_forward(managed[-1])

        change_window(self._session, "bring_to_front", change, "wouldn't come to the front")

    def minimize(self) -> None:
        """Minimize all of the app's windows."""
        app = self._session.app

        def change() -> bool:
            managed = [window for window in app.windows() if not window.is_popup]
            for window in managed:
                app.desktop.windows.minimize(window)
            return not managed and bool(app.minimized_windows())

        change_window(self._session, "minimize", change, "wouldn't be minimized")

    def screenshot(
        self, *, path: str | Path | None = None, scope: Literal["window", "desktop"] | None = None
    ) -> bytes:
        """A PNG of the main window, covered or not, or of the desktop; by default, the cell's."""
        if scope not in (None, "window", "desktop"):
            raise ActionError(f"scope must be window or desktop, not {scope!r}")
        is_desktop = (scope or self._session.scope) == "desktop"
        return self._screenshot(None if is_desktop else self._session.area_of("window"), path)

    def capture(self, surface: str, *, expectation: str = "", theme: str | None = None) -> Path:
        """Keep the screen for the vision gate, once it is still. Returns the image's place.

        `theme` is what the screen should have; by default, the cell's.
        """
        from desklane.driver.capturing import capture

        return capture(self._session, surface, expectation, theme)

    def _perform(self, tool: str, plan: Plan, **arguments: Any) -> None:
        perform(self._session, tool, arguments, lambda: await_keyboard(self._session), plan)
