"""Swing, through Java's ATK wrapper."""

import functools
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import Ref, refs_in
from desklane.desktop.linux.atspi.normalize import caption_of, move_pages_out_of_tabs
from desklane.desktop.linux.atspi.popups import move_into
from desklane.desktop.linux.atspi.toolkit import Reading, State, Toolkit, Widget
from desklane.desktop.linux.dbus import Call
from desklane.records.tree import PLACE_MARK, SCROLLING_ROLES, Node, Rect

_LABEL_FOR = 1
# A view describes each entry as the label that draws it.
_ENTRY_ROLES = {"listbox": "option", "table": "cell", "tree": "treeitem", "treeitem": "treeitem"}
_MENU_ROLES = {"checkbox": "menuitemcheckbox", "radio": "menuitemradio"}


class Swing(Toolkit):
    """The corrections for Swing."""

    tells = ("description",)
    clipping_roles = SCROLLING_ROLES
    has_flat_tables = True

    def role_of(self, widget: Widget, role: str, state: State) -> str:
        if widget.role_number == roles.MENU:
            return "menuitem"
        if widget.parent.role in ("menu", "menuitem"):
            return _MENU_ROLES.get(role, role)
        if role == "list":
            return "listbox"
        is_drawn = role in ("text", "generic")
        return _ENTRY_ROLES.get(widget.parent.role, role) if is_drawn else role

    def is_hidden(self, widget: Widget, holder: Widget, state: State) -> bool:
        # An entry that is scrolled away has no box.
        return holder.node.role not in _ENTRY_ROLES and super().is_hidden(widget, holder, state)

    def questions(self, widget: Widget) -> Iterator[tuple[str, Call]]:
        # Only the label knows which widget it is for.
        if widget.node.role == "text" and widget.node.name:
            yield "labelled", widget.ref.call("Accessible", "GetRelationSet")

    def accept(self, widget: Widget, reading: Reading) -> bool:
        return widget.ref not in reading.widgets

    def children(self, widget: Widget, listed: dict[int, Ref], reading: Reading) -> dict[int, Ref]:
        if widget.node.role == "combobox":
            widget.details["parts"] = [*listed.values()]
        if widget.role_number == roles.MENU:
            # Its popup lists them too, and has the true box.
            widget.details["entries"] = [*listed.values()]
            return {}
        # Each run of a document's text is a child, and so is each branch that is folded away.
        is_folded = widget.node.role == "treeitem" and "expanded" not in widget.node.states
        return {} if is_folded or widget.node.role in ("textbox", "scrollbar") else listed

    def choice(self, combobox: Widget, children: list[Ref], reading: Reading) -> list[Ref]:
        # Unless it has a field, the wrapper names it after its choice.
        if len(children) == 1:
            combobox.node.text = combobox.node.name or None
        return []

    def finish(self, root: Node, reading: Reading) -> None:
        self._join_menus(reading)
        for widget in reading.widgets.values():
            if widget.node.role == "combobox" and widget.node.name in ("", widget.node.text):
                widget.node.name = caption_of(widget) or widget.node.name
        for widget in [*reading.widgets.values()]:
            node, holder = widget.node, widget.holder
            for ref in _labelled_by(widget.details.get("labelled")):
                if (named := reading.widgets.get(ref)) and named.node.role == "combobox":
                    named.node.name = node.name
            for ref in widget.details.get("parts", ()):
                if (popup := reading.widgets.get(ref)) and popup.node.role == "menu":
                    # It has the position of its combobox.
                    popup.node.role, popup.node.bounds, popup.node.states = "generic", None, []
                    move_into(node, popup)
            if holder and holder.node.role == "tab":
                node.bounds = None  # A page's position has that of its tab added.
            if holder and holder.node.role in _ENTRY_ROLES:
                # An entry is a new object each time that it is asked for.
                place = holder.node.ref.rpartition(PLACE_MARK)[2]
                node.ref += f"{PLACE_MARK}{place}:{widget.index}"
            if holder and node.role == "option" and not node.bounds:
                node.bounds = _share_of(holder, widget.index)
            if node.role == "scrollarea":
                _move_header_into_table(node, reading)
        # A popup that sticks out of its window has one of its own, which is empty by now.
        root.children = [top for top in root.children if top.name or not _is_empty(top)]
        for top in root.children:
            # A window's own box is missing or wrong, and that of its root pane is right.
            top.bounds = next((pane.bounds for pane in top.children if pane.bounds), top.bounds)

    def _join_menus(self, reading: Reading) -> None:
        """Put each open menu inside its item."""
        joined = []
        while item := next((w for w in reading.widgets.values() if "entries" in w.details), None):
            entries, node = item.details.pop("entries"), item.node
            if "checked" not in node.states:
                continue
            node.states = ["expanded" if state == "checked" else state for state in node.states]
            entry = next((reading.widgets[ref] for ref in entries if ref in reading.widgets), None)
            if entry and entry.holder:
                _move_entries_into(entry.holder.node)
                joined.append((node, entry.holder))
            else:
                reading.read(node, entries, self)
        for node, menu in joined:
            move_into(node, menu)

    def normalize(self, node: Node) -> None:
        if node.role == "tablist":
            node.name = ""  # It is that of the selected tab.
            move_pages_out_of_tabs(node)


def _move_entries_into(menu: Node) -> None:
    """Move a menu's entries, whose positions count from the item that opened it."""
    if (room := menu.bounds) and (boxes := [node.bounds for node in menu.children if node.bounds]):
        middle = functools.reduce(Rect.union, boxes).centre
        for entry in menu.children:
            entry.shift(room.centre.x - middle.x, room.centre.y - middle.y)


def _is_empty(top: Node) -> bool:
    return all(node.role == "generic" for node in top.walk())


def _share_of(listbox: Widget, index: int) -> Rect | None:
    """Return where an option that is scrolled away lies, if all have the same height."""
    if not (box := listbox.rect):
        return None
    height = box.height / listbox.details["child_count"]
    return replace(box, y=box.y + round(index * height), height=round(height))


def _labelled_by(relations: Any) -> list[Ref]:
    return refs_in(next((refs for kind, refs in relations or [] if kind == _LABEL_FOR), []))


def _move_header_into_table(area: Node, reading: Reading) -> None:
    """Give a table its header, which its scroll area holds as labels with no height."""
    views = [view for view in area.children if view.role == "generic" and len(view.children) == 1]
    table = next((view.children[0] for view in views if view.children[0].role == "table"), None)
    for view in views if table else ():
        labels, box = view.children[0].children, view.bounds
        if not (table and box and labels and all(label.role == "text" for label in labels)):
            continue
        left = (view.children[0].bounds or box).x
        for label in labels:
            width = reading.widgets[Ref.of(label)].size[0]
            label.role, label.bounds = "columnheader", replace(box, x=left, width=width)
            left += width
        table.children[:0] = labels
        area.children = [other for other in area.children if other is not view]
        for holder in (*views, table):
            holder.bounds = holder.bounds and holder.bounds.union(box)


SWING = Swing("Swing")
