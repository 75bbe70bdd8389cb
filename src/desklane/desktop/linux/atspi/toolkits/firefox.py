"""Firefox, and other apps that are built on Gecko."""

from collections.abc import Sequence

from desklane.desktop.linux.atspi.popups import as_options, move_into
from desklane.desktop.linux.atspi.toolkit import Display, Reading, Toolkit, Widget
from desklane.desktop.protocol import Window
from desklane.records.tree import Node, Rect

# Its window keeps these for later, empty and with no box, and calls them showing.
_KEPT_ROLES = ("alert", "alertdialog", "dialog", "toolbar", "tooltip")


class Firefox(Toolkit):
    """The corrections for Firefox's windows and pages."""

    draws_outside_parents = True
    embeds_labels = True
    shows_pages = True

    def accept(self, widget: Widget, reading: Reading) -> bool:
        # A <select> holds a list that is never drawn. The window shows a copy of it.
        holder = widget.holder
        is_in_combobox = holder and holder.node.role == "combobox" and holder.rect == widget.rect
        return not (is_in_combobox and widget.node.role == "menu")

    def finish(self, root: Node, reading: Reading) -> None:
        widgets = [*reading.widgets.values()]
        comboboxes = [w.node for w in widgets if w.node.role == "combobox" and w.rect]
        for widget in widgets:
            if widget.node.role != "menu" or not widget.holder:
                continue
            if widget.parent.role == "combobox" and widget.holder.rect:
                as_options(widget.node)
            elif _is_copied_list(widget) and (opener := _opener_of(widget.node, comboboxes)):
                as_options(widget.node)
                move_into(opener, widget)

    def place(self, top: Node, windows: Sequence[Window], display: Display) -> bool:
        # Nothing but its box tells that a panel, such as the main menu, has a window of its own.
        for window in windows:
            panels = (n for n in top.walk() if window.is_popup and _fills(n, window.bounds))
            if (panel := next(panels, None)) and panel.role not in ("menu", "listbox"):
                panel.states = [*panel.states, "popup"]
        return super().place(top, windows, display)

    def normalize(self, node: Node) -> None:
        node.children = [
            child
            for child in node.children
            if child.bounds or child.children or child.role not in _KEPT_ROLES
        ]


def _fills(node: Node, area: Rect) -> bool:
    """Return whether a node takes up an area, but for the room that a shadow needs."""
    box = node.bounds
    return bool(box and area.intersect(box) == box and 4 * box.area > 3 * area.area)


def _is_copied_list(menu: Widget) -> bool:
    """Return whether a menu is the window's copy of a list. No other has a selection."""
    return bool(menu.holder and not menu.holder.rect and "Selection" in menu.interfaces)


def _opener_of(menu: Node, comboboxes: list[Node]) -> Node | None:
    """Return the combobox that lies nearest to a list."""

    def distance(combobox: Node) -> int:
        own, box = menu.bounds, combobox.bounds
        if not (own and box):
            return 0
        return abs(own.x - box.x) + min(abs(own.y - box.bottom), abs(own.bottom - box.y))

    closed = [node for node in comboboxes if "editable" not in node.states]
    return min(closed, key=distance, default=None)


FIREFOX = Firefox("Firefox")
