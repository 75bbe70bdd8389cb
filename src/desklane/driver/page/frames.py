"""A page, or a frame from another site, with the frames that share its process."""

import contextlib
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any

from desklane.desktop.gaps import is_gap
from desklane.driver.page.channels import PageError
from desklane.driver.page.dom import STYLES, Attributes, frame_ids, is_root, read_document, walk_dom
from desklane.driver.page.excerpt import Excerpt
from desklane.errors import ActionError
from desklane.records.tree import Node, Point, Rect

if TYPE_CHECKING:
    from playwright import async_api

Run = Callable[[Coroutine[Any, Any, Any]], Any]
# Returns the page's frames that have a process of their own, by their ids.
ListFrames = Callable[[], dict[str, "Frame"]]


class Frame:
    """The documents that one CDP session reaches. The refs of their nodes start with `prefix`."""

    def __init__(self, run: Run, session: "async_api.CDPSession", prefix: str) -> None:
        self._run, self._session, self.prefix = run, session, f"{prefix}node-"
        self.excerpt = Excerpt(session, self.prefix)
        # These are as of the last read. An inner frame goes by the ref of its element.
        self.attributes: Attributes = {}
        self._inner: dict[str, Frame] = {}
        self._origin, self._scale = Point(0, 0), 1.0

    def send(self, method: str, **parameters: Any) -> Any:
        return self._run(self._session.send(method, parameters))

    def id(self) -> str:
        with contextlib.suppress(PageError):
            return str(self.send("Page.getFrameTree")["frameTree"]["frame"]["id"])
        return ""

    def descendants(self) -> Iterator["Frame"]:
        for inner in self._inner.values():
            yield inner
            yield from inner.descendants()

    def inside(self, point: Point) -> tuple[float, float]:
        """Convert a point from the screen's pixels to its own."""
        return (point.x - self._origin.x) / self._scale, (point.y - self._origin.y) / self._scale

    def read(
        self, view: Rect, clip: Rect, scale: float, list_frames: ListFrames, is_thorough: bool
    ) -> Node:
        """Return its document, which lies at `view` and shows within `clip`."""
        self._origin, self._scale, self._inner = Point(view.x, view.y), scale, {}
        excerpt = self.excerpt.read(view, clip, scale, is_thorough=is_thorough)
        document, self.attributes = self._run(excerpt) or self._read_whole(view, clip)
        for holder in [*document.walk()]:
            # Only the gap for a frame has bounds.
            if holder.children and is_gap(gap := holder.children[-1]) and (area := gap.bounds):
                gap.bounds = None
                with contextlib.suppress(PageError):
                    if inner := self._frame_in(holder, list_frames):
                        shown = clip.intersect(holder.bounds or area)
                        content = inner.read(area, shown, scale, list_frames, is_thorough)
                        holder.children[-1:], self._inner[holder.ref] = content.children, inner
        return document

    def _read_whole(self, view: Rect, clip: Rect) -> tuple[Node, Attributes]:
        snapshot = self.send("DOMSnapshot.captureSnapshot", computedStyles=list(STYLES))
        trees = (self.send("Accessibility.getFullAXTree", frameId=id) for id in frame_ids(snapshot))
        ax_nodes = [node for tree in trees for node in tree["nodes"]]
        return read_document(snapshot, ax_nodes, view, clip, self.prefix, self._scale)

    def _frame_in(self, element: Node, list_frames: ListFrames) -> "Frame | None":
        number = int(element.ref.removeprefix(self.prefix))
        described = self.send("DOM.describeNode", backendNodeId=number)["node"]
        return list_frames().get(described.get("frameId"))

    def matching(self, selector: str) -> set[str]:
        """Return the refs of what a selector finds in its documents and their shadow roots."""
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
        inner = self._inner.get(ref := f"{self.prefix}{hit['backendNodeId']}")
        return inner.ref_at(point) if inner else ref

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
