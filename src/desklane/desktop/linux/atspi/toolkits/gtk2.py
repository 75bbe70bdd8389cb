"""GTK 2, whose tree comes from the module GAIL."""

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.roles import has_state
from desklane.desktop.linux.atspi.toolkit import State, Widget
from desklane.desktop.linux.atspi.toolkits.gtk3 import Gtk3


class Gtk2(Gtk3):
    """The corrections for GTK 2, on top of those for GTK 3, which took its code over."""

    def is_showing(self, widget: Widget, state: State) -> bool:
        # No item of a menu is ever called showing, but only those of an open one have a place.
        is_in_menu = _is_in_menu(widget) and has_state(state, roles.VISIBLE)
        return is_in_menu or super().is_showing(widget, state)

    def is_hidden(self, widget: Widget, holder: Widget, state: State) -> bool:
        if _is_in_menu(widget):
            return not widget.rect
        return super().is_hidden(widget, holder, state)


def _is_in_menu(widget: Widget) -> bool:
    holder = widget.holder
    return bool(holder and (holder.role_number == roles.MENU or holder.node.role == "combobox"))


GTK2 = Gtk2("GTK 2")
