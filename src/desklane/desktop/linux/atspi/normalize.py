"""Turning each toolkit's tree into the one shape that locators see.

Bounds are scaled to the screen's pixels, roles and names are corrected, and a view that makes
widgets only for what is near its viewport gets gaps for the rest.
"""

import functools
import itertools
from collections.abc import Mapping, Sequence

from desklane.desktop.gaps import OFFSCREEN, new_gap
from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.gtk4.reader import CLASS_NAME, PAGE, outside_popups
from desklane.desktop.linux.atspi.offscreen import mark_clipped
from desklane.desktop.linux.atspi.roles import CELLS, NAMED_BY_CONTENT, content_of
from desklane.desktop.linux.atspi.widget import CHROMIUM, GTK3, GTK4, QT, Toolkit, Widget
from desklane.desktop.protocol import Window
from desklane.records.tree import Node, Rect

_GTK4_PLACEHOLDERS = (("tab", "Tab"), ("tablist", "Tab list"))


_LIST_ROLES = ("list", "listbox")
# How far beyond its view a list of Qt Quick makes its rows.
_QUICK_CACHE_PIXELS = 320

_EMBEDDED_CHILD = "\ufffc"
_CONTAINERS = ("generic", "window", "dialog", "document", "group", "list", "table", "row")


def normalize_window(top: Node, toolkit: Toolkit, widgets: Mapping[Ref, Widget]) -> None:
    """Correct the roles, names, rows and states of a window's node and all below it."""
    _inline_embedded_text(top)
    normalize_node = {GTK3: _normalize_gtk3, GTK4: _normalize_gtk4, QT: _normalize_qt}.get(toolkit)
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


def _normalize_gtk4(node: Node) -> None:
    """Give a widget of GTK 4 or libadwaita the role and the name that it has elsewhere."""
    _correct_gtk4_role(node)
    _correct_gtk4_name(node)
    # A page has the name of its tab, and only in some versions.
    if node.role == PAGE or (node.role == "group" and not node.name):
        node.role, node.name = "generic", ""
    _drop_repeated_labels(node)
    if node.role == "combobox":
        _unwrap_combobox(node)
    elif node.role == "button" and "focusable" not in node.states:
        _unwrap_menu_button(node)
    elif node.role == "switch" and any(inner.role == "switch" for inner in node.walk()):
        node.role, node.name = "listitem", ""  # Adw.SwitchRow holds the switch that does the work.
    elif node.role == "scrollbar" and node.children:
        node.ref, node.value, node.children = node.children[0].ref, node.children[0].value, []


def _correct_gtk4_role(node: Node) -> None:
    if node.role == "treegrid":
        node.role = "table"
    if node.role == "table":
        for body in node.children:
            if body.role in ("list", "listbox"):
                body.role = "generic"
    # A drop-down's popover claims the role of the list that is in it.
    if node.role == "listbox" and "popup" in node.states:
        node.role = "generic"
    # GTK 4.8 has no roles for these, but names them after their classes.
    if node.name == "GtkColumnViewTitle":
        node.role = "columnheader"
    elif node.name == "GtkColumnListView":
        node.role = "generic"


def _correct_gtk4_name(node: Node) -> None:
    if CLASS_NAME.fullmatch(node.name) or (node.role, node.name) in _GTK4_PLACEHOLDERS:
        node.name = ""
    # A name may repeat its label, and keep the underscore of its mnemonic.
    if node.role in NAMED_BY_CONTENT and (label := content_of(node)):
        is_just_label = node.name.replace("_", "") in (label, f"{label} {label}")
        node.name = label if is_just_label else node.name


def _drop_repeated_labels(node: Node) -> None:
    """Drop a label that lies on its twin, as the fading title of Adw.EntryRow does."""
    labels: list[Node] = []
    for child in [child for child in node.children if child.role == "text"]:
        if any(_lies_on(child, other) for other in labels if other.name == child.name):
            node.children = [other for other in node.children if other is not child]
        else:
            labels.append(child)


def _lies_on(one: Node, other: Node) -> bool:
    return bool(one.bounds and other.bounds and other.bounds.contains(one.bounds.centre))


def _only_button_in(node: Node) -> Node | None:
    buttons = [child for child in node.children if child.role == "button"]
    return buttons[0] if len(buttons) == 1 else None


def _unwrap_menu_button(node: Node) -> None:
    """Let the inner button, which does the work, stand for a menu button."""
    if button := _only_button_in(node):
        is_doubled = node.name.replace("_", "") == f"{button.name} {button.name}"
        button.name = button.name if is_doubled else node.name or button.name
        button.states = [*button.states, "haspopup"]
        node.role, node.name = "generic", ""


def _unwrap_combobox(node: Node) -> None:
    """Take a combobox's text from its button, or for Adw.ComboRow from its list of one."""
    if button := _only_button_in(node):
        node.text = content_of(button) or (button.name if button.name != node.name else "")
        button.role, button.name, button.states = "generic", "", [*button.states, "haspopup"]
        return
    parts = list(outside_popups(node))
    if shown := next((part for part in parts if part.role in ("list", "listbox")), None):
        node.text = content_of(shown)
        for part in (shown, *shown.children):
            part.role, part.name = "generic", ""
    elif subtitles := [part for part in parts if part.role == "text" and part.name != node.name]:
        node.text = subtitles[-1].name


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
