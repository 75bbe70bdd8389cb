"""Builds a widget tree from Chromium's DOM snapshot and its accessibility tree."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from desklane.desktop.gaps import OFFSCREEN, new_gap
from desklane.desktop.protocol import Attribute
from desklane.driver.query import text_of
from desklane.records.tree import ROLES, Node, Point, Rect
from desklane.text import one_line

STYLES = (
    *("visibility", "overflow-x", "overflow-y", "position", "display"),
    *("border-left-width", "border-top-width", "padding-left", "padding-top"),
)
_ELEMENT, _TEXT, _DOCUMENT = 1, 3, 9
_FRAME_TAGS = ("IFRAME", "FRAME", "WEBVIEW", "EMBED")
_OUR_ROLES = {
    "Canvas": "canvas",
    "grid": "table",
    "gridcell": "cell",
    "image": "img",
    "searchbox": "textbox",
}
_FLAGS = ("disabled", "expanded", "focusable", "focused", "modal", "multiline", "selected")
# By the ref of a node, and the attribute's name.
Attributes = dict[tuple[str, Attribute], str]


class _Holder(NamedTuple):
    """Our node that takes the children of a DOM node, and the area in which they can show."""

    node: Node
    clip: Rect
    # They lie in a box with no room, which no scrolling opens.
    is_folded: bool = False


def frame_ids(snapshot: Any) -> list[str]:
    """Return the frames of a snapshot, which are those that share the page's process."""
    return [snapshot["strings"][document["frameId"]] for document in snapshot["documents"]]


