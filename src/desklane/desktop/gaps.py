"""Marks for what a tree knows to be out of view, and for what it doesn't know at all.

A backend's *full* tree has the widgets that are scrolled away, and a *gap* node in the place of
each part that wasn't read. Locators search that tree, so that they never take a gap for an
absence. A gap's `value`, if it has one, is the number of children that it stands for. The evidence
keeps only what is in view.
"""

from typing import Literal

from msgspec.structs import replace

from desklane.records.tree import Node

GAP = "gap"
# The state of a widget that exists but is scrolled away.
OFFSCREEN = "offscreen"
# With it, the toolkit doesn't tell whether the widget is scrolled away or hidden.
MAYBE_HIDDEN = "maybe_hidden"
# The state of a gap that a read with a higher limit may fill.
READABLE = "readable"
# The state of a gap in a long list, whose rows can be searched by their text.
SEARCHABLE = "searchable"
# The state of a gap whose rows all come into the tree as a scrollbar moves, a pixel for each unit.
PAGEABLE = "pageable"
# How many widgets out of view an ordinary read takes in, and how many a thorough one does.
USUAL_LIMIT, THOROUGH_LIMIT = 200, 10_000

WINDOW_ROLES = ("window", "dialog", "alertdialog")
# What a gap stands for, which decides the roles that may be in it.
Content = Literal["text", "cells", "items", "rows", "widgets", "page", "window"]
_CELL_ROLES = {"row", "cell", "rowheader", "columnheader", "option", "listitem", "treeitem"}
_ITEM_ROLES = {*_CELL_ROLES, "table", "tree", "treegrid", "list", "listbox", "img"}
_NOT_IN_WIDGETS = {*WINDOW_ROLES, "menubar", "menu", "tooltip"}
_NOT_IN_ROWS = {
    *_NOT_IN_WIDGETS,
    *("alert", "document", "status", "tab", "tablist", "toolbar"),
    *("menuitem", "menuitemcheckbox", "menuitemradio"),
}


def new_gap(content: Content, reason: str, *states: str) -> Node:
    """Return a gap. `reason` completes "the driver can't see", as in "the rows of the table"."""
    return Node(role=GAP, name="", states=[content, *states], note=reason, children=[])


def is_gap(node: Node) -> bool:
    return node.role == GAP


def may_hold(gap: Node, role: str | None) -> bool:
    """Return whether a widget of that role, or with None of any role, may be in the gap."""
    content = gap.states[0]
    if content == "text":
        return False
    if role is None or content == "window":
        return True
    if content in ("cells", "items"):
        return role in (_CELL_ROLES if content == "cells" else _ITEM_ROLES)
    return role not in {"rows": _NOT_IN_ROWS, "widgets": _NOT_IN_WIDGETS}.get(content, {"window"})


def mark_offscreen(top: Node, *, may_be_hidden: bool = False) -> None:
    """Mark a widget, and all that it holds, as scrolled away."""
    marks = [OFFSCREEN, MAYBE_HIDDEN] if may_be_hidden else [OFFSCREEN]
    for node in (top, *top.walk()):
        if not is_gap(node):
            node.states = list(dict.fromkeys([*node.states, *marks]))


def in_view(node: Node) -> Node:
    """Return the tree without its gaps and what is scrolled away. It shares the unchanged parts."""
    children = []
    for child in node.children:
        if is_gap(child):
            continue
        shown = in_view(child)
        # In a page, an element that is scrolled away may hold one with a fixed place.
        if OFFSCREEN not in child.states or shown.children:
            children.append(shown)
    is_same = len(children) == len(node.children) and all(
        one is other for one, other in zip(children, node.children, strict=True)
    )
    return node if is_same else replace(node, children=children)
