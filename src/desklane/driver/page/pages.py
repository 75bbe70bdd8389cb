"""An app's web pages, each matched to the window that shows it."""

import contextlib
import itertools
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from desklane.desktop.protocol import NotRespondingError, Window
from desklane.driver.page.channels import (
    DebuggingPipe,
    DebuggingPort,
    PageError,
    PlaywrightClient,
    shared_client,
)
from desklane.driver.page.dom import STYLES, frame_ids, is_root, read_document, walk_dom
from desklane.driver.page.excerpt import Excerpt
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
        self.prefix = f"page-{number}/"
        self._session = self.run(page.context.new_cdp_session(page))
        self.excerpt = Excerpt(self._session, self.prefix)
        self._origin, self._scale = Point(0, 0), 1.0
        self._placed_for: tuple[Rect, int, int] | None = None
        self._is_reporting = False

    def listen(self, subscribe: Subscribe) -> None:
        """Subscribe to the page's events once, and wait until the earlier ones have arrived."""
        if not self._is_reporting:
            self._is_reporting = True
            self.run(subscribe(self._session))
        self.send("Runtime.evaluate", expression="0")

    def send(self, method: str, **parameters: Any) -> Any:
        return self.run(self._session.send(method, parameters))

    def inside(self, point: Point) -> tuple[float, float]:
        """Convert a point from the screen's pixels to the page's."""
        return (point.x - self._origin.x) / self._scale, (point.y - self._origin.y) / self._scale

    def read(
        self, free_windows: list[Window], list_views: ListViews, is_thorough: bool
    ) -> Node | None:
        """Return the page's tree if it shows, and take its window out of `free_windows`."""
        facts = self.send("Runtime.evaluate", expression=_PAGE_INFO, returnByValue=True)["result"]
        title, width, height, self._scale, is_shown = facts.get("value") or ("", 0, 0, 1, False)
        if not (is_shown and free_windows):
            return None
        width, height = round(width * self._scale), round(height * self._scale)

        def distance(window: Window) -> tuple[bool, int]:
            spare = abs(window.bounds.width - width) + abs(window.bounds.height - height)
            return not (title and title in window.title), spare

        free_windows.remove(window := min(free_windows, key=distance))
        self._place(window, width, height, list_views)
        view = Rect(*self._origin, width, height)
        excerpt = self.run(self.excerpt.read(view, self._scale, is_thorough=is_thorough))
        document = excerpt or self._read_whole(view)
        document.name = title
        return Node(
            role="window",
            name=window.title,
            bounds=window.bounds,
            ref=f"{self.prefix}window",
            children=[document],
        )

    def _read_whole(self, view: Rect) -> Node:
        snapshot = self.send("DOMSnapshot.captureSnapshot", computedStyles=list(STYLES))
        trees = (self.send("Accessibility.getFullAXTree", frameId=id) for id in frame_ids(snapshot))
        ax_nodes = [node for tree in trees for node in tree["nodes"]]
        return read_document(snapshot, ax_nodes, view, self.prefix, self._scale)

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

    def matching(self, selector: str) -> set[str]:
        """Return the refs of what a selector finds in the page, its frames and its shadow roots."""
        nodes = [*walk_dom(self.send("DOM.getDocument", depth=-1, pierce=True)["root"])]
        backend_ids = {node["nodeId"]: node["backendNodeId"] for node in nodes}
        found: list[int] = []
        try:
            for root in filter(is_root, nodes):
                answer = self.send("DOM.querySelectorAll", nodeId=root["nodeId"], selector=selector)
                found += answer["nodeIds"]
        except PageError as error:
            if "DOM Error while querying" in error.cause:
                raise ActionError(f"{selector!r} is no CSS selector") from None
            raise
        self.excerpt.selector = selector
        # An element that is newer than the list of nodes is newer than the tree too.
        return {f"{self.prefix}{backend_ids[one]}" for one in found if one in backend_ids}

    def ref_at(self, point: Point) -> str:
        """Return the ref of the element that a click at this point of the screen would hit."""
        metrics = self.send("Page.getLayoutMetrics")
        # The Chromium in Qt 5 has only the second.
        view = metrics.get("cssLayoutViewport") or metrics["layoutViewport"]
        x, y = self.inside(point)
        x, y = int(x + view["pageX"]), int(y + view["pageY"])
        hit = self.send("DOM.getNodeForLocation", x=x, y=y)
        return f"{self.prefix}{hit['backendNodeId']}"

    def call_on(self, node: Node, script: str, argument: object) -> Any:
        """Call a JavaScript function with the node's element as `this`, and return its result."""
        number = node.ref.removeprefix(self.prefix)
        if number.isdecimal():
            element = self.send("DOM.resolveNode", backendNodeId=int(number))["object"]
        else:  # The window or the document, which we made up.
            element = self.send("Runtime.evaluate", expression="document.body")["result"]
        answer = self.send(
            "Runtime.callFunctionOn",
            functionDeclaration=script,
            objectId=element["objectId"],
            arguments=[{"value": argument}],
            returnByValue=True,
            userGesture=True,
        )
        if "exceptionDetails" in answer:
            raise PageError(f"{node} raised {answer['result'].get('description')}")
        return answer["result"].get("value")


class Pages:
    """All pages of one app. It connects to them on first use."""

    def __init__(self, channel: DebuggingPipe | DebuggingPort, list_views: ListViews) -> None:
        self._channel, self._list_views = channel, list_views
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
        self.holding(gap).excerpt.text = text

    def has_moved(self, node: Node) -> bool:
        tree = self.tree("", self._last_windows)
        return not tree or all((n.ref, n.bounds) != (node.ref, node.bounds) for n in tree.walk())

    def scroll_to(self, node: Node) -> bool:
        with contextlib.suppress(PageError):
            self.holding(node).call_on(node, _SCROLL_TO, None)
        return True

    def ref_at(self, document: Node, point: Point) -> str | None:
        page = self.holding(document)
        with contextlib.suppress(PageError):
            return page.ref_at(point)
        return None

    def matching(self, selector: str) -> set[str]:
        refs: set[str] = set()
        for page in self._pages.values():
            with contextlib.suppress(PageError):
                refs |= page.matching(selector)
        return refs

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
        contexts = self._browser.contexts if self._browser else []
        return [page for context in contexts for page in context.pages]
