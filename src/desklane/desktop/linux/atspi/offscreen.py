"""Telling a widget that is scrolled away from one that is hidden.

AT-SPI calls both "visible" but not "showing", and each toolkit leaves other clues.
"""

from collections.abc import Iterable

from desklane.desktop.gaps import OFFSCREEN, mark_offscreen
from desklane.desktop.linux.atspi.toolkit import Toolkit, Widget
from desklane.records.tree import SCROLLING_ROLES, Node, Rect, opens_in_popup


def view_of(widget: Widget) -> Rect | None:
    """Return the area in which a widget's children can be seen, or None if nothing scrolls them."""
    outer = widget.holder.view if widget.holder else None
    if opens_in_popup(widget.node):
        return None
    # A list box of GTK doesn't scroll by itself, and is as tall as all of its rows.
    if widget.node.role in SCROLLING_ROLES and widget.rect:
        return outer.intersect(widget.rect) if outer else widget.rect
    return outer


def mark_unshown(widgets: Iterable[Widget]) -> None:
    """Mark the widgets that were read though they aren't showing."""
    for widget in widgets:
        if widget.toolkit.is_out_of_view(widget):
            widget.node.states = [*widget.node.states, OFFSCREEN]


def mark_clipped(node: Node, toolkit: Toolkit, view: Rect | None, *, scrolls: bool) -> None:
    """Mark what lies outside its scroll area, and drop what lies outside a window with none."""
    if opens_in_popup(node):
        view, scrolls = None, False
    scrolls = scrolls or node.role in SCROLLING_ROLES
    if node.role in toolkit.clipping_roles and node.bounds:
        view = view.intersect(node.bounds) if view else node.bounds
    for child in list(node.children):
        is_outside = view and child.bounds and not view.intersect(child.bounds).area
        if not is_outside or opens_in_popup(child):
            mark_clipped(child, toolkit, view, scrolls=scrolls)
        elif scrolls:
            mark_offscreen(child)
        elif OFFSCREEN in child.states:
            # Older Qt Quick says the same of a row that is scrolled away and a page that is swiped.
            mark_offscreen(child, may_be_hidden=True)
        else:
            node.children = [other for other in node.children if other is not child]
