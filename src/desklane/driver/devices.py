"""The mouse, the keyboard and the clipboard of an app."""

from functools import partial
from typing import Any

from desklane.desktop.keys import parse_key
from desklane.desktop.protocol import Button
from desklane.driver.actions import Plan, act_on_app, perform, press_at_focus
from desklane.driver.app_session import AppSession
from desklane.driver.arguments import (
    as_click,
    describe_click,
    given,
    require_button,
    require_count,
    require_delay,
    require_notches,
)
from desklane.driver.other_names import NamesOurs
from desklane.driver.query import require_str
from desklane.driver.targeting import aim_at, at_pointer, await_keyboard
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True


class Mouse(NamesOurs):
    """The pointer of `app.mouse`, which acts by pixel and not by widget.

    Coordinates start at the top left corner of the app's main window, or of the screen in a cell
    with `scope="desktop"`.
    """

    def __init__(self, session: AppSession) -> None:
        self._session = session

    def click(
        self, x: float, y: float, *, button: Button = "left", click_count: int = 1, delay: float = 0
    ) -> None:
        """Click at a point.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            button: `"left"`, `"middle"` or `"right"`.
            click_count: How many clicks to make in a row.
            delay: How long the button stays down, in milliseconds.

        Example:
            `app.mouse.click(40, 120, button="right")`
        """
        click = as_click(button, click_count, None, delay)
        arguments = describe_click(click) | {"button": button}
        self._perform(click.tool, x, y, lambda route, at: route.click(at, click), **arguments)

    def dblclick(self, x: float, y: float) -> None:
        """Double-click at a point.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.

        Example:
            `app.mouse.dblclick(40, 120)`
        """
        self.click(x, y, click_count=2)

    def move(self, x: float, y: float, *, steps: int = 1) -> None:
        """Move the pointer to a point, without clicking.

        Args:
            x: Pixels from the left.
            y: Pixels from the top.
            steps: In how many even steps to go there.

        Example:
            `app.mouse.move(40, 120, steps=5)`
        """
        arguments = given(steps=require_count("steps", steps) > 1 and steps)
        self._perform("move_cursor", x, y, lambda route, at: route.move(at, steps), **arguments)

    def down(self, *, button: Button = "left") -> None:
        """Put a button down where the last action has left the pointer, and leave it down.

        Args:
            button: `"left"`, `"middle"` or `"right"`.

        Example:
            `app.mouse.down()`
        """
        self._change(button, down=True)

    def up(self, *, button: Button = "left") -> None:
        """Let go of a button. One that is still held is let go when the cell ends.

        Args:
            button: `"left"`, `"middle"` or `"right"`.

        Example:
            `app.mouse.up()`
        """
        self._change(button, down=False)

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

    def _change(self, button: Button, *, down: bool) -> None:
        session, arguments = self._session, {"button": require_button(button)}
        tool, aim = "mouse_down" if down else "mouse_up", partial(at_pointer, session)
        perform(
            session, tool, arguments, aim, lambda route, at: route.button(at, button, down=down)
        )

    def _perform(self, tool: str, x: float, y: float, plan: Plan, **arguments: Any) -> None:
        session, arguments = self._session, {"x": float(x), "y": float(y), **arguments}
        perform(session, tool, arguments, lambda: aim_at(session, self._on_screen(x, y)), plan)

    def _on_screen(self, x: float, y: float) -> Point:
        origin = self._session.area_of(self._session.scope)
        point = Point(origin.x + int(x), origin.y + int(y))
        if not self._session.screen.contains(point):
            raise ActionError(f"({x}, {y}) is off the screen{self._session.oversize()}")
        return point


class Keyboard(NamesOurs):
    """The keyboard of `app.keyboard`, whose keys go wherever the focus is.

    A key that is held doesn't repeat, and is let go when the cell ends.
    """

    def __init__(self, session: AppSession) -> None:
        self._session = session

    def down(self, key: str) -> None:
        """Put a key down, and leave it there. A modifier then counts for clicks and presses.

        Args:
            key: A character, or a key such as `Shift` or `ArrowLeft`.

        Example:
            `app.keyboard.down("Shift")`
        """
        self._change(key, down=True)

    def up(self, key: str) -> None:
        """Let go of a key that is held.

        Args:
            key: A character, or a key such as `Shift` or `ArrowLeft`.

        Example:
            `app.keyboard.up("Shift")`
        """
        self._change(key, down=False)

    def press(self, key: str, *, delay: float = 0) -> None:
        """Press and release a key or a chord.

        Args:
            key: A character, a key such as `Enter` or `ArrowDown`, or a chord such as `Control+S`.
            delay: How long the key stays down, in milliseconds. It is never less than two frames.

        Example:
            `app.keyboard.press("ArrowRight", delay=500)`
        """
        press_at_focus(self._session, key, delay)

    def type(self, text: str, *, delay: float = 0) -> None:
        """Type a text key by key. The modifiers that are held don't change it.

        Args:
            text: The text to type.
            delay: How long each key stays down, in milliseconds.

        Example:
            `app.keyboard.type("77*6=")`
        """
        text = require_str(text).replace("\r\n", "\n")
        arguments = {"text": text, **given(delay=require_delay(delay))}
        self._perform("type_text", arguments, lambda route, at: route.type(at, text, delay))

    def _change(self, key: str, *, down: bool) -> None:
        name, tool = parse_key(require_str(key)), "key_down" if down else "key_up"
        self._perform(tool, {"key": key}, lambda route, at: route.key(at, name, down=down))

    def _perform(self, tool: str, arguments: dict[str, Any], plan: Plan) -> None:
        perform(self._session, tool, arguments, partial(await_keyboard, self._session), plan)


class Clipboard:
    """The clipboard of `app.clipboard`, which is the private desktop's and starts empty."""

    def __init__(self, session: AppSession) -> None:
        self._session = session

    def read(self) -> str:
        """Return the text on the clipboard, or `""` if it has none. It goes when its app quits.

        Example:
            `assert app.clipboard.read() == "milk"`
        """
        clipboard, app = self._session.desktop.services.clipboard, self._session.app
        app.catch_up()
        with app.responding():
            return clipboard.read()

    def write(self, text: str) -> None:
        """Put a text on the clipboard, for the app to paste.

        Args:
            text: The text.

        Example:
            `app.clipboard.write("milk")`
        """
        send = partial(self._session.desktop.services.clipboard.write, require_str(text))
        why = "it would replace what the user has copied"
        act_on_app(self._session, "write_clipboard", send, why, text=text)
