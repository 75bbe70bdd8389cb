"""Telling a widget that is scrolled away from one that is hidden.

AT-SPI calls both "visible" but not "showing", and each toolkit leaves other clues.
"""

from collections.abc import Collection

from desklane.desktop.gaps import OFFSCREEN, mark_offscreen
from desklane.desktop.linux.atspi.toolkit import Toolkit, Widget
from desklane.records.tree import SCROLLING_ROLES, Node, Rect, opens_in_popup

WRAP = 2**16


def view_of(widget: Widget) -> Rect | None:
    """Return the area in which a widget's children can be seen, or None if nothing scrolls them."""
    outer = widget.holder.view if widget.holder else None
    if opens_in_popup(widget.node):
        return None
    # A list box of GTK doesn't scroll by itself, and is as tall as all of its rows.
    if widget.node.role in SCROLLING_ROLES and widget.rect:
        return outer.intersect(widget.rect) if outer else widget.rect
    return outer


def unwrapped(rect: Rect | None, holder: Widget | None) -> Rect | None:
    """Return the true box of a widget's child, where positions wrap around far down a list."""
    if not (rect and holder and holder.toolkit.wraps_positions and (view := holder.view)):
        return rect
    moved = Rect(rect.x, view.bottom - (view.bottom - rect.y) % WRAP, rect.width, rect.height)
    # A row that only touches the view still has a position.
    is_at_view = view.y <= rect.bottom and rect.y <= view.bottom
    return moved if view.y <= moved.bottom and not is_at_view else rect


def unwrap_position(widget: Widget) -> None:
    """Correct a widget's `rect`. It also shows how often that of a tall holder has wrapped."""
    reported, holder = widget.rect, widget.holder
    widget.rect = unwrapped(reported, holder)
    if not (reported and widget.rect and holder and holder.toolkit.wraps_positions):
        return
    widget.details["reported"] = reported
    if (box := holder.details.get("reported")) and box.height > WRAP // 2:
        y = box.y + widget.rect.y - reported.y
        holder.rect = holder.node.bounds = Rect(box.x, y, box.width, box.height)


def lies_out_of_view(widget: Widget) -> bool:
    """Return whether a widget is scrolled away, by its states or by its box."""
    view = widget.holder.view if widget.holder and not opens_in_popup(widget.node) else None
    is_outside = view and widget.rect and not view.intersect(widget.rect).area
    return not widget.is_showing or bool(is_outside)


def mark_unshown(widgets: Collection[Widget]) -> None:
    """Mark the widgets that were read though they aren't showing."""
    # For each widget, the height of its lowest child.
    lowest: dict[int, int] = {}
    for widget in widgets:
        holder, height = id(widget.holder), widget.size[1]
        lowest[holder] = min(lowest.get(holder, height), height)
    for widget in widgets:
        if widget.toolkit.is_out_of_view(widget):
            widget.node.states = [*widget.node.states, OFFSCREEN]
            if _may_be_filtered_out(widget, lowest[id(widget.holder)]):
                mark_offscreen(widget.node, may_be_hidden=True)


def _may_be_filtered_out(row: Widget, least_height: int) -> bool:
    """Return whether a row with no place is in a list, read in part, that lacks room for all."""
    holder = row.holder
    if row.rect or not holder or row.node.role not in ("option", "listitem"):
        return False
    count, read = holder.details["child_count"], holder.details.get("read")
    if read is None or len(read) == count or holder.row_length:
        return False
    return bool(holder.size[1] < count * least_height)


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
