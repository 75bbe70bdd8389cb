"""Telling a widget that is scrolled away from one that is hidden.

AT-SPI calls both "visible" but not "showing", and each toolkit leaves other clues.
"""

import itertools
from collections.abc import Iterable, Sequence

from desklane.desktop.gaps import OFFSCREEN, is_gap, mark_offscreen
from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.roles import has_state
from desklane.desktop.linux.atspi.widget import CHROMIUM, GTK3, GTK4, QT, WEBKIT, Toolkit, Widget
from desklane.records.tree import CLIPPING_ROLES, SCROLLING_ROLES, Node, Rect, opens_in_popup


def view_of(widget: Widget) -> Rect | None:
    """Return the area in which a widget's children can be seen, or None if nothing scrolls them."""
    outer = widget.holder.view if widget.holder else None
    if opens_in_popup(widget.node):
        return None
    # A list box of GTK doesn't scroll by itself, and is as tall as all of its rows.
    if widget.node.role in SCROLLING_ROLES and widget.rect:
        return outer.intersect(widget.rect) if outer else widget.rect
    return outer


def may_be_scrolled_away(widget: Widget, state: Sequence[int]) -> bool:
    """Return whether a widget that isn't showing is worth reading."""
    if not (holder := widget.holder) or widget.toolkit is GTK4:
        return False
    if widget.toolkit is QT:
        # The items of a view lose both states.
        return bool(holder.row_length) or has_state(state, roles.VISIBLE)
    if widget.toolkit is WEBKIT and holder.role_number == roles.PANEL:
        return True  # It may be a frame; see `fills_its_holder`.
    if not (holder.view and has_state(state, roles.VISIBLE)):
        return False
    if widget.toolkit is not GTK3 or not holder.rect or _scrolls_itself(holder):
        return True
    # What GTK 3 draws in a widget that is wholly in view would be showing.
    return holder.view.intersect(holder.rect) != holder.rect


def _scrolls_itself(widget: Widget) -> bool:
    is_in_area = bool(widget.holder and widget.holder.node.role == "scrollarea")
    return widget.node.role == "scrollarea" or (is_in_area and widget.role_number != roles.VIEWPORT)


def fills_its_holder(widget: Widget) -> bool:
    """Return whether a widget shows just where its holder does, though it says otherwise.

    GTK 3 takes a viewport for scrolled away with its own content. WebKitGTK gives the area of a
    frame wrong bounds, and never calls it showing.
    """
    if widget.toolkit is WEBKIT:
        return widget.role_number == roles.SCROLL_PANE and not widget.is_plugged
    return widget.toolkit is GTK3 and widget.role_number == roles.VIEWPORT


def is_hidden(widget: Widget, state: Sequence[int]) -> bool:
    """Return whether a widget is hidden, whatever its states say, now that its size is known."""
    holder, role = widget.holder, widget.node.role
    if not holder:
        return False
    if widget.toolkit is QT:
        # The cells of a hidden row or column have no size.
        return bool(holder.row_length) and not widget.rect
    if widget.is_showing and holder.is_showing:
        return False
    if role == "scrollbar":
        return True
    if widget.toolkit is GTK3:
        if holder.node.role == "tab":
            return "selected" not in holder.node.states
        if holder.node.role == "button" and "expanded" not in holder.node.states:
            return True  # It is inside a closed expander.
        return role != "tab" and min(widget.size) <= 1
    if widget.is_showing or fills_its_holder(widget):
        return False
    if not has_state(state, roles.VISIBLE):
        return True
    if not widget.rect:
        return not widget.is_joint and role != "generic"
    return widget.toolkit is CHROMIUM and _lies_within_all(widget.rect, holder)


def _lies_within_all(rect: Rect, holder: Widget | None) -> bool:
    """Return whether no scrolling explains why it isn't showing, as in a folded section."""
    while holder:
        if not (holder.is_showing and holder.rect and holder.rect.intersect(rect) == rect):
            return False
        holder = holder.holder
    return True


def mark_unshown(widgets: Iterable[Widget]) -> None:
    """Mark the widgets that were read though they aren't showing."""
    children: dict[int, list[Widget]] = {}
    for widget in widgets:
        children.setdefault(id(widget.parent), []).append(widget)
        # GTK 3 calls every cell of a table showing, but places only those that are.
        in_table = widget.toolkit is GTK3 and widget.holder and widget.holder.view
        is_unplaced_cell = in_table and widget.node.role in roles.CELLS and not widget.rect
        # WebKitGTK calls a document showing only while its first screen does.
        is_page = widget.node.role == "document" and widget.holder and widget.holder.is_showing
        if is_unplaced_cell or not (widget.is_showing or (is_page and widget.toolkit is WEBKIT)):
            widget.node.states = [*widget.node.states, OFFSCREEN]
    for rows in children.values():
        holder = rows[0].holder
        if holder and holder.toolkit is GTK3 and rows[0].node.role in ("option", "listitem"):
            _drop_filtered_rows(holder, rows)


def _drop_filtered_rows(holder: Widget, rows: list[Widget]) -> None:
    """Find the rows that a GTK 3 list has filtered out by the room that the others leave."""
    top = holder.rect.y if holder.rect else 0
    reached, end = top, top + holder.size[1]
    has_gaps = any(map(is_gap, holder.node.children))
    runs = [list(run) for _, run in itertools.groupby(rows, lambda row: row.rect is None)]
    for run, following in itertools.zip_longest(runs, runs[1:]):
        if last := run[-1].rect:
            reached = last.bottom
            continue
        room = (following[0].rect.y if following and following[0].rect else end) - reached
        heights = [row.size[1] for row in run]
        if room < min(heights):
            gone = {id(row.node) for row in run}
            holder.node.children = [n for n in holder.node.children if id(n) not in gone]
        elif room < sum(heights) and not has_gaps:
            for row in run:
                mark_offscreen(row.node, may_be_hidden=True)


def mark_clipped(node: Node, toolkit: Toolkit, view: Rect | None, *, scrolls: bool) -> None:
    """Mark what lies outside its scroll area, and drop what lies outside a window with none."""
    if opens_in_popup(node):
        view, scrolls = None, False
    scrolls = scrolls or node.role in SCROLLING_ROLES
    is_clipping = node.role in (SCROLLING_ROLES if toolkit is GTK3 else CLIPPING_ROLES)
    if is_clipping and node.bounds:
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
