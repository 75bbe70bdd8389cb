"""What a platform must offer. Every call has a deadline.

A desktop that is gone or frozen raises NotReadyError, and an app that doesn't answer raises
NotRespondingError.
"""

from collections.abc import Callable, Container, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.gaps import USUAL_LIMIT
from desklane.errors import ActionError, AppError
from desklane.records.sentinel import SentinelEvent
from desklane.records.tree import Node, Point, Rect

Button = Literal["left", "middle", "right"]
# An action that is ready to go. Making it sends nothing.
Send = Callable[[], None]
DEADLINE = 10.0


class NotRespondingError(AppError):
    pass


class NoRouteError(ActionError):
    """A route can't carry this action. Nothing was sent."""


class Window(NamedTuple):
    """A top-level window. A popup is a menu, tooltip or the like; `outer` is with its frame."""

    id: int
    pid: int | None
    bounds: Rect
    is_popup: bool
    outer_id: int
    outer: Rect
    title: str = ""
    is_dialog: bool = False
    is_modal: bool = False
    is_minimized: bool = False
    is_tooltip: bool = False
    # Its process has more rights than ours, so the system drops our input to it.
    is_elevated: bool = False


def window_of(top: Node, windows: Sequence[Window], *, by_place: bool = True) -> Window | None:
    """A tree doesn't name its windows: take the one that best fits a top widget."""
    # From the top down, so that the upper of two equal windows wins.
    return max(reversed(windows), key=partial(_fit, top, by_place=by_place), default=None)


def lacks_window(top: Node, tops: Sequence[Node], windows: Sequence[Window]) -> bool:
    """Whether too few windows are on the screen, and the best one for `top` is another's.

    A toolkit puts a new window in its tree before the display server shows it.
    """
    managed = [window for window in windows if not window.is_popup]
    if len(tops) <= len(managed) or not (window := window_of(top, managed, by_place=False)):
        return False
    best = max(_fit(other, window, by_place=False) for other in tops)
    return _fit(top, window, by_place=False) < best


def _fit(top: Node, window: Window, *, by_place: bool) -> float:
    outer, place = window.bounds, top.bounds or window.bounds
    if not by_place:
        place = Rect(outer.x, outer.y, place.width, place.height)
    has_its_title = bool(top.name) and window.title == top.name
    return has_its_title + place.intersect(outer).area / place.union(outer).area


class Frame(NamedTuple):
    """The whole screen. A pixel is four bytes: blue, green, red and one unused."""

    size: tuple[int, int]
    pixels: bytes
    pointer: Point

    def image(self, area: Rect | None = None) -> Image.Image:
        whole = Image.frombytes("RGB", self.size, self.pixels, "raw", "BGRX")
        return whole.crop((area.x, area.y, area.right, area.bottom)) if area else whole


class Input(Protocol):
    def move(self, point: Point) -> None: ...

    def button(self, button: Button, *, down: bool) -> None: ...

    def click(self, button: Button, count: int = 1) -> None:
        """Press and release a button, `count` times."""
        for _ in range(count):
            self.button(button, down=True)
            self.button(button, down=False)

    def wheel(self, notches_right: int, notches_down: int) -> None: ...

    def press(self, modifiers: list[str], key: str, window: Window) -> None:
        """Press one key, given as a character or by its name in `keys`, at the active window."""

    def post_key(self, modifiers: list[str], key: str, window: Window) -> None:
        """Hand a key to one window, active or not. Some toolkits drop it."""


class Windows(Protocol):
    def stack(self) -> list[Window]:
        """From the bottom to the top, with those that are minimized."""

    def oldest_first(self) -> list[int]: ...

    def active(self) -> int | None: ...

    def activate(self, window: Window) -> None:
        """Ask to restore, raise and focus a window."""

    def minimize(self, window: Window) -> None: ...

    def await_manager(self) -> None:
        """Return once the window manager has dealt with all that was asked so far."""

    def catch_up(self, window: Window) -> None:
        """Return once the window's app has read all the input sent so far."""