def walk_dom(root: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the nodes of an answer to DOM.getDocument, but not the insides of built-in controls."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += [*node.get("children", []), *filter(None, [node.get("contentDocument")])]
        pending += [r for r in node.get("shadowRoots", []) if r["shadowRootType"] != "user-agent"]


def is_root(dom_node: dict[str, Any]) -> bool:
    """Return whether a DOM node is a document or a shadow root."""
    return dom_node["nodeType"] == _DOCUMENT or "shadowRootType" in dom_node


def read_document(
    snapshot: Any, ax_nodes: list[Any], view: Rect, clip: Rect, prefix: str, scale: float
) -> tuple[Node, Attributes]:
    """Return a tree of all that a page draws at `view`. What lies outside `clip` is offscreen."""
    root = Node(role="document", name="", bounds=view, ref=f"{prefix}document", children=[])
    reader = _DocumentReader(snapshot, ax_nodes, prefix, scale)
    reader.read(0, _Holder(root, clip), Point(view.x, view.y))
    for node in reversed([root, *root.walk()]):
        _join_text(node, reader.inline)
    return root, reader.attributes


class _DocumentReader:
    """Turns the documents of one snapshot into nodes, and notes which of them are inline."""

    def __init__(self, snapshot: Any, ax_nodes: list[Any], prefix: str, scale: float) -> None:
        self._strings, self._documents = snapshot["strings"], snapshot["documents"]
        self._ax_nodes = {ax["backendDOMNodeId"]: ax for ax in ax_nodes if "backendDOMNodeId" in ax}
        self._prefix, self._scale = prefix, scale
        self.inline: set[str] = set()
        self.attributes: Attributes = {}

    def read(self, number: int, top: _Holder, corner: Point) -> None:
        strings, document = self._strings, self._documents[number]
        nodes, layout = document["nodes"], document["layout"]
        boxes = {index: place for place, index in reversed(list(enumerate(layout["nodeIndex"])))}
        framed = nodes.get("contentDocumentIndex", {"index": [], "value": []})
        frames = dict(zip(framed["index"], framed["value"], strict=True))
        left, upper = corner.x - document["scrollOffsetX"], corner.y - document["scrollOffsetY"]
        holders = {-1: top}
        for index, parent_index in enumerate(nodes["parentIndex"]):
            holder = holders[index] = holders[parent_index]
            kind, tag = nodes["nodeType"][index], strings[nodes["nodeName"][index]]
            if index not in boxes or kind not in (_ELEMENT, _TEXT) or tag in ("HTML", "BODY"):
                continue
            values = (strings[i] for i in layout["styles"][boxes[index]])
            style = dict(zip(STYLES, values, strict=True))
            x, y, width, height = layout["bounds"][boxes[index]]
            whole = Rect(round(left + x), round(upper + y), round(width), round(height))
            if kind == _ELEMENT and style["position"] in ("fixed", "absolute"):
                holder = top._replace(node=holder.node)
            shown = whole.intersect(holder.clip)
            if is_drawn := whole.area and style["visibility"] == "visible" and not holder.is_folded:
                node = self._node(nodes, index)
                node.bounds = shown if shown.area else whole
                node.states = node.states if shown.area else [*node.states, OFFSCREEN]
                holder.node.children.append(node)
                holder = holder._replace(node=node)
                if kind == _TEXT or (style["display"].startswith("inline") and tag != "BR"):
                    self.inline.add(node.ref)
            if {style["overflow-x"], style["overflow-y"]} != {"visible"}:
                holder = _Holder(holder.node, shown, holder.is_folded or not whole.area)
            holders[index] = holder
            if is_drawn and index in frames:
                inner_corner = self._inner_corner(whole, style)
                self.read(frames[index], holder._replace(clip=shown), inner_corner)
            elif is_drawn and tag in _FRAME_TAGS:
                reason = "into a frame that another process shows, and that gave no answer"
                holder.node.children.append(gap := new_gap("page", reason))
                gap.bounds = Rect(*self._inner_corner(whole, style), whole.width, whole.height)

    def _node(self, nodes: Any, index: int) -> Node:
        strings, backend_id = self._strings, nodes["backendNodeId"][index]
        if nodes["nodeType"][index] == _TEXT:
            node = _text(strings[nodes["nodeValue"][index]])
        else:
            node = _element(self._ax_nodes.get(backend_id, {}))
        tag = strings[nodes["nodeName"][index]]
        parts = [strings[i] if i >= 0 else "" for i in nodes["attributes"][index]]
        written = dict(zip(parts[::2], parts[1::2], strict=True))
        if tag == "INPUT" and written.get("type", "").lower() == "password":
            node.states = [*node.states, "password"]
        if tag == "CANVAS" and node.role == "generic":
            node.role = "canvas"
        node.ref = f"{self._prefix}{backend_id}"
        description = self._ax_nodes.get(backend_id, {}).get("description", {})
        self.attributes |= {
            (node.ref, "description"): description.get("value", ""),
            (node.ref, "placeholder"): written.get("placeholder", ""),
            (node.ref, "test_id"): written.get("data-testid", ""),
        }
        return node

    def _inner_corner(self, frame: Rect, style: dict[str, str]) -> Point:
        def inset(side: str) -> int:
            lengths = (style[f"border-{side}-width"], style[f"padding-{side}"])
            pixels = (float(length[:-2]) for length in lengths if length.endswith("px"))
            return round(sum(pixels) * self._scale)

        return Point(frame.x + inset("left"), frame.y + inset("top"))


def _join_text(node: Node, inline: set[str]) -> None:
    """Give a node its children's text, where inline ones run together as in un<b>saved</b>."""
    if node.text is None and any(child.ref in inline for child in node.children):
        parts = [(child.text or text_of(child), child.ref in inline) for child in node.children]
        node.text = "".join(text if runs_on else f" {text} " for text, runs_on in parts)
    node.children = [child for child in node.children if child.role != "text" or child.name]
    if node.role == "row":
        node.name = node.name or one_line(text_of(node))


def _text(content: str) -> Node:
    return Node(role="text", name=content.strip(), text=content, children=[])


def _element(ax: dict[str, Any]) -> Node:
    def value_of(key: str) -> Any:
        return ax.get(key, {}).get("value")

    if ax.get("ignored", True):
        return Node(role="generic", name="", children=[])
    role = _OUR_ROLES.get(value_of("role"), value_of("role"))
    flags = {entry["name"]: entry["value"].get("value") for entry in ax.get("properties", [])}
    states = [flag for flag in _FLAGS if flags.get(flag)]
    states += [flag for flag in ("checked", "pressed") if flags.get(flag) == "true"]
    if flags.get("checked") == "mixed":
        states.append("mixed")
    if flags.get("editable") and not flags.get("readonly"):
        states.append("editable")
    name = (value_of("name") or "").strip()
    is_control = name and flags.get("focusable") and role not in ROLES
    role = "group" if is_control else role if role in ROLES else "generic"
    node = Node(role=role, name=name, states=states, children=[])
    if isinstance(value := value_of("value"), int | float):
        node.value = value
        node.text = f"{value:.15g}" if node.role == "spinbutton" else None
    elif value is not None or node.role == "textbox":
        node.text = value or ""
    return node
