"""What a platform must offer. Every call has a deadline.

A desktop that is gone or frozen raises NotReadyError, and an app that doesn't answer raises
NotRespondingError.
"""

from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from PIL import Image

from desklane.errors import AppError
from desklane.records.tree import Node, Point, Rect

Button = Literal["left", "middle", "right"]
DEADLINE = 10.0


class NotRespondingError(AppError):
    pass


class Window(NamedTuple):
    """A top-level window on the screen. A popup is a menu, tooltip or the like."""

    id: int
    pid: int | None
    bounds: Rect
    is_popup: bool


class Frame(NamedTuple):
    """The whole screen. A pixel is four bytes: blue, green, red and one unused."""

    size: tuple[int, int]
    pixels: bytearray
    pointer: Point

    def image(self, area: Rect | None = None) -> Image.Image:
        whole = Image.frombytes("RGB", self.size, self.pixels, "raw", "BGRX")
        return whole.crop((area.x, area.y, area.right, area.bottom)) if area else whole


class Input(Protocol):
    def move(self, point: Point) -> None: ...

    def button(self, button: Button, *, down: bool) -> None: ...

    def wheel(self, notches_right: int, notches_down: int) -> None: ...

    def press(self, modifiers: list[str], key: str, window: Window) -> None:
        """Press one key, given as a character or by its name in `keys`, at the active window."""


class Windows(Protocol):
    def showing(self) -> list[Window]:
        """From the bottom of the stack to the top."""

    def oldest_first(self) -> list[int]: ...

    def active(self) -> int | None: ...

    def activate(self, window: Window) -> None:
        """Ask to raise and focus a window."""

    def catch_up(self, window: Window) -> None:
        """Return once the window's app has read all the input sent so far."""


class Accessibility(Protocol):
    def tree(self, pids: Collection[int]) -> Node | None:
        """What these processes show; None if none of them has registered."""

    def bounds(self, node: Node) -> Rect | None:
        """Where the widget is now."""

    def focus(self, node: Node) -> None: ...

    def caret_is_at_end(self, node: Node) -> bool:
        """With nothing selected. True as well for a widget that has no caret."""

    def move_caret_to_end(self, node: Node) -> None:
        """Only asks: the app may do it later, even after keys that are sent later."""


class Probe(Protocol):
    """A window that needs no toolkit, shows a given picture and tells what input it got."""

    @property
    def id(self) -> int: ...

    def received(self) -> set[str]:
        """Of "click" and "key"."""


class Desktop(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def input(self) -> Input: ...

    @property
    def windows(self) -> Windows: ...

    @property
    def accessibility(self) -> Accessibility: ...

    def grab(self) -> Frame:
        """Unlike the rest, this may be called from any thread."""

    def environment(self, home: Path) -> dict[str, str]:
        """The variables of a program on this desktop. Makes its folders under home."""

    def open_probe(self, picture: Image.Image) -> AbstractContextManager[Probe]: ...

    def require_private(self) -> None:
        """Raise unless the desktop refuses those who lack its credentials."""

    def require_alive(self) -> None: ...

    def close(self) -> None: ...