class Accessibility(Protocol):
    def tree(
        self, pids: Container[int], windows: Sequence[Window] = (), limit: int = USUAL_LIMIT
    ) -> Node | None:
        """Return the full tree of these processes, or None if none of them has registered.

        It has about `limit` of the widgets that are scrolled away, and gaps for the rest.
        """

    def sleep_mark(self, pids: Container[int]) -> object:
        """While it stays equal, and isn't None, their tree can't have changed."""

    def has_moved(self, node: Node) -> bool:
        """Since its tree was read."""

    def ref_at(self, document: Node, point: Point) -> str | None:
        """What a page has on top at that point."""

    def description(self, node: Node) -> str:
        """Return the widget's accessible description, which is usually its tooltip."""

    def scroll_to(self, node: Node) -> bool:
        """Ask the toolkit to scroll a widget into view. Returns False if it takes no such order."""

    def misplaces_options(self, node: Node) -> bool:
        """Whether the tree's places for this combobox's options can't be trusted."""

    def focus(self, node: Node) -> Literal["asked", "refused", "by_keys"]:
        """A toolkit that takes no such request for any widget answers "by_keys"."""

    def caret_is_at_end(self, node: Node) -> bool:
        """With nothing selected. True as well for a widget that has no caret."""

    def move_caret_to_end(self, node: Node) -> None:
        """Only asks: the app may do it later, even after keys that are sent later."""


class Controls(Protocol):
    """Ways into a widget that need no pointer and no focus. Each may raise NoRouteError."""

    def press(self, node: Node) -> Send: ...

    def set_text(self, node: Node, text: str) -> Send: ...

    def append_text(self, node: Node, text: str) -> Send: ...

    def value_range(self, node: Node) -> tuple[float, float, float]:
        """The lowest, the highest, and a step; 0 where the toolkit has none that counts."""

    def set_value(self, node: Node, value: float) -> Send: ...

    def require_posted_keys(self, node: Node, *, with_modifiers: bool) -> None:
        """Raise unless the widget's toolkit reads what `Input.post_key` sends."""


class Sentinel(Protocol):
    """A window of another process that covers the screen, holds the focus and keeps a journal."""

    def cover(self) -> None:
        """Returns once it stands in front. The journal starts anew from then."""

    def read(self) -> list[SentinelEvent]:
        """The journal up to now. If the sentinel doesn't answer, it has no closing entry."""

    def close(self) -> None: ...


class Probe(Protocol):
    """A window that needs no toolkit, shows a given picture and tells what input it got."""

    @property
    def id(self) -> int: ...

    def received(self) -> set[str]:
        """Of "click" and "key"."""


class Desktop(Protocol):
    @property
    def appearance(self) -> DesktopConfig: ...

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def input(self) -> Input: ...

    @property
    def windows(self) -> Windows: ...

    @property
    def accessibility(self) -> Accessibility: ...

    @property
    def controls(self) -> Controls: ...

    def grab(self) -> Frame:
        """Unlike the rest, this may be called from any thread."""

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        """These windows alone, covered or not. None if one has changed since it was listed."""

    def start_sentinel(self, journal: Path, log: Path) -> Sentinel: ...

    def environment(self, home: Path) -> dict[str, str]:
        """The variables of a program on this desktop. Makes its folders under home."""

    def open_probe(self, picture: Image.Image) -> AbstractContextManager[Probe]: ...

    def require_private(self) -> None:
        """Raise unless the desktop refuses those who lack its credentials."""

    def share(self, port: int, password_file: Path) -> None:
        """Serve the screen over VNC, on loopback, for as long as the desktop lasts."""

    def require_alive(self) -> None:
        """Raise if one of its processes has ended. Cheap enough for a loop."""

    def require_healthy(self) -> None:
        """Raise unless each of its parts also answers."""

    def close(self) -> None: ...
