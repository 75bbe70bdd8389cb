"""Qt Quick. Its controls are told from Qt's widgets by their shape."""

import functools

from desklane.desktop.gaps import new_gap
from desklane.desktop.linux.atspi.popups import as_options, move_into, opener_of
from desklane.desktop.linux.atspi.toolkit import Reading, Widget
from desklane.records.tree import Node, Rect

# How far beyond its view a list makes its rows.
_CACHE_PIXELS = 320
_ROW_ROLES = ("menuitem", "listitem")


def finish(reading: Reading) -> None:
    """Correct the menus and the comboboxes, whose popups are all children of the window."""
    widgets = [*reading.widgets.values()]
    comboboxes = []
    for widget in widgets:
        node, holder = widget.node, widget.holder
        if node.role == "menubar" and widget.parent.role == "menubar":
            node.role = "menuitem"
        # A combobox of Qt's widgets has its list first.
        if node.role in ("textbox", "text") and not widget.index and holder:
            if holder.node.role == "combobox":
                _take_choice(holder.node, node)
        elif node.role == "combobox":
            comboboxes.append(node)
    items = [widget.node for widget in widgets if widget.parent.role == "menubar"]
    for popup in widgets:
        if popup.node.role == "menu" and popup.parent.role in ("window", "dialog"):
            if opener := opener_of(popup.node, items):
                move_into(opener, popup)
            # Menus are listed in the order in which they opened.
            items += [item for item in popup.node.children if item.role == "menuitem"]
        elif _is_list(popup) and (opener := _combobox_of(popup.node, comboboxes)):
            as_options(popup.node)
            move_into(opener, popup)
            _add_gap_to_options(popup.node)


def _take_choice(combobox: Node, content: Node) -> None:
    """Read a combobox's choice. One that can't be edited draws it in a field all the same."""
    if "editable" not in combobox.states:
        combobox.text = content.text or content.name
        combobox.children = [child for child in combobox.children if child is not content]


def _is_list(popup: Widget) -> bool:
    node = popup.node
    rows = [child for child in node.children if child.role not in ("scrollbar", "generic")]
    is_bare = node.role == "dialog" and not node.name and popup.holder
    return bool(is_bare and rows) and all(row.role in _ROW_ROLES for row in rows)


def _combobox_of(popup: Node, comboboxes: list[Node]) -> Node | None:
    """Return the combobox that a popup touches. Of several, it is the one with the focus."""
    if not (box := popup.bounds):
        return None
    around = Rect(box.x, box.y - 8, box.width, box.height + 16)
    near = [node for node in comboboxes if node.bounds and node.bounds.intersect(around).area]
    return max(near, key=lambda n: any("focused" in m.states for m in (n, *n.walk())), default=None)


def _add_gap_to_options(listbox: Node) -> None:
    boxes = [node.bounds for node in listbox.children if node.role == "option" and node.bounds]
    if listbox.bounds and any(listbox.bounds.intersect(box) != box for box in boxes):
        listbox.children.append(new_gap("rows", "the options that Qt Quick has scrolled far away"))


def normalize(node: Node) -> None:
    if node.role == "tab" and "checked" in node.states:
        node.states = [*node.states, "selected"]
    if node.role == "tablist" and {child.role for child in node.children} == {"button"}:
        node.role = "generic"  # The buttons of a dialog.
    _add_gap_to_view(node)


def _add_gap_to_view(node: Node) -> None:
    """Mark where a view has more. It hides what lies past the window's edge."""
    if not (area := node.bounds) or node.role == "listbox":
        return
    parts = [(child.role, child.bounds) for child in node.children if child.bounds]
    bars = [rect for role, rect in parts if role == "scrollbar" and _runs_down(rect, area)]
    if bars and len(parts) > 1 and node.role in ("generic", "group"):
        node.role = "scrollarea"
        has_more = any(rect.intersect(area) != rect for _, rect in parts)
    elif rows := [rect for role, rect in parts if role == "listitem"]:
        span = functools.reduce(Rect.union, rows)
        # A list view that was given no role has no node, so only its rows tell of it.
        is_unlisted = node.role != "list" and span.height >= _CACHE_PIXELS
        has_more = is_unlisted or span.intersect(area) != span
    else:
        return
    if has_more:
        node.children.append(new_gap("rows", "what a view of Qt Quick has scrolled far away"))


def _runs_down(bar: Rect, area: Rect) -> bool:
    return bar.height > bar.width and (bar.y, bar.height) == (area.y, area.height)
