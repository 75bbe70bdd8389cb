"""Giving open menus and lists of options one shape: each is inside the widget that opened it."""

import functools
from collections.abc import Iterable

from desklane.desktop.linux.atspi.toolkit import Widget
from desklane.records.tree import MENU_ITEM_ROLES, Node, Rect

# How far a menu may lie from the edge of its opener, in the toolkit's units.
_NEAR = 16


def move_into(opener: Node, popup: Widget) -> None:
    """Make a popup a child of the widget that opened it."""
    popup.parent.children = [node for node in popup.parent.children if node is not popup.node]
    popup.parent = opener
    opener.children.append(popup.node)


def as_options(holder: Node) -> None:
    """Turn a popup whose children are a combobox's choices into a listbox of options."""
    holder.role, holder.name = "listbox", ""
    for node in holder.children:
        if node.role in (*MENU_ITEM_ROLES, "listitem"):
            node.role = "option"


def opener_of(menu: Node, items: Iterable[Node]) -> Node | None:
    """Return the item that a menu hangs below or beside, for a toolkit that doesn't tell."""
    if not (box := menu.bounds):
        return None
    distances = [(_distance(box, item.bounds), item) for item in items if item.bounds]
    distance, item = min(distances, key=lambda found: found[0], default=(0, None))
    return item if distance <= _NEAR else None


def _distance(menu: Rect, item: Rect) -> int:
    below = abs(menu.x - item.x) + abs(menu.y - item.bottom)
    beside = min(abs(menu.x - item.right), abs(menu.right - item.x)) + abs(menu.y - item.y)
    return min(below, beside)


def normalize_menu_item(item: Node) -> None:
    """Put the entries that an item has opened in a menu, and name that after the item."""
    if any(child.role in MENU_ITEM_ROLES for child in item.children):
        boxes = [child.bounds for child in item.children if child.bounds]
        bounds = functools.reduce(Rect.union, boxes) if boxes else None
        ref = f"{item.ref}#menu"
        item.children = [Node(role="menu", name="", bounds=bounds, ref=ref, children=item.children)]
    for child in item.children:
        if child.role == "menu" and not child.name:
            child.name = item.name
