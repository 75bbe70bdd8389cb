"""AccessKit, through which Slint and egui have a tree."""

from msgspec.structs import replace

from desklane.desktop.gaps import new_gap
from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.popups import as_options, move_into, opener_of
from desklane.desktop.linux.atspi.toolkit import Reading, Toolkit, Widget
from desklane.records.tree import SCROLLING_ROLES, Node

# A field that is no higher than this has room for one line.
_ONE_LINE = 40
# The most room that a popup leaves below its last row.
_PADDING = 12


class AccessKit(Toolkit):
    """The corrections for AccessKit, most of them for what Slint tells it."""

    clipping_roles = SCROLLING_ROLES
    draws_outside_parents = True

    def finish(self, root: Node, reading: Reading) -> None:
        widgets = [*reading.widgets.values()]
        for widget in widgets:
            node, holder = widget.node, widget.holder
            if holder and holder.node.role == "combobox" and _holds_only(node, "listitem"):
                _correct_list(widget, holder)
            if node.role == "textbox" and widget.rect and widget.rect.height <= _ONE_LINE:
                node.states = [state for state in node.states if state != "multiline"]
        for menu in [*filter(_is_menu, widgets)]:
            _correct_menu(menu, [node for node in root.walk() if node.role == "menuitem"])

    def normalize(self, node: Node) -> None:
        if node.role == "table":
            _correct_table(node)
        tabs = {tab.name for child in node.children for tab in child.children if tab.role == "tab"}
        for page in node.children:
            if page.role == "scrollarea" and page.name in tabs:
                page.role, page.name = "generic", ""


def _holds_only(node: Node, role: str) -> bool:
    return bool(node.children) and all(child.role == role for child in node.children)


def _correct_list(popup: Widget, combobox: Widget) -> None:
    """Make a listbox of a combobox's popup.

    Once a part of it has changed, Slint places that as if the popup were at the window's corner.
    """
    as_options(node := popup.node)
    top = combobox
    while top.holder:
        top = top.holder
    if not ((box := popup.rect) and (window := top.rect) and (opener := combobox.rect)):
        return
    if (box.x, box.y) == (window.x, window.y):
        # Its default style opens it over the combobox, and keeps it inside the window.
        x, y = min(opener.x, window.right - box.width), min(opener.y, window.bottom - box.height)
        node.bounds = box = replace(box, x=x, y=y)
    rows = [(option, option.bounds) for option in node.children if option.bounds]
    ends_early = bool(rows) and rows[-1][1].bottom < box.bottom - _PADDING
    for option, row in rows:
        if row.x < box.x or ends_early:
            option.shift(box.x - window.x, box.y - window.y)
    if sum(row.height for _, row in rows) > box.height:
        node.children.append(new_gap("rows", "the options that Slint has scrolled away"))


def _is_menu(popup: Widget) -> bool:
    """Return whether a popup is one of Slint's menus: each row is a title and a shortcut."""
    labels = popup.node.children
    if not (popup.role_number == roles.FRAME and popup.holder and _holds_only(popup.node, "text")):
        return False
    tops = [label.bounds and label.bounds.y for label in labels]
    return tops[::2] == tops[1::2]


def _correct_menu(menu: Widget, items: list[Node]) -> None:
    """Make a menu of a popup's labels, and put it in the one of `items` that has opened it."""
    node = menu.node
    node.role, node.name, node.children = "menu", "", node.children[::2]
    for item in node.children:
        item.role = "menuitem"
        if item.bounds and node.bounds:
            item.bounds = replace(item.bounds, x=node.bounds.x, width=node.bounds.width)
    if opener := opener_of(node, items):
        move_into(opener, menu)


def _correct_table(table: Node) -> None:
    """Give roles to a table's labels. Slint has the headers first, and then a list of all cells."""
    *headers, body = table.children or [table]
    if body.role == "listbox" and all(n.role == "text" for n in (*headers, *body.children)):
        for label in headers:
            label.role = "columnheader"
        for label in body.children:
            label.role = "cell"
        table.children = [*headers, *body.children]


ACCESSKIT = AccessKit("AccessKit")
