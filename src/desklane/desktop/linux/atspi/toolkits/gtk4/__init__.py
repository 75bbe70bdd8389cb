"""GTK 4 and libadwaita, whose tree differs in almost every release."""

import re
from collections.abc import Iterator, Sequence

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import WINDOW, Ref
from desklane.desktop.linux.atspi.roles import has_state
from desklane.desktop.linux.atspi.toolkit import Display, Reading, State, Toolkit, Widget
from desklane.desktop.linux.atspi.toolkits.gtk4.normalize import normalize
from desklane.desktop.linux.atspi.toolkits.gtk4.placing import place_window
from desklane.desktop.linux.atspi.toolkits.gtk4.reading import (
    accept,
    finish,
    questions,
    with_unlisted_rows,
)
from desklane.desktop.linux.atspi.toolkits.webkit import WEBKIT
from desklane.desktop.linux.dbus import Call
from desklane.desktop.protocol import Window
from desklane.errors import AppError
from desklane.records.tree import CLIPPING_ROLES, Node


class Gtk4(Toolkit):
    """The corrections for one version of GTK 4."""

    press_seconds = 0.26
    # GTK 4.8 takes -1 for 0, and every GTK 4 cuts an end that is too far.
    text_end = 2**30
    # It has no screen coordinates, and logs a warning each time that it is asked for them.
    coordinates = WINDOW
    clipping_roles = CLIPPING_ROLES
    is_single_threaded = True
    takes_focus_requests = False
    inherits_disabled = True

    def __init__(self, version: str) -> None:
        super().__init__("GTK 4")
        self.version = tuple(map(int, re.findall(r"\d+", version)))
        if self.version < (4, 22):
            self.tells = ("description", "placeholder")
        if self.version == (4, 10, 1):
            # With most of the tree missing, a check that something is absent would always hold.
            raise AppError(
                "GTK 4.10.1 lists only the first child of each widget, so its tree can't be used",
                fix="run the app on a later GTK",
            )

    def guest(self) -> Toolkit:
        return WEBKIT

    def is_showing(self, widget: Widget, state: State) -> bool:
        return has_state(state, roles.VISIBLE)  # In GTK 4.8, only windows are ever "showing".

    def may_be_scrolled_away(self, widget: Widget, holder: Widget, state: State) -> bool:
        return False

    def role_of(self, widget: Widget, role: str, state: State) -> str:
        # An item keeps its first role when its action turns out to have a state.
        if role == "menuitem" and has_state(state, roles.CHECKABLE):
            return "menuitemcheckbox"
        return "listbox" if role == "list" and widget.interfaces & {"Selection", "Table"} else role

    def questions(self, widget: Widget) -> Iterator[tuple[str, Call]]:
        return questions(widget, self.version)

    def accept(self, widget: Widget, reading: Reading) -> bool:
        return accept(widget, reading)

    def children(self, widget: Widget, listed: dict[int, Ref], reading: Reading) -> dict[int, Ref]:
        is_whole = "children" in widget.details or len(listed) == widget.details["child_count"]
        if widget.node.role == "listbox" and is_whole and widget.rect and self.version >= (4, 14):
            rows = with_unlisted_rows(reading, widget, widget.rect, [*listed.values()])
            return dict(enumerate(rows))
        return listed

    def choice(self, combobox: Widget, children: list[Ref], reading: Reading) -> list[Ref]:
        return []  # Its button shows it.

    def finish(self, root: Node, reading: Reading) -> None:
        finish(root, reading, self)

    def needs_window(self, top: Node) -> bool:
        return True

    def place(self, top: Node, windows: Sequence[Window], display: Display) -> bool:
        return place_window(top, self.version, windows, display)

    def normalize(self, node: Node) -> None:
        normalize(node)
