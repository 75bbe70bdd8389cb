"""Qt. An app may mix its widgets with Qt Quick, which goes by the same name on the bus."""

from collections.abc import Iterator

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.roles import has_state
from desklane.desktop.linux.atspi.toolkit import Reading, State, Toolkit, Widget
from desklane.desktop.linux.atspi.toolkits import qt_menus, qt_quick
from desklane.desktop.linux.dbus import Call
from desklane.records.tree import CLIPPING_ROLES, Node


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
    describes_by_placeholder = True
    makes_up_ids = True

    def may_be_scrolled_away(self, widget: Widget, holder: Widget, state: State) -> bool:
        # The items of a view lose both states.
        return bool(holder.row_length) or has_state(state, roles.VISIBLE)

    def is_joint(self, state: State) -> bool:
        return False

    def role_of(self, widget: Widget, role: str, state: State) -> str:
        return "listbox" if role == "list" and widget.interfaces & {"Selection", "Table"} else role

    def states_of(self, names: list[str], state: State) -> list[str]:
        # A menu's item has the same role with a tick as without.
        return [*names, "checkable"] if has_state(state, roles.CHECKABLE) else names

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

    def finish(self, root: Node, reading: Reading) -> None:
        qt_menus.add_unlisted_menus(root, reading, self)
        qt_quick.finish(reading)

    def normalize(self, node: Node) -> None:
        if node.role == "tablist":
            for tab in node.children:
                if tab.role == "tab" and tab.name == node.name and "selected" not in tab.states:
                    tab.states = [*tab.states, "selected"]
            node.name = ""
        qt_quick.normalize(node)
        has_scrollbar = any(
            n.role == "scrollbar" for child in node.children for n in child.children
        )
        if node.role in ("generic", "group") and has_scrollbar and not node.children[0].name:
            node.role = "scrollarea"
        elif node.role == "generic" and node.name:
            node.role = "group"


QT = Qt("Qt")
