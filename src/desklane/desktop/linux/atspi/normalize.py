"""Turning each toolkit's tree into the one shape that locators see.

Bounds are scaled to the screen's pixels, roles and names are corrected, and a view that makes
widgets only for what is near its viewport gets gaps for the rest.
"""

import functools
import itertools
from collections.abc import Mapping, Sequence

from desklane.desktop.gaps import OFFSCREEN, new_gap
from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.gtk4.normalize import normalize_gtk4
from desklane.desktop.linux.atspi.offscreen import mark_clipped
from desklane.desktop.linux.atspi.roles import CELLS, NAMED_BY_CONTENT, content_of
from desklane.desktop.linux.atspi.widget import CHROMIUM, GTK3, GTK4, QT, Toolkit, Widget
from desklane.desktop.protocol import Window
from desklane.records.tree import Node, Rect

_LIST_ROLES = ("list", "listbox")
# How far beyond its view a list of Qt Quick makes its rows.
_QUICK_CACHE_PIXELS = 320

_EMBEDDED_CHILD = "\ufffc"
_CONTAINERS = ("generic", "window", "dialog", "document", "group", "list", "table", "row")


def normalize_window(top: Node, toolkit: Toolkit, widgets: Mapping[Ref, Widget]) -> None:
    """Correct the roles, names, rows and states of a window's node and all below it."""
    _inline_embedded_text(top)
    normalize_node = {GTK3: _normalize_gtk3, GTK4: normalize_gtk4, QT: _normalize_qt}.get(toolkit)
    # From the leaves up, since a name may come from what is inside.
    for node in reversed([top, *top.walk()]):
        if normalize_node:
            normalize_node(node)
        if node.role in ("table", "treegrid", "tree"):
            _group_into_rows(node, widgets)
        if not node.name and node.role in NAMED_BY_CONTENT:
            node.name = content_of(node)
        if toolkit is GTK4 and node.role == "scrollarea":
            _add_gaps_to_list_view(node)
    if toolkit in (GTK3, GTK4, QT):
        mark_clipped(top, toolkit, None, scrolls=False)
    if toolkit in (GTK4, QT):
        _spread_disabled(top)


def _normalize_gtk3(node: Node) -> None:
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
    """Move a page's viewport to where there is room. WebKitGTK moves it with its content."""
    plug, room = socket.children[0], parent.bounds
    if not (room and (reported := plug.bounds)):
        return
    taken = [other.bounds for other in parent.children if other.bounds]
    lefts = [reported.x, *(box.right for box in taken), room.x]
    tops = [reported.y, room.bottom - reported.height, *(box.bottom for box in taken), room.y]
    for x, y in itertools.product(lefts, tops):
        rect = Rect(x, y, reported.width, reported.height)
        if room.intersect(rect) == rect and not any(box.intersect(rect).area for box in taken):
            for viewport in (plug, *(n for n in plug.children if n.bounds == reported)):
                viewport.bounds = rect
            return


def _normalize_qt(node: Node) -> None:
    if node.role == "tablist":
        for tab in node.children:
            if tab.role == "tab" and tab.name == node.name:
                tab.states = [*tab.states, "selected"]
        node.name = ""
    _add_gap_to_quick_view(node)
    has_scrollbar = any(n.role == "scrollbar" for child in node.children for n in child.children)
    if node.role in ("generic", "group") and has_scrollbar and not node.children[0].name:
        node.role = "scrollarea"
    elif node.role == "generic" and node.name:
        node.role = "group"


def _group_into_rows(table: Node, widgets: Mapping[Ref, Widget]) -> None:
    """Put cells in rows. GTK 3 and Qt put them straight into the table."""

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
        rects = [cell.bounds for cell in cells if cell.bounds]
        row = Node(
            role="row",
            name="",
            states=[s for s in ("selected", OFFSCREEN) if all(s in c.states for c in cells)],
            bounds=functools.reduce(Rect.union, rects) if rects else None,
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
    """Replace the placeholder that a browser leaves in a text for each child element."""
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


def to_pixels(top: Node, toolkit: Toolkit, windows: Sequence[Window], scale: int) -> None:
    """Scale a window's bounds from the toolkit's own units to the screen's pixels."""
    if scale == 1 or not (rect := top.bounds):
        return

    def misfit(factor: int) -> float:
        sizes = ((w.bounds.width, w.bounds.height) for w in windows)
        gaps = (abs(w - rect.width * factor) + abs(h - rect.height * factor) for w, h in sizes)
        return min(gaps, default=0)

    # An app may ignore the scale, or count in pixels already.
    if misfit(scale) <= misfit(1):
        _multiply(top, toolkit, scale)


def _multiply(node: Node, toolkit: Toolkit, scale: int) -> None:
    if toolkit is CHROMIUM and node.role == "document":
        return  # Unlike the window around it, a page counts in pixels.
    if rect := node.bounds:
        node.bounds = Rect(*(n * scale for n in (rect.x, rect.y, rect.width, rect.height)))
    for child in node.children:
        _multiply(child, toolkit, scale)


def _add_gaps_to_list_view(area: Node) -> None:
    """Mark where a GTK 4 list view has more rows. It makes widgets only for those in view."""
    bars = [bar for bar in area.children if bar.role == "scrollbar" and bar.bounds]
    upright = [bar for bar in bars if bar.bounds and bar.bounds.height > bar.bounds.width]
    content = [child for child in area.children if child.role != "scrollbar"]
    # A clamp may lie around it, and a column view has its header first.
    while len(content) == 1 and content[0].role == "generic":
        content = content[0].children
    if not (upright and area.bounds and len(content) == 1):
        return
    view = content[0]
    if view.role not in (*_LIST_ROLES, "table") or not (view.bounds and view.children):
        return
    if view.bounds.height > area.bounds.height:
        return  # A list box, which has a widget for every row.
    body = view.children[-1] if view.children[-1].role == "generic" else view
    last = body.children[-1].bounds if body.children else None
    reason = f"the rows of {view} that are scrolled away, which GTK 4 makes only when they show"
    if is_scrolled := bool(upright[0].value):
        body.children.insert(0, new_gap("rows", reason))
    if not (is_scrolled and last and last.bottom <= area.bounds.bottom):
        body.children.append(new_gap("rows", reason))


def _add_gap_to_quick_view(node: Node) -> None:
    """Mark where a Qt Quick view has more. It hides what lies past the window's edge."""
    if not (area := node.bounds) or node.role in _LIST_ROLES:
        return
    parts = [(child.role, child.bounds) for child in node.children if child.bounds]
    bars = [rect for role, rect in parts if role == "scrollbar" and _runs_down(rect, area)]
    if bars and len(parts) > 1 and node.role in ("generic", "group"):
        node.role = "scrollarea"
        has_more = any(rect.intersect(area) != rect for _, rect in parts)
    elif rows := [rect for role, rect in parts if role == "listitem"]:
        # A list view has no node of its own, so only its rows tell of it.
        span = functools.reduce(Rect.union, rows)
        has_more = span.height >= _QUICK_CACHE_PIXELS or span.intersect(area) != span
    else:
        return
    if has_more:
        node.children.append(new_gap("rows", "what a view of Qt Quick has scrolled far away"))


def _runs_down(bar: Rect, area: Rect) -> bool:
    return bar.height > bar.width and (bar.y, bar.height) == (area.y, area.height)
