"""Turning each toolkit's tree into the one shape that locators see."""

import functools
import itertools
import re
from collections.abc import Sequence

from desklane.desktop.linux.atspi.toolkits import GTK3, GTK4, QT, Toolkit
from desklane.desktop.protocol import Window, window_of
from desklane.records.tree import CLIPPING_ROLES, Node, Rect, floats_free

_EMBEDDED_CHILD = "\ufffc"
_CONTAINERS = ("generic", "window", "dialog", "document", "group", "list", "table", "row")
_CELLS = ("cell", "columnheader", "rowheader")
_NAMED_BY_CONTENT = (*_CELLS, "row", "option", "tab", "button", "menuitem", "checkbox", "radio")
_PLACEHOLDERS = (("tab", "Tab"), ("tablist", "Tab list"))
_POPOVER_MARGIN = 24
_GTK_CLASS_NAME = re.compile(r"(Gtk|Adw)[A-Z]\w+")


def mend(top: Node, toolkit: Toolkit, windows: Sequence[Window], scale: int) -> None:
    """`top` is the node of a window, and `windows` are the app's."""
    if toolkit is GTK4:
        _place_gtk4(top, windows, scale)
    _inline_embedded_text(top)
    own_mending = {GTK3: _mend_gtk3, GTK4: _mend_gtk4, QT: _mend_qt}.get(toolkit)
    # From the leaves up, since a name may come from what is inside.
    for node in reversed([top, *top.walk()]):
        if own_mending:
            own_mending(node)
        if node.role in ("table", "treegrid", "tree"):
            _group_into_rows(node)
        if not node.name and node.role in _NAMED_BY_CONTENT:
            node.name = _content(node)
    if toolkit in (GTK4, QT):
        _drop_scrolled_out(top, None)
        _spread_disabled(top)


def _content(node: Node) -> str:
    inner = (child.name or _content(child) for child in node.children)
    return (node.text or "").strip() or " ".join(filter(None, inner))


def _mend_gtk3(node: Node) -> None:
    if node.role == "tablist":
        # A page is inside its tab, whose text it would become.
        tabs = [child for child in node.children if child.role == "tab"]
        node.children += [page for tab in tabs for page in tab.children]
        for tab in tabs:
            tab.children = []
    if node.role == "dialog" and node.name == "File Chooser Widget":
        node.role = "group"  # It is only the inside of a dialog.
    # WebKitGTK counts a field's content into a name that comes from a label around it.
    if node.role == "textbox" and node.text:
        node.name = node.name.removesuffix(f" {node.text}")


def _mend_gtk4(node: Node) -> None:
    is_wrapper = node.role == "combobox" or (
        node.role == "button" and "focusable" not in node.states
    )
    if node.name == "GtkColumnViewTitle":
        node.role = "columnheader"
    elif node.name == "GtkColumnListView":
        node.role = "generic"
    # With no name, a widget goes by that of its class.
    if _GTK_CLASS_NAME.fullmatch(node.name) or (node.role, node.name) in _PLACEHOLDERS:
        node.name = ""
    if node.role == "group" and not node.name:
        node.role = "generic"
    # A name may repeat its label, and keep the underscore of its mnemonic.
    if node.role in _NAMED_BY_CONTENT and (label := _content(node)):
        is_just_label = node.name.replace("_", "") in (label, f"{label} {label}")
        node.name = label if is_just_label else node.name
    if node.role == "treegrid":
        node.role = "table"
    # A menu button and a drop-down each wrap the button that does the work.
    inner = [child for child in node.children if child.role == "button"]
    if is_wrapper and len(inner) == 1:
        inner[0].states = [*inner[0].states, "haspopup"]
        if node.role == "button":
            inner[0].name, node.role, node.name = node.name or inner[0].name, "generic", ""
        else:
            node.text, inner[0].role, inner[0].name = inner[0].name, "generic", ""
    if node.role == "scrollbar" and node.children:
        node.ref, node.value, node.children = node.children[0].ref, node.children[0].value, []


def _mend_qt(node: Node) -> None:
    if node.role == "tablist":
        for tab in node.children:
            if tab.role == "tab" and tab.name == node.name:
                tab.states = [*tab.states, "selected"]
        node.name = ""
    has_scrollbar = any(n.role == "scrollbar" for child in node.children for n in child.children)
    if node.role in ("generic", "group") and has_scrollbar and not node.children[0].name:
        node.role = "scrollarea"
    elif node.role == "generic" and node.name:
        node.role = "group"


def _place_gtk4(top: Node, windows: Sequence[Window], scale: int) -> None:
    """Places count from inside the window's border, and a popover's from its opener."""
    window = window_of(top, [w for w in windows if not w.is_popup], by_place=False)
    if not (window and top.bounds):
        return
    right = window.bounds.x + (window.bounds.width - top.bounds.width) // 2
    down = window.bounds.y + (window.bounds.height - top.bounds.height) // 2
    shift(top, right, down)
    if window.is_dialog and top.role == "window":
        top.role = "dialog"
    for popup in (window for window in windows if window.is_popup):
        _place_popover(top, popup.bounds, _POPOVER_MARGIN * scale)


def _place_popover(top: Node, popup: Rect, max_margin: int) -> None:
    """The tree puts the corner of a popover's window at that of the widget which opened it."""
    for opener in (top, *top.walk()):
        for node in opener.children:
            if not (node.bounds and opener.bounds) or "popup" in node.states:
                continue
            margins = popup.width - node.bounds.width, popup.height - node.bounds.height
            if not all(0 <= margin <= max_margin for margin in margins):
                continue
            inset = node.bounds.x - opener.bounds.x, node.bounds.y - opener.bounds.y
            if all(0 <= gap <= margin for gap, margin in zip(inset, margins, strict=True)):
                shift(node, popup.x - opener.bounds.x, popup.y - opener.bounds.y)
            if node.bounds.intersect(popup) == node.bounds:
                node.states = [*node.states, "popup"]
                return


def shift(top: Node, right: int, down: int) -> None:
    for node in (top, *top.walk()):
        if place := node.bounds:
            node.bounds = Rect(place.x + right, place.y + down, place.width, place.height)


def _group_into_rows(table: Node) -> None:
    """GTK 3 and Qt put the cells straight into the table."""

    def line_of(node: Node) -> int | None:
        return node.bounds.y if node.role in _CELLS and node.bounds else None

    children: list[Node] = []
    for line, group in itertools.groupby(table.children, line_of):
        cells = list(group)
        if line is None:
            children += cells
            continue
        row = Node(
            role="row",
            name="",
            states=["selected"] if all("selected" in cell.states for cell in cells) else [],
            bounds=functools.reduce(Rect.union, (cell.bounds for cell in cells if cell.bounds)),
            ref=f"{cells[0].ref}#row",
            children=cells,
        )
        row.name = _content(row)
        children.append(row)
    table.children = children


def _drop_scrolled_out(node: Node, view: Rect | None) -> None:
    if floats_free(node):
        view = None
    if node.role in CLIPPING_ROLES and node.bounds:
        view = view.intersect(node.bounds) if view else node.bounds
    node.children = [
        child
        for child in node.children
        if not (view and child.bounds) or floats_free(child) or view.intersect(child.bounds).area
    ]
    for child in node.children:
        _drop_scrolled_out(child, view)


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
