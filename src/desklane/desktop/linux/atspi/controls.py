"""Asking the widgets on an accessibility bus to act, without the pointer or the focus."""

import time
from contextlib import closing
from typing import Any

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import (
    ROOT_PATH,
    Ref,
    ask,
    refs_in,
    short_names,
    unwrap,
)
from desklane.desktop.linux.atspi.client import AtSpi
from desklane.desktop.linux.atspi.toolkit import Widget
from desklane.desktop.linux.atspi.toolkits.gtk3 import GTK3
from desklane.desktop.linux.dbus import Bus, Call, ErrorReply
from desklane.desktop.protocol import NoRouteError, Send
from desklane.errors import ActionError, NotReadyError
from desklane.records.tree import PLACE_MARK, PRESSED_ROLES, Node

# Never "activate": on an entry it is Enter, and on a table's cell a double click.
_CLICKS = ("click", "press", "toggle", "check", "uncheck", "select", "jump")
_WEB_CLICKS = ("click", "clickancestor")
_MAX_ACTIONS = 8


class AtSpiControls:
    """Implements `Controls` over AT-SPI."""

    def __init__(self, client: AtSpi) -> None:
        self._client = client

    def press(self, node: Node) -> Send:
        widget = self._widget(node)
        opens_menu = self._ask(widget.ref.call("Accessible", "GetRole")) == roles.MENU
        if node.role == "combobox" or opens_menu or "haspopup" in node.states:
            raise NoRouteError(f"{node} opens a menu, which would take the keyboard")
        if (index := self._click_action(node, widget)) is not None:
            return lambda: self._do_action(node, widget, index)
        if node.role in ("tab", "option") and (selection := self._selection(widget)):
            return lambda: self._send(node, selection)
        raise NoRouteError(f"{widget.toolkit.name} has no click action for {node}")

    def set_text(self, node: Node, text: str) -> Send:
        call = self._editable(node).ref.call("EditableText", "SetTextContents", "s", text)
        return lambda: self._send(node, call)

    def append_text(self, node: Node, text: str) -> Send:
        widget = self._editable(node)
        end = unwrap(self._ask(widget.ref.get("Text", "CharacterCount")), 0)
        encoding = widget.toolkit.text_encoding
        length = len(text.encode(encoding)) // len("a".encode(encoding))
        call = widget.ref.call("EditableText", "InsertText", "isi", end, text, length)
        return lambda: self._send(node, call)

    def value_range(self, node: Node) -> tuple[float, float, float]:
        widget = self._widget(node)
        if "Value" not in widget.interfaces:
            raise NoRouteError(f"{widget.toolkit.name} can't set the value of {node}")
        names = ("MinimumValue", "MaximumValue", "MinimumIncrement")
        answers = ask(self._client.bus, [widget.ref.get("Value", name) for name in names])
        lowest, highest, step = (unwrap(answer, 0) for answer in answers)
        return lowest, highest, step if widget.toolkit.tells_step else 0

    def set_value(self, node: Node, value: float) -> Send:
        call = Ref.of(node).set("Value", "CurrentValue", "d", value)
        return lambda: self._send(node, call)

    def require_posted_keys(self, node: Node, *, with_modifiers: bool) -> None:
        toolkit = self._widget(node).toolkit
        if toolkit.posted_keys == "none":
            raise NoRouteError(f"{toolkit.name} drops keys that are sent to an inactive window")
        if with_modifiers and toolkit.posted_keys == "plain":
            raise NoRouteError(f"{toolkit.name} matches no shortcut in an inactive window")

    def _widget(self, node: Node) -> Widget:
        if "#" in node.ref.partition(PLACE_MARK)[0] or not (widget := self._client.widget(node)):
            raise NoRouteError(f"{node} is no widget of its own")
        return widget

    def _editable(self, node: Node) -> Widget:
        widget = self._widget(node)
        if "EditableText" not in widget.interfaces:
            raise NoRouteError(f"{widget.toolkit.name} can't set the text of {node}")
        return widget

    def _click_action(self, node: Node, widget: Widget) -> int | None:
        if "Action" not in widget.interfaces:
            return None
        wanted: tuple[str, ...] = _WEB_CLICKS if widget.toolkit.shows_pages else ()
        if node.role == "option":
            wanted += ("select",)  # Qt's "toggle" would deselect one that is selected.
        elif node.role in PRESSED_ROLES:
            wanted += _CLICKS
        # One by one: WebKitGTK never answers GetActions.
        count = min(unwrap(self._ask(widget.ref.get("Action", "NActions")), 0), _MAX_ACTIONS)
        calls = [widget.ref.call("Action", "GetName", "i", index) for index in range(count)]
        names = [str(name or "").lower() for name in ask(self._client.bus, calls)]
        if "showmenu" in names:
            return None
        return next((index for index, name in enumerate(names) if name in wanted), None)

    def _selection(self, widget: Widget) -> Call | None:
        """Return the call that makes the widget's parent select it."""
        index = self._ask(widget.ref.call("Accessible", "GetIndexInParent"))
        for parent in refs_in([unwrap(self._ask(widget.ref.get("Accessible", "Parent")), None)]):
            if "Selection" in short_names(self._ask(parent.call("Accessible", "GetInterfaces"))):
                return parent.call("Selection", "SelectChild", "i", index)
        return None

    def _do_action(self, node: Node, widget: Widget, index: int) -> None:
        call = widget.ref.call("Action", "DoAction", "i", index)
        address = widget.toolkit is GTK3 and self._ask(
            Ref(widget.ref.peer, ROOT_PATH).call("Application", "GetApplicationBusAddress")
        )
        if not address:
            self._send(node, call)
        else:
            # A handler that runs a modal dialog blocks the connection that carried the call.
            with closing(Bus(address, "the app's own bus", is_direct=True)) as throwaway:
                try:
                    self._send(node, call, throwaway)
                except NotReadyError as failure:
                    raise ActionError(f"{node} wasn't reached: {failure.cause}") from None
        time.sleep(widget.toolkit.press_seconds)

    def _send(self, node: Node, call: Call, bus: Bus | None = None) -> None:
        answer = ask(bus or self._client.bus, [call])[0]
        if answer is False or isinstance(answer, ErrorReply):
            reason = f": {answer.reason}" if isinstance(answer, ErrorReply) else ""
            raise ActionError(f"{node} turned down {call.method}{reason}")

    def _ask(self, call: Call) -> Any:
        return ask(self._client.bus, [call])[0]
