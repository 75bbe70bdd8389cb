"""The newer kind of tray, StatusNotifierItem, in which an app describes its icon and its menu."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from desklane.desktop.linux.dbus import Bus, Call, ErrorReply
from desklane.desktop.linux.services.serving import PROPERTIES, Method, Request
from desklane.desktop.protocol import DEADLINE, TRAY_REF, Button, NotRespondingError, Send
from desklane.errors import ActionError
from desklane.records.tree import Node, Point

_ITEM, _MENU = "org.kde.StatusNotifierItem", "com.canonical.dbusmenu"
_NO_MENU = ("", "/", "/NO_DBUSMENU")
_ACTIVATIONS = {"left": "Activate", "middle": "SecondaryActivate", "right": "ContextMenu"}
_ROLES = {"checkmark": "menuitemcheckbox", "radio": "menuitemradio"}
_ROOT, _ALL_LEVELS = 0, -1
# An entry of a menu: its id, its properties, and its own entries as variants.
Layout = tuple[int, dict[str, tuple[str, Any]], list[tuple[str, Any]]]


class StatusIconWatcher:
    """The service at which apps register their icons. `corner` is where they are said to be."""

    name, path = "org.kde.StatusNotifierWatcher", "/StatusNotifierWatcher"

    def __init__(self, bus: Bus, corner: Point) -> None:
        self._bus, self._corner = bus, corner
        self.icons: dict[str, StatusIcon] = {}

    def methods(self) -> dict[str, Method]:
        return {
            "RegisterStatusNotifierItem": Method("s", "", self._register),
            "RegisterStatusNotifierHost": Method("s", "", lambda *_: ()),
        }

    def properties(self) -> dict[str, str | bool | int | list[str]]:
        return {
            "IsStatusNotifierHostRegistered": True,
            "ProtocolVersion": 0,
            "RegisteredStatusNotifierItems": list(self.icons),
        }

    def forget(self, peer: str) -> None:
        self.icons = {key: icon for key, icon in self.icons.items() if icon.peer != peer}

    def _register(self, request: Request, service: str) -> tuple[()]:
        # Apps give a name on the bus, a path, or both.
        if not (found := re.fullmatch(r"([\w:.-]*)((?:/\w+)*)", service, re.ASCII)):
            raise ValueError(f"{service!r} is neither a name nor a path")
        peer, path = found[1] or request.sender, found[2] or "/StatusNotifierItem"
        if request.pid:
            self.icons[peer + path] = StatusIcon(self._bus, request.pid, peer, path, self._corner)
            request.emit("StatusNotifierItemRegistered", "s", (peer + path,))
        return ()


class StatusIcon:
    """Implements `TrayIcon`. Nothing of it is drawn, and its menu's items are always listed."""

    def __init__(self, bus: Bus, pid: int, peer: str, path: str, corner: Point) -> None:
        self._bus, self.pid, self.peer, self._path, self._corner = bus, pid, peer, path, corner
        self._ref = f"{TRAY_REF}{peer}{path}"
        self._facts: dict[str, Any] = {}
        self._is_open = False
        # The menus that the app has been told to get ready.
        self._announced: set[int] = set()

    def read(self) -> Node | None:
        answer = self._ask(Call(self.peer, self._path, PROPERTIES, "GetAll", "s", (_ITEM,)))
        self._facts = facts = {name: value for name, (_, value) in (answer or {}).items()}
        if not answer or facts.get("Status") == "Passive":
            return None
        name = facts.get("Title") or self.describe() or facts.get("Id", "")
        states = ["expanded"] if self._is_open else []
        icon = Node(role="button", name=str(name), states=states, ref=self._ref, children=[])
        if layout := self._layout():
            role, items = "menu" if self._is_open else "generic", [*self._items(layout)]
            icon.children = [Node(role=role, name="", ref=f"{self._ref}#menu", children=items)]
        return icon

    def describe(self) -> str:
        tooltip = self._facts.get("ToolTip") or ()
        return " ".join(filter(None, map(str, tooltip[2:])))

    def plan(self, node: Node, button: Button) -> Send:
        if node.ref == self._ref:
            return partial(self._click_icon, button)
        if not (number := node.ref.rpartition("#")[2]).isdecimal():
            raise ActionError(f"{node} can't be clicked", fix="click one of its items")
        return partial(self._open if node.children else self._choose, int(number))

    def close_menu(self) -> None:
        if self._is_open:
            self._is_open = False
            self._ask(self._event(_ROOT, "closed"))
        self._announced.clear()

    def _click_icon(self, button: Button) -> None:
        is_left = button == "left"
        wants_menu = button == "right" or (is_left and self._facts.get("ItemIsMenu"))
        if not (wants_menu and self._menu_path):
            call = Call(self.peer, self._path, _ITEM, _ACTIVATIONS[button], "ii", (*self._corner,))
            answer = self._ask(call)
            if not isinstance(answer, ErrorReply) or self._has_gone():
                return
            # An AppIndicator takes no click of its own, and a desktop shows its menu for one.
            if not (is_left and self._menu_path):
                raise ActionError(f"the tray icon took no click: {answer.reason}")
        self._is_open = True
        self._open(_ROOT)

    def _open(self, number: int) -> None:
        self._announce(number)
        self._ask(self._event(number, "opened"))

    def _choose(self, number: int) -> None:
        answer = self._ask(self._event(number, "clicked"))
        if isinstance(answer, ErrorReply) and not self._has_gone():
            raise ActionError(f"the tray's menu took no click: {answer.reason}")
        self.close_menu()

    def _has_gone(self) -> bool:
        """Return whether the app has left the bus, as it may before it answers a click on Quit."""
        return not self._ask(Call(self.peer, self._path, PROPERTIES, "GetAll", "s", (_ITEM,)))

    @property
    def _menu_path(self) -> str:
        path = str(self._facts.get("Menu", ""))
        return "" if path in _NO_MENU else path

    def _layout(self) -> Layout | None:
        """Return the whole menu. An app may fill each part only when told that it will show."""
        if not self._menu_path:
            return None
        call = self._menu_call("GetLayout", "iias", _ROOT, _ALL_LEVELS, frozenset())
        unannounced = {_ROOT} - self._announced
        while True:
            for number in unannounced:
                self._announce(number)
            if not (answer := self._ask(call)):
                return None
            layout: Layout = answer[1]
            if not (unannounced := {*_submenus(layout)} - self._announced):
                return layout

    def _announce(self, number: int) -> None:
        self._announced.add(number)
        self._ask(self._menu_call("AboutToShow", "i", number))

    def _items(self, menu: Layout) -> Iterator[Node]:
        for _, entry in menu[2]:
            facts = {name: value for name, (_, value) in entry[1].items()}
            if not facts.get("visible", True):
                continue
            role = _ROLES.get(facts.get("toggle-type", ""), "menuitem")
            states = [] if facts.get("enabled", True) else ["disabled"]
            if role != "menuitem" and facts.get("toggle-state") == 1:
                states.append("checked")
            yield Node(
                role="separator" if facts.get("type") == "separator" else role,
                # An underscore marks the access key, and two stand for one.
                name=re.sub("_(.)", r"\1", facts.get("label", "")),
                states=states,
                ref=f"{self._ref}#{entry[0]}",
                children=[*self._items(entry)],
            )

    def _event(self, number: int, kind: str) -> Call:
        return self._menu_call("Event", "isvu", number, kind, ("i", 0), 0)

    def _menu_call(self, method: str, signature: str, *values: object) -> Call:
        return Call(self.peer, self._menu_path, _MENU, method, signature, values)

    def _ask(self, call: Call) -> Any:
        try:
            return self._bus.call(call)
        except TimeoutError:
            raise NotRespondingError(f"its tray icon gave no answer in {DEADLINE:g} s") from None


def _submenus(menu: Layout) -> Iterator[int]:
    for _, entry in menu[2]:
        if "children-display" in entry[1]:
            yield entry[0]
        yield from _submenus(entry)
