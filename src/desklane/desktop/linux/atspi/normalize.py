"""The steps that give every toolkit's tree the one shape that locators see."""

import functools
import itertools
from collections.abc import Mapping, Sequence

from desklane.desktop.gaps import OFFSCREEN
from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.offscreen import mark_clipped
from desklane.desktop.linux.atspi.popups import normalize_menu_item
from desklane.desktop.linux.atspi.roles import CELLS, NAMED_BY_CONTENT, content_of
from desklane.desktop.linux.atspi.toolkit import Toolkit, Widget
from desklane.desktop.protocol import Window
from desklane.records.tree import Node, Rect

_EMBEDDED_CHILD = "\ufffc"
_CONTAINERS = ("generic", "window", "dialog", "document", "group", "list", "table", "row")


def normalize_window(top: Node, toolkit: Toolkit, widgets: Mapping[Ref, Widget]) -> None:
    """Correct the roles, names, rows and states of a window's node and all below it."""
    _inline_embedded_text(top, toolkit)
    # From the leaves up, since a name may come from what is inside.
    for node in reversed([top, *top.walk()]):
        toolkit.normalize(node)
        if node.role in ("table", "treegrid", "tree"):
            _group_into_rows(node, widgets)
        if not node.name and node.role in NAMED_BY_CONTENT:
            node.name = content_of(node)
        if node.role == "menuitem":
            normalize_menu_item(node)
        elif node.role == "combobox":
            _read_field(node)
    if toolkit.clipping_roles:
        mark_clipped(top, toolkit, None, scrolls=False)
    if toolkit.inherits_disabled:
        _spread_disabled(top)


def move_pages_out_of_tabs(tablist: Node) -> None:
    """Put each page beside its tab, whose text it would otherwise become."""
    tabs = [child for child in tablist.children if child.role == "tab"]
    tablist.children += [page for tab in tabs for page in tab.children]
    for tab in tabs:
        tab.children = []


def caption_of(widget: Widget) -> str:
    """Return the text of a label that comes just before the widget, on its left or above it."""
    siblings = widget.parent.children
    index = next(index for index, node in enumerate(siblings) if node is widget.node)
    label = siblings[index - 1]
    if not (index and label.role == "text" and label.bounds and widget.rect):
        return ""
    own, other = widget.rect, label.bounds
    is_beside = own.y <= other.centre.y < own.bottom
    is_above = other.centre.y < own.y and other.x < own.right and own.x < other.right
    return label.name if is_beside or is_above else ""


def _read_field(combobox: Node) -> None:
    """Make a combobox that holds a field editable, with the field's text as its own."""
    pending = [*combobox.children]
    while pending:
        node = pending.pop(0)
        if node.role == "textbox" and "editable" in node.states:
            combobox.states = list(dict.fromkeys([*combobox.states, "editable"]))
            combobox.text = node.text
            if node.name == combobox.name:
                node.name = ""  # Or else its label would match twice.
            return
        # A popup may have a field for searching.
        if node.role in ("generic", "group") and "popup" not in node.states:
            pending += node.children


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
            states=[s for s in ("selected", OFFSCREEN) if all(s in c.states for c in cells)]
            + [s for s in ("expanded",) if any(s in c.states for c in cells)],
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


def _inline_embedded_text(top: Node, toolkit: Toolkit) -> None:
    """Replace the placeholder that a browser leaves in a text for each child element."""
    containers = []
    for node in reversed([top, *top.walk()]):
        if node.text and _EMBEDDED_CHILD in node.text:
            if not node.text.strip(_EMBEDDED_CHILD) and node.role in _CONTAINERS:
                containers.append(node)
            embedded = (n for n in node.children if toolkit.embeds_labels or n.role != "text")
            inner = (child.text or "" for child in embedded)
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
    if toolkit.counts_in_pixels(node):
        return
    if rect := node.bounds:
        node.bounds = Rect(*(n * scale for n in (rect.x, rect.y, rect.width, rect.height)))
    for child in node.children:
        _multiply(child, toolkit, scale)
