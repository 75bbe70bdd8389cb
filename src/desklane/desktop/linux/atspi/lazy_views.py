"""Adding gaps to the views that make widgets only for what is in view or near it."""

import functools

from desklane.desktop.gaps import new_gap
from desklane.records.tree import Node, Rect

_LIST_ROLES = ("list", "listbox")
# How far beyond its view a list of Qt Quick makes its rows.
_QUICK_CACHE_PIXELS = 320


def add_gaps_to_list_view(area: Node) -> None:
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


def add_gap_to_quick_view(node: Node) -> None:
    """Mark where a Qt Quick view has more. It hides what lies past the window's edge."""
    if not (area := node.bounds) or node.role in _LIST_ROLES:
        return
    parts = [(child.role, child.bounds) for child in node.children if child.bounds]
    bars = [place for role, place in parts if role == "scrollbar" and _runs_down(place, area)]
    if bars and len(parts) > 1 and node.role in ("generic", "group"):
        node.role = "scrollarea"
        has_more = any(place.intersect(area) != place for _, place in parts)
    elif rows := [place for role, place in parts if role == "listitem"]:
        # A list view has no node of its own, so only its rows tell of it.
        span = functools.reduce(Rect.union, rows)
        has_more = span.height >= _QUICK_CACHE_PIXELS or span.intersect(area) != span
    else:
        return
    if has_more:
        node.children.append(new_gap("rows", "what a view of Qt Quick has scrolled far away"))


def _runs_down(bar: Rect, area: Rect) -> bool:
    return bar.height > bar.width and (bar.y, bar.height) == (area.y, area.height)
