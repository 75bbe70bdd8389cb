"""An app's web pages, each matched to the window that shows it."""

import contextlib
import itertools
from collections import ChainMap
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from desklane.desktop.keys import MODIFIERS
from desklane.desktop.protocol import DEADLINE, Attribute, Button, NotRespondingError, Window
from desklane.driver.page.channels import (
    DebuggingPipe,
    DebuggingPort,
    PageError,
    PlaywrightClient,
    shared_client,
)
from desklane.driver.page.dialogs import Dialogs
from desklane.driver.page.frames import Frame
from desklane.errors import ActionError
from desklane.records.tree import Node, Point, Rect

if TYPE_CHECKING:
    from playwright import async_api

Subscribe = Callable[["async_api.CDPSession"], Coroutine[Any, Any, None]]
# Returns the areas of the screen in which the app's widgets show pages, where that is known.
ListViews = Callable[[], list[Rect]]
_ROUNDING = 4
_PAGE_INFO = (
    "[document.title, innerWidth, innerHeight, devicePixelRatio, !document.hidden"
    " && document.readyState != 'loading' && !!document.body?.hasChildNodes()]"
)
_SCROLL_TO = """function () {
    const element = this instanceof Element ? this : this.parentElement;
    element.scrollIntoView({block: "center", inline: "nearest", behavior: "instant"});
}"""


class Page:
    """One web page, and where it lies on the screen."""

    def __init__(self, client: PlaywrightClient, page: "async_api.Page", number: int) -> None:
        crash: Future[None] = Future()
        page.once("crash", lambda _: crash.set_result(None))
        self.run = partial(client.run, crash=crash)
        self.mouse, self.keyboard = page.mouse, page.keyboard
        self.held_buttons: set[Button] = set()
        self._held_keys: set[str] = set()
        self.prefix = f"page-{number}/"
        self._page, self._session = page, self.run(page.context.new_cdp_session(page))
        self._top = Frame(self.run, self._session, self.prefix)
        self._remote: dict[tuple[async_api.Frame, str], Frame] = {}
        self._frame_numbers = itertools.count(1)
        self.send, self.inside = self._top.send, self._top.inside
        self._origin = Point(0, 0)
        self._placed_for: tuple[Rect, int, int] | None = None
        self._is_reporting = False

    def button(self, button: Button, *, down: bool) -> None:
        self.held_buttons = self.held_buttons | {button} if down else self.held_buttons - {button}
        self.run((self.mouse.down if down else self.mouse.up)(button=button))

    def key(self, key: str, *, down: bool) -> None:
        if down != (key in self._held_keys):
            self.run((self.keyboard.down if down else self.keyboard.up)(key))
            self._held_keys ^= {key}

    def press(self, modifiers: list[str], key: str, delay_ms: float) -> None:
        timeout = DEADLINE + delay_ms / 1000
        if len(key) == 1 and not modifiers:
            # Unlike `press`, this takes a character that no key has.
            self.run(self.keyboard.type(key, delay=delay_ms), timeout)
        else:
            chord = [*(name for name in modifiers if name not in self._held_keys), key]
            self.run(self.keyboard.press("+".join(chord), delay=delay_ms), timeout)
        self._held_keys.discard(key)

    @contextlib.contextmanager
    def only_modifiers(self, wanted: Sequence[str] | None) -> Iterator[None]:
        """Hold only these modifiers within the block. With None, those that are held stay so."""
        before = set(self._held_keys)
        for name in MODIFIERS:
            self.key(name, down=name in (before if wanted is None else wanted))
        try:
            yield
        finally:
            with contextlib.suppress(PageError):  # The click may have closed the page.
                for name in MODIFIERS:
                    self.key(name, down=name in before)

    def listen(self, subscribe: Subscribe) -> None:
        """Subscribe to the page's events once, and wait until the earlier ones have arrived."""
        if not self._is_reporting:
            self._is_reporting = True
            self.run(subscribe(self._session))
        self.send("Runtime.evaluate", expression="0")

    def read(
        self, free_windows: list[Window], list_views: ListViews, is_thorough: bool
    ) -> Node | None:
        """Return the page's tree if it shows, and take its window out of `free_windows`."""
        facts = self.send("Runtime.evaluate", expression=_PAGE_INFO, returnByValue=True)["result"]
        title, width, height, scale, is_shown = facts.get("value") or ("", 0, 0, 1, False)
        if not (is_shown and free_windows):
            return None
        width, height = round(width * scale), round(height * scale)

        def distance(window: Window) -> tuple[bool, int]:
            spare = abs(window.bounds.width - width) + abs(window.bounds.height - height)
            return not (title and title in window.title), spare

        free_windows.remove(window := min(free_windows, key=distance))
        self._place(window, width, height, list_views)
        view = Rect(*self._origin, width, height)
        document = self._top.read(view, view, scale, self._frames_elsewhere, is_thorough)
        document.name = title
        return Node(
            role="window",
            name=window.title,
            bounds=window.bounds,
            ref=f"{self.prefix}window",
            children=[document],
        )

    def _place(self, window: Window, width: int, height: int, list_views: ListViews) -> None:
        """Work out where the page's corner is on the screen."""
        if self._placed_for == (window.bounds, width, height):
            return
        for view in list_views():
            is_as_big = abs(view.width - width) + abs(view.height - height) <= _ROUNDING
            if is_as_big and window.bounds.contains(view.centre):
                self._origin, self._placed_for = (
                    Point(view.x, view.y),
                    (window.bounds, width, height),
                )
                return
        # A browser's own parts are above the page, and its border is the same on the other sides.
        border = max(window.bounds.width - width, 0) // 2
        self._origin = Point(window.bounds.x + border, window.bounds.bottom - border - height)
        self._placed_for = None

    def frame_of(self, node: Node) -> Frame:
        return next((f for f in self.frames() if node.ref.startswith(f.prefix)), self._top)

    def frames(self) -> list[Frame]:
        return [self._top, *self._top.descendants()]

    def ref_at(self, point: Point) -> str:
        return self._top.ref_at(point)

    def _frames_elsewhere(self) -> dict[str, Frame]:
        """Return the frames that have a process of their own, by their ids."""
        known, self._remote = self._remote, {}
        for frame in self._page.frames[1:]:
            # A frame gets another process when it goes to another site.
            if (key := (frame, frame.url)) in known:
                self._remote[key] = known[key]
                continue
            with contextlib.suppress(PageError):  # Playwright refuses one in its parent's process.
                session = self.run(self._page.context.new_cdp_session(frame))
                prefix = f"{self.prefix}frame-{next(self._frame_numbers)}/"
                self._remote[key] = Frame(self.run, session, prefix)
        return {frame.id(): frame for frame in self._remote.values()}


