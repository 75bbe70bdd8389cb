"""Chromium, and so Chrome and Electron."""

from collections.abc import Callable
from typing import Any

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import refs_in
from desklane.desktop.linux.atspi.roles import has_state
from desklane.desktop.linux.atspi.toolkit import State, Toolkit, Widget
from desklane.desktop.linux.dbus import Call
from desklane.records.tree import Node, Rect


class Chromium(Toolkit):
    """The corrections for Chromium's windows and pages."""

    draws_outside_parents = True
    has_own_socket = True
    shows_pages = True

    def states_of(self, names: list[str], state: State) -> list[str]:
        # A field that is only read-only is called not enabled.
        if has_state(state, roles.READ_ONLY) and "focusable" in names:
            return [name for name in names if name != "disabled"]
        return names

    def is_hidden(self, widget: Widget, holder: Widget, state: State) -> bool:
        is_folded = not widget.is_showing and widget.rect and _lies_within_all(widget.rect, holder)
        return bool(is_folded) or super().is_hidden(widget, holder, state)

    def counts_in_pixels(self, node: Node) -> bool:
        return node.role == "document"

    def needs_window(self, top: Node) -> bool:
        return False  # It draws its dialogs inside its window.

    def misplaces_options(self, combobox: Widget, ask: Callable[[list[Call]], list[Any]]) -> bool:
        # The tree follows neither the place nor the scrolling of a <select>'s list.
        inside = refs_in(ask([combobox.ref.call("Accessible", "GetChildren")])[0])
        return roles.MENU in ask([ref.call("Accessible", "GetRole") for ref in inside])


def _lies_within_all(rect: Rect, holder: Widget | None) -> bool:
    """Return whether no scrolling explains why it isn't showing, as in a folded section."""
    while holder:
        if not (holder.is_showing and holder.rect and holder.rect.intersect(rect) == rect):
            return False
        holder = holder.holder
    return True


CHROMIUM = Chromium("Chromium")
