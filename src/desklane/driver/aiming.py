"""Chooses the point of a widget to aim at, so that the input reaches it and no other widget."""

import time
from collections.abc import Iterator

from desklane.driver.app_session import PAINT_INTERVAL
from desklane.driver.running_app import RunningApp
from desklane.records.tree import CLIPPING_ROLES, PRESSED_ROLES, Node, Point, Rect, opens_in_popup

# Pages often draw these with a label that lies over them, and that passes a click on.
_DRAWN_BY_A_LABEL = ("checkbox", "radio", "switch")
_EDGE = 4


def visible_part(path: list[Node], screen: Rect) -> Rect:
    """Return the part that shows of the last widget in a path down from its window."""
    visible = (path[-1].bounds or Rect(0, 0, 0, 0)).intersect(screen)
    for ancestor in reversed(path[:-1]):
        # Any box of a page may clip. One that holds nothing of the widget plainly doesn't.
        inside = visible.intersect(ancestor.bounds) if ancestor.bounds else visible
        if opens_in_popup(ancestor):
            return inside if ancestor.role in CLIPPING_ROLES else visible
        # A submenu may overlap the entry that opened it.
        if (inside.area and ancestor.role != "menuitem") or ancestor.role in CLIPPING_ROLES:
            visible = inside
    return visible


def aim_within(app: RunningApp, path: list[Node], visible: Rect) -> Point | Node:
    """Return a point of the widget that takes input, or else the widget that covers it."""
    node, points = path[-1], list(_points(path[-1], visible))
    document = next((above for above in reversed(path) if above.role == "document"), None)
    if not document or any(map(opens_in_popup, document.path_to(node)[:-1])):
        return points[0]
    own = {inner.ref for inner in (node, *node.walk())}
    others = {other.ref: other for other in (document, *document.walk()) if other.ref not in own}
    hits = []
    for point in points:
        # Chromium's first answer is a guess. It runs the real hit test while we wait.
        app.ref_at(document, point)
        time.sleep(PAINT_INTERVAL / 2)
        if not (hit := others.get(app.ref_at(document, point) or "")):
            return point
        hits.append(hit)
    is_label = node.role in _DRAWN_BY_A_LABEL and hits[0].role not in PRESSED_ROLES
    return points[0] if is_label or any(hits[0] is above for above in path) else hits[0]


def _points(node: Node, visible: Rect) -> Iterator[Point]:
    if node.role in PRESSED_ROLES:
        # An expander's box holds all that it shows, and only its label is the button.
        for label in node.walk():
            is_label = label.role == "text" and label.name == node.name
            if is_label and label.bounds and (box := label.bounds.intersect(visible)).area:
                yield box.centre
                break
    if node.role == "spinbutton" and visible.height < visible.width < 5 * visible.height:
        # The middle of a narrow one may be its minus button.
        yield Point(visible.x + visible.height // 3, visible.centre.y)
    yield visible.centre
    # A link that wraps has only two corners of its box.
    across, down = min(_EDGE, visible.width // 2), min(_EDGE, visible.height // 2)
    for y in (visible.y + down, visible.bottom - 1 - down):
        for x in (visible.right - 1 - across, visible.x + across):
            yield Point(x, y)