class Pages:
    """All pages of one app. It connects to them on first use."""

    def __init__(
        self, channel: DebuggingPipe | DebuggingPort, list_views: ListViews, dialogs: Dialogs
    ) -> None:
        self._channel, self._list_views, self._dialogs = channel, list_views, dialogs
        self._browser: async_api.Browser | None = None
        self._pages: dict[async_api.Page, Page] = {}
        self._numbers = itertools.count(1)
        self._last_windows: Sequence[Window] = ()

    def listen(self, subscribe: Subscribe) -> bool:
        """Subscribe to each page's events, and return whether any page reports them."""
        is_reporting = False
        for page in self._open_pages():
            with contextlib.suppress(PageError):
                self._attached(page).listen(subscribe)
                is_reporting = True
        return is_reporting

    def tree(self, name: str, windows: Sequence[Window], is_thorough: bool = False) -> Node | None:
        """Return the tree of all pages, or None before the app answers and after it has gone."""
        pages = self._open_pages()
        if not (self._browser and self._browser.is_connected()):
            return None
        self._last_windows = windows
        free = [window for window in windows if not window.is_popup]
        root = Node(role="application", name=name, children=[])
        for page in pages:
            # It may close, or go to another address, while we read.
            with contextlib.suppress(PageError):
                top = self._attached(page).read(free, self._list_views, is_thorough)
                root.children += filter(None, [top])
        return root

    def search(self, gap: Node, text: str) -> None:
        """Have later trees include the rows of a big page that show a text."""
        self.holding(gap).frame_of(gap).excerpt.text = text

    def has_moved(self, node: Node) -> bool:
        tree = self.tree("", self._last_windows)
        return not tree or all((n.ref, n.bounds) != (node.ref, node.bounds) for n in tree.walk())

    def scroll_to(self, node: Node) -> bool:
        with contextlib.suppress(PageError):
            self.holding(node).frame_of(node).call_on(node, _SCROLL_TO, None)
        return True

    def ref_at(self, document: Node, point: Point) -> str | None:
        page = self.holding(document)
        with contextlib.suppress(PageError):
            return page.ref_at(point)
        return None

    def matching(self, selector: str) -> set[str]:
        refs: set[str] = set()
        for frame in (frame for page in self._pages.values() for frame in page.frames()):
            with contextlib.suppress(PageError):
                refs |= frame.matching(selector)
        return refs

    def attributes(self, nodes: Sequence[Node], name: Attribute) -> list[str | None]:
        frames = [frame for page in self._pages.values() for frame in page.frames()]
        known = ChainMap(*(frame.attributes for frame in frames))
        return [known.get((node.ref, name), "") for node in nodes]

    def holding(self, node: Node) -> Page:
        for page in self._pages.values():
            if node.ref.startswith(page.prefix):
                return page
        raise ActionError("that window shows no page")

    def close(self) -> None:
        if self._browser:
            with contextlib.suppress(PageError, NotRespondingError):
                shared_client().run(self._browser.close(), 2)

    def _attached(self, page: "async_api.Page") -> Page:
        if page not in self._pages:
            self._pages[page] = Page(shared_client(), page, next(self._numbers))
        return self._pages[page]

    def _open_pages(self) -> list["async_api.Page"]:
        if not self._browser:
            client, address = shared_client(), self._channel.address()
            self._browser = client.connect(address) if address else None
            if self._browser:
                client.run(self._answer_dialogs(self._browser))
        contexts = self._browser.contexts if self._browser else []
        return [page for context in contexts for page in context.pages]

    async def _answer_dialogs(self, browser: "async_api.Browser") -> None:
        for context in browser.contexts:
            context.on("dialog", self._dialogs.answer)
