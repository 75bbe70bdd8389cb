"""What a route may offer. By itself, it offers nothing."""

from desklane.desktop.protocol import Button, NoRouteError, Send
from desklane.driver.stage import Stage
from desklane.driver.targeting import Target
from desklane.records.tree import Point


class NotOfferedError(NoRouteError):
    """The route has no such action for any widget, which is not worth telling."""

    def __init__(self) -> None:
        super().__init__("")


class Route:
    """`patience_ms` is for the waits inside an action, such as for a widget to take the focus."""

    def __init__(self, name: str, stage: Stage, patience_ms: float) -> None:
        self.name, self._stage, self._patience_ms = name, stage, patience_ms

    def click(self, target: Target, button: Button, count: int) -> Send:
        raise NotOfferedError

    def move(self, target: Target) -> Send:
        raise NotOfferedError

    def wheel(self, target: Target, right: int, down: int) -> Send:
        raise NotOfferedError

    def drag(self, target: Target, end: Point) -> Send:
        raise NotOfferedError

    def press(self, target: Target, modifiers: list[str], key: str) -> Send:
        raise NotOfferedError

    def type(self, target: Target, text: str) -> Send:
        raise NotOfferedError

    def fill(self, target: Target, text: str) -> Send:
        raise NotOfferedError

    def slide(self, target: Target, value: float) -> Send:
        raise NotOfferedError

    def select(self, target: Target, label: str) -> Send:
        raise NotOfferedError
