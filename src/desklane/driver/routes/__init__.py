"""The routes by which input reaches an app, such as the real pointer or an accessibility action."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from desklane.desktop.protocol import Button, NoRouteError, Send
from desklane.driver.app_session import PAINT_INTERVAL, AppSession
from desklane.driver.targeting import Target
from desklane.records.tree import Point

__tracebackhide__ = True

# Apps such as galculator hold a button down for 0.1 s when a key or an accessibility action presses
# it, and drop a second press that comes meanwhile.
_HELD_SECONDS = 0.12
# With more keys waiting, a slow app would seem not to respond.
_KEYS_AHEAD = 32

# The modifiers, and the key.
Chord = tuple[list[str], str]


class Click(NamedTuple):
    """A click. With `modifiers`, only those are held. The button stays down for `delay_ms`."""

    button: Button = "left"
    times: int = 1
    modifiers: tuple[str, ...] | None = None
    delay_ms: float = 0

    @property
    def is_plain(self) -> bool:
        return (self.button, self.times, self.delay_ms) == ("left", 1, 0) and not self.modifiers

    @property
    def tool(self) -> str:
        """The name under which it is recorded in its turn."""
        if self.times == 2:
            return "double_click"
        return "right_click" if self.button == "right" else "click"


class NotOfferedError(NoRouteError):
    """The route has no such action for any widget, so there is no reason to report."""

    def __init__(self) -> None:
        super().__init__("")


class Route:
    """One way to send input. A method returns the function that sends, or raises NoRouteError.

    It sends nothing itself. `timeout_ms` is for waits inside an action, such as for the focus.
    """

    def __init__(self, name: str, session: AppSession, timeout_ms: float) -> None:
        self.name, self._session, self._timeout_ms = name, session, timeout_ms

    def click(self, target: Target, click: Click) -> Send:
        raise NotOfferedError

    def hover(self, target: Target, modifiers: tuple[str, ...] | None) -> Send:
        raise NotOfferedError

    def move(self, target: Target, steps: int = 1) -> Send:
        raise NotOfferedError

    def button(self, target: Target, button: Button, *, down: bool) -> Send:
        raise NotOfferedError

    def focus(self, target: Target) -> Send:
        raise NotOfferedError

    def key(self, target: Target, key: str, *, down: bool) -> Send:
        raise NotOfferedError

    def wheel(self, target: Target, right: int, down: int) -> Send:
        raise NotOfferedError

    def drag(self, target: Target, end: Point) -> Send:
        raise NotOfferedError

    def press(self, target: Target, modifiers: list[str], key: str, delay_ms: float) -> Send:
        raise NotOfferedError

    def type(self, target: Target, text: str, delay_ms: float = 0) -> Send:
        raise NotOfferedError

    def fill(self, target: Target, text: str) -> Send:
        raise NotOfferedError

    def slide(self, target: Target, value: float) -> Send:
        raise NotOfferedError

    def select(self, target: Target, label: str) -> Send:
        raise NotOfferedError

    def _stay_down(self, delay_ms: float) -> None:
        """Wait while a key is down, for so long that an app which polls its keys sees it."""
        self._session.app.catch_up()
        time.sleep(max(delay_ms / 1000, PAINT_INTERVAL))

    def _await_release(self, pressed: object) -> None:
        """Wait until the app would take another press of this key or widget."""
        session = self._session
        if pressed in session.recent_presses:
            # The app's timer starts when it reads the press, and fires only when the app runs.
            session.app.catch_up()
            time.sleep(_HELD_SECONDS)
            session.app.catch_up()
            session.recent_presses.clear()
        session.recent_presses.add(pressed)

    def _paced(self, target: Target, chords: Iterable[Chord]) -> Iterator[Chord]:
        """Yield each chord once it can't be dropped. In a field, a character presses no button."""
        is_field = any("editable" in node.states for node in target.typed_into())
        for number, (modifiers, key) in enumerate(chords, 1):
            if number % _KEYS_AHEAD == 0:
                self._session.app.catch_up()
            if len(key) == 1 and ("Alt" in modifiers or not is_field):
                self._await_release(key)
            yield modifiers, key


def is_close_chord(modifiers: list[str], key: str) -> bool:
    """Return whether a chord is the desktop's own for closing a window, which no app gets."""
    return (modifiers, key) == (["Alt"], "F4")
