"""Turning each toolkit's tree into the one shape that locators see."""

import functools
import itertools
from collections.abc import Mapping

from desklane.desktop.gaps import OFFSCREEN
from desklane.desktop.linux.atspi.gtk4.normalize import normalize_gtk4
from desklane.desktop.linux.atspi.lazy_views import add_gap_to_quick_view, add_gaps_to_list_view
from desklane.desktop.linux.atspi.offscreen import mark_clipped
from desklane.desktop.linux.atspi.refs import Ref
from desklane.desktop.linux.atspi.roles import CELLS, NAMED_BY_CONTENT, content_of
from desklane.desktop.linux.atspi.toolkits import GTK3, GTK4, QT, Toolkit
from desklane.desktop.linux.atspi.widget import Widget
from desklane.records.tree import Node, Rect

_EMBEDDED_CHILD = "\ufffc"
_CONTAINERS = ("generic", "window", "dialog", "document", "group", "list", "table", "row")


def mend(top: Node, toolkit: Toolkit, widgets: Mapping[Ref, Widget]) -> None:
    """Bring the node of a window, and all below it, into shape."""
    _inline_embedded_text(top)
    own_mending = {GTK3: _mend_gtk3, GTK4: normalize_gtk4, QT: _mend_qt}.get(toolkit)
    # From the leaves up, since a name may come from what is inside.
    for node in reversed([top, *top.walk()]):
        if own_mending:
            own_mending(node)
        if node.role in ("table", "treegrid", "tree"):
            _group_into_rows(node, widgets)
        if not node.name and node.role in NAMED_BY_CONTENT:
            node.name = content_of(node)
        if toolkit is GTK4 and node.role == "scrollarea":
            add_gaps_to_list_view(node)
    if toolkit in (GTK3, GTK4, QT):
        mark_clipped(top, toolkit, None, scrolls=False)
    if toolkit in (GTK4, QT):
        _spread_disabled(top)


def _mend_gtk3(node: Node) -> None:
    if node.role == "tablist":
        # A page is inside its tab, whose text it would become.
        tabs = [child for child in node.children if child.role == "tab"]
        node.children += [page for tab in tabs for page in tab.children]
        for tab in tabs:
            tab.children = []
    if node.role == "dialog" and node.name == "File Chooser Widget":
        node.role = "group"  # It is only the inside of a dialog.
    for socket in node.children:
        if not socket.bounds and any(Ref.of(n).peer != Ref.of(node).peer for n in socket.children):
            _pin_web_view(socket, node)
    # WebKitGTK counts a field's content into a name that comes from a label around it.
    if node.role == "textbox" and node.text:
        node.name = node.name.removesuffix(f" {node.text}")


def _pin_web_view(socket: Node, parent: Node) -> None:
    """WebKitGTK moves a page's viewport along with its content. Put it where there is room."""
    plug, room = socket.children[0], parent.bounds
    if not (room and (told := plug.bounds)):
        return
    taken = [other.bounds for other in parent.children if other.bounds]
    lefts = [told.x, *(box.right for box in taken), room.x]
    tops = [told.y, room.bottom - told.height, *(box.bottom for box in taken), room.y]
    for x, y in itertools.product(lefts, tops):
        place = Rect(x, y, told.width, told.height)
        if room.intersect(place) == place and not any(box.intersect(place).area for box in taken):
            for viewport in (plug, *(n for n in plug.children if n.bounds == told)):
                viewport.bounds = place
            return


def _mend_qt(node: Node) -> None:
    if node.role == "tablist":
        for tab in node.children:
            if tab.role == "tab" and tab.name == node.name:
                tab.states = [*tab.states, "selected"]
        node.name = ""
    add_gap_to_quick_view(node)
    has_scrollbar = any(n.role == "scrollbar" for child in node.children for n in child.children)
    if node.role in ("generic", "group") and has_scrollbar and not node.children[0].name:
        node.role = "scrollarea"
    elif node.role == "generic" and node.name:
        node.role = "group"


def _group_into_rows(table: Node, widgets: Mapping[Ref, Widget]) -> None:
    """GTK 3 and Qt put the cells straight into the table."""

    def line_of(node: Node) -> int | None:
        if node.role not in CELLS:
            return None
        widget = widgets.get(Ref.of(node))
        if widget and widget.holder and widget.holder.row_length:
            return widget.index // widget.holder.row_length
        return node.bounds.y if node.bounds else None

    children: list[Node] = []
    for line, group in itertools.groupby(table.children, line_of):
        cells = list(group)
        if line is None:
            children += cells
            continue
        places = [cell.bounds for cell in cells if cell.bounds]
        row = Node(
            role="row",
            name="",
            states=[s for s in ("selected", OFFSCREEN) if all(s in c.states for c in cells)],
            bounds=functools.reduce(Rect.union, places) if places else None,
            ref=f"{cells[0].ref}#row",
            children=cells,
        )
        row.name = content_of(row)
        children.append(row)
    table.children = children


def _spread_disabled(top: Node) -> None:
    for node in (top, *top.walk()):
        if "disabled" in node.states:
            for child in node.children:
                child.states = list(dict.fromkeys([*child.states, "disabled"]))


def _inline_embedded_text(top: Node) -> None:
    """A browser leaves a placeholder in a text for each child element."""
    containers = []
    for node in reversed([top, *top.walk()]):
        if node.text and _EMBEDDED_CHILD in node.text:
            if not node.text.strip(_EMBEDDED_CHILD) and node.role in _CONTAINERS:
                containers.append(node)
            inner = (child.text or "" for child in node.children if child.role != "text")
            first, *rest = node.text.split(_EMBEDDED_CHILD)
            node.text = first + "".join(next(inner, "") + part for part in rest)
    # They have no text of their own, and a copy at every level would swell the state files.
    for node in containers:
        node.text = None
