"""Qt, with its widgets and with Qt Quick."""

import functools
from collections.abc import Iterator

from desklane.desktop.gaps import new_gap
from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.roles import has_state
from desklane.desktop.linux.atspi.toolkit import Reading, State, Toolkit, Widget
from desklane.desktop.linux.dbus import Call
from desklane.records.tree import CLIPPING_ROLES, Node, Rect

# How far beyond its view a list of Qt Quick makes its rows.
_QUICK_CACHE_PIXELS = 320


class Qt(Toolkit):
    """The corrections for Qt 5 and 6."""

    posted_keys = "plain"
    press_seconds = 0.11
    text_encoding = "utf-16-le"
    clipping_roles = CLIPPING_ROLES
    draws_outside_parents = True
    is_single_threaded = True
    tells_step = True
    has_flat_tables = True
    inherits_disabled = True

    def may_be_scrolled_away(self, widget: Widget, holder: Widget, state: State) -> bool:
        # The items of a view lose both states.
        return bool(holder.row_length) or has_state(state, roles.VISIBLE)

    def is_joint(self, state: State) -> bool:
        return False

    def role_of(self, widget: Widget, role: str, state: State) -> str:
        return "listbox" if role == "list" and widget.interfaces & {"Selection", "Table"} else role

    def is_hidden(self, widget: Widget, holder: Widget, state: State) -> bool:
        # The cells of a hidden row or column have no size.
        return bool(holder.row_length) and not widget.rect

    def questions(self, widget: Widget) -> Iterator[tuple[str, Call]]:
        # A combobox is named after its choice.
        if widget.node.role == "combobox":
            yield "relations", widget.ref.call("Accessible", "GetRelationSet")

    def choice(self, combobox: Widget, children: list[Ref], reading: Reading) -> list[Ref]:
        combobox.node.text = combobox.node.name
        return []

    def normalize(self, node: Node) -> None:
        if node.role == "tablist":
            for tab in node.children:
                if tab.role == "tab" and tab.name == node.name:
                    tab.states = [*tab.states, "selected"]
            node.name = ""
        _add_gap_to_quick_view(node)
        has_scrollbar = any(
            n.role == "scrollbar" for child in node.children for n in child.children
        )
        if node.role in ("generic", "group") and has_scrollbar and not node.children[0].name:
            node.role = "scrollarea"
        elif node.role == "generic" and node.name:
            node.role = "group"


def _add_gap_to_quick_view(node: Node) -> None:
    """Mark where a Qt Quick view has more. It hides what lies past the window's edge."""
    if not (area := node.bounds) or node.role in ("list", "listbox"):
        return
    parts = [(child.role, child.bounds) for child in node.children if child.bounds]
    bars = [rect for role, rect in parts if role == "scrollbar" and _runs_down(rect, area)]
    if bars and len(parts) > 1 and node.role in ("generic", "group"):
        node.role = "scrollarea"
        has_more = any(rect.intersect(area) != rect for _, rect in parts)
    elif rows := [rect for role, rect in parts if role == "listitem"]:
        # A list view has no node of its own, so only its rows tell of it.
        span = functools.reduce(Rect.union, rows)
        has_more = span.height >= _QUICK_CACHE_PIXELS or span.intersect(area) != span
    else:
        return
    if has_more:
        node.children.append(new_gap("rows", "what a view of Qt Quick has scrolled far away"))


def _runs_down(bar: Rect, area: Rect) -> bool:
    return bar.height > bar.width and (bar.y, bar.height) == (area.y, area.height)


QT = Qt("Qt")
