"""From Chromium's snapshot of a document, and its accessibility tree, to our nodes."""

import itertools
from typing import Any

from desklane.driver.query import text_of
from desklane.records.tree import ROLES, Node, Rect
from desklane.text import one_line

STYLES = ("visibility", "overflow-x", "overflow-y", "position", "display")
_ELEMENT, _TEXT = 1, 3
_OUR_ROLES = {
    "Canvas": "canvas",
    "grid": "table",
    "gridcell": "cell",
    "image": "img",
    "searchbox": "textbox",
}
_FLAGS = ("disabled", "expanded", "focusable", "focused", "modal", "multiline", "selected")


def read_document(snapshot: Any, ax_nodes: list[Any], view: Rect, prefix: str) -> Node:
    """Each element and text of the main frame that is drawn in `view`, the page's place."""
    strings, document = snapshot["strings"], snapshot["documents"][0]
    nodes, layout = document["nodes"], document["layout"]
    boxes = {index: place for place, index in reversed(list(enumerate(layout["nodeIndex"])))}
    meanings = {ax["backendDOMNodeId"]: ax for ax in ax_nodes if "backendDOMNodeId" in ax}
    left, top = view.x - document["scrollOffsetX"], view.y - document["scrollOffsetY"]
    root = Node(role="document", name="", bounds=view, ref=f"{prefix}document", children=[])
    # For each DOM node: our node that takes its children, and the area that they can show in.
    holders: dict[int, tuple[Node, Rect]] = {-1: (root, view)}
    inline: set[str] = set()
    for index, parent_index in enumerate(nodes["parentIndex"]):
        parent, clip = holders[index] = holders[parent_index]
        kind, tag = nodes["nodeType"][index], strings[nodes["nodeName"][index]]
        if index not in boxes or kind not in (_ELEMENT, _TEXT) or tag in ("HTML", "BODY"):
            continue
        box = boxes[index]
        visibility, *overflows, position, display = (strings[i] for i in layout["styles"][box])
        x, y, width, height = layout["bounds"][box]
        whole = Rect(round(left + x), round(top + y), round(width), round(height))
        if kind == _ELEMENT and position in ("fixed", "absolute"):
            clip = view
        bounds = whole.intersect(clip)
        if bounds.area and visibility == "visible":
            backend_id = nodes["backendNodeId"][index]
            node = _text(strings[nodes["nodeValue"][index]]) if kind == _TEXT else None
            node = node or _element(meanings.get(backend_id, {}))
            attributes = [strings[i].lower() for i in nodes["attributes"][index] if i >= 0]
            if tag == "INPUT" and ("type", "password") in itertools.pairwise(attributes):
                node.states = [*node.states, "password"]
            node.bounds, node.ref = bounds, f"{prefix}{backend_id}"
            parent.children.append(node)
            parent = node
            if kind == _TEXT or (display.startswith("inline") and tag != "BR"):
                inline.add(node.ref)
        holders[index] = parent, clip if set(overflows) == {"visible"} else bounds
    for node in reversed([root, *root.walk()]):
        _join_text(node, inline)
    return root


def _join_text(node: Node, inline: set[str]) -> None:
    """Inline elements run into each other, as in un<b>saved</b>."""
    if node.text is None and any(child.ref in inline for child in node.children):
        parts = [(child.text or text_of(child), child.ref in inline) for child in node.children]
        node.text = "".join(text if runs_on else f" {text} " for text, runs_on in parts)
    node.children = [child for child in node.children if child.role != "text" or child.name]
    if node.role == "row":
        node.name = node.name or one_line(text_of(node))


def _text(content: str) -> Node:
    return Node(role="text", name=content.strip(), text=content, children=[])


def _element(ax: dict[str, Any]) -> Node:
    def told(key: str) -> Any:
        return ax.get(key, {}).get("value")

    if ax.get("ignored", True):
        return Node(role="generic", name="", children=[])
    role = _OUR_ROLES.get(told("role"), told("role"))
    flags = {entry["name"]: entry["value"].get("value") for entry in ax.get("properties", [])}
    states = [flag for flag in _FLAGS if flags.get(flag)]
    states += [flag for flag in ("checked", "pressed") if flags.get(flag) == "true"]
    states += ["mixed"] * (flags.get("checked") == "mixed")
    states += ["editable"] * bool(flags.get("editable") and not flags.get("readonly"))
    name = (told("name") or "").strip()
    is_control = name and flags.get("focusable") and role not in ROLES
    node = Node(
        role="group" if is_control else role if role in ROLES else "generic",
        name=name,
        states=states,
        children=[],
    )
    if isinstance(value := told("value"), int | float):
        node.value = value
        node.text = f"{value:.15g}" if node.role == "spinbutton" else None
    elif value is not None or node.role == "textbox":
        node.text = value or ""
    return node
