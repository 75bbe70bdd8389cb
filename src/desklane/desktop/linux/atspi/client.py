"""The apps on one accessibility bus: reading their trees, and asking their widgets to act."""

import time
from collections.abc import Callable, Container, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from desklane.desktop.gaps import USUAL_LIMIT
from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import (
    LIST_APPS,
    ROOT_PATH,
    DirectBus,
    Ref,
    ask,
    refs_in,
    short_names,
    unwrap,
)
from desklane.desktop.linux.atspi.gtk4.placing import Display, place_window
from desklane.desktop.linux.atspi.gtk4.reader import Gtk4Reader
from desklane.desktop.linux.atspi.normalize import normalize_window, to_pixels
from desklane.desktop.linux.atspi.offscreen import mark_unshown
from desklane.desktop.linux.atspi.reader import TreeReader, as_rect, extents_call
from desklane.desktop.linux.atspi.widget import (
    CHROMIUM,
    GTK3,
    GTK4,
    QT,
    WEBKIT,
    Toolkit,
    Widget,
    identify,
)
from desklane.desktop.linux.dbus import Bus, Call, ErrorReply, pid_call
from desklane.desktop.protocol import DEADLINE, NoRouteError, Send, Window, lacks_window, window_of
from desklane.errors import ActionError, NotReadyError
from desklane.records.tree import PRESSED_ROLES, Node, Point

_ANYWHERE = 6
# Moves a window's widgets to their bounds on the screen, and returns whether it is there.
Placer = Callable[[Node, Toolkit, Sequence[Window]], bool]
# Never "activate": on an entry it is Enter, and on a table's cell a double click.
_CLICKS = ("click", "press", "toggle", "check", "uncheck", "select", "jump")
_WEB_CLICKS = ("click", "clickancestor")
_MAX_ACTIONS = 8


class AtSpi:
    """Implements `Accessibility` over AT-SPI."""

    def __init__(self, bus: Bus, display: Display, place: Placer = lambda *_: True) -> None:
        self.bus, self._display, self._place = bus, display, place
        # Each app's widgets, as of its last tree.
        self._widgets: dict[Ref, dict[Ref, Widget]] = {}
        self._owners: dict[Ref, int] = {}
        self._direct_bus = DirectBus(bus)
        self._timeout_error: NotReadyError | None = None

    def tree(
        self, pids: Container[int], windows: Sequence[Window] = (), limit: int = USUAL_LIMIT
    ) -> Node | None:
        root = None
        for app in self._apps(pids):
            questions = [
                app.get("Accessible", "Name"),
                app.get("Application", "ToolkitName"),
                app.get("Application", "Version"),
                app.call("Accessible", "GetChildren"),
            ]
            name, toolkit_name, version, tops = ask(self.bus, questions)
            if isinstance(tops, ErrorReply):
                continue  # It went while we asked.
            toolkit = identify(unwrap(toolkit_name, ""), version := unwrap(version, ""))
            own = Node(role="application", name=unwrap(name, ""), children=[])
            if toolkit in (GTK3, CHROMIUM):
                self._direct_bus.find(app)
            reader = TreeReader(self._direct_bus, limit)
            if toolkit is GTK4:
                reader = Gtk4Reader(self.bus, limit, version, sum(w.is_popup for w in windows))
            reader.read(own, refs_in(tops), toolkit)
            self._widgets[app] = reader.widgets
            mark_unshown(reader.widgets.values())
            for top in own.children:
                to_pixels(top, toolkit, windows, self._display.scale)
            own.children = [
                top
                for top in _with_windows(own.children, toolkit, windows)
                if self._put_on_screen(top, toolkit, reader, windows)
            ]
            for top in own.children:
                normalize_window(top, toolkit, reader.widgets)
            if root:
                root.children += own.children
            else:
                root = own
        return root

    def _put_on_screen(
        self, top: Node, toolkit: Toolkit, reader: TreeReader, windows: Sequence[Window]
    ) -> bool:
        """Give a window's widgets their bounds on the screen. Return False if it isn't there."""
        if not self._place(top, toolkit, windows):
            return False
        if isinstance(reader, Gtk4Reader):
            return place_window(top, reader.version, windows, self._display)
        # Toolkits disagree on whether a minimized window is showing.
        window = window_of(top, windows)
        return not (window and window.is_minimized)

    def toolkits_of(self, pids: Container[int]) -> set[Toolkit]:
        """Return the toolkits of these processes, as of their last tree."""
        apps = (app for app, owner in self._owners.items() if owner in pids)
        return {widget.toolkit for app in apps for widget in self._widgets.get(app, {}).values()}

    def idle_token(self, pids: Container[int]) -> object:
        toolkits = self.toolkits_of(pids)
        # A page's tree comes from another process, and in its own time.
        if not toolkits or toolkits - {GTK3, GTK4, QT}:
            return None
        marks = [_scheduler_counters(owner) for owner in self._owners.values() if owner in pids]
        return marks if all(marks) else None

    def close(self) -> None:
        self._direct_bus.keep_only(())

    def widget(self, node: Node) -> Widget | None:
        """Return what the last read learned of a node's widget."""
        ref = Ref.of(node)
        return next((known[ref] for known in self._widgets.values() if ref in known), None)

    def has_moved(self, node: Node) -> bool:
        if not (widget := self.widget(node)):
            return True
        return as_rect(ask(self.bus, [extents_call(widget.ref, widget.toolkit)])[0]) != widget.rect

    def ref_at(self, document: Node, point: Point) -> str | None:
        widget, (x, y) = self.widget(document), point
        if widget and (own := widget.rect) and (shown := document.bounds):
            # Back to the toolkit's own units and corner.
            x = own.x + (x - shown.x) * own.width // shown.width
            y = own.y + (y - shown.y) * own.height // shown.height
        call = Ref.of(document).call("Component", "GetAccessibleAtPoint", "iiu", x, y, 0)
        return next((ref.peer + ref.path for ref in refs_in(ask(self.bus, [call]))), None)

    def description(self, node: Node) -> str:
        answer = ask(self.bus, [Ref.of(node).get("Accessible", "Description")])[0]
        return str(unwrap(answer, "")).strip()

    def scroll_to(self, node: Node) -> bool:
        call = Ref.of(node).call("Component", "ScrollTo", "u", _ANYWHERE)
        return ask(self.bus, [call])[0] is True

    def misplaces_options(self, node: Node) -> bool:
        # Chromium's tree follows neither the place nor the scrolling of a <select>'s list.
        widget = self.widget(node)
        if not (widget and widget.toolkit is CHROMIUM and node.role == "combobox"):
            return False
        inside = refs_in(ask(self.bus, [widget.ref.call("Accessible", "GetChildren")])[0])
        return roles.MENU in ask(self.bus, [ref.call("Accessible", "GetRole") for ref in inside])

    def focus(self, node: Node) -> Literal["asked", "refused", "by_keys"]:
        if (widget := self.widget(node)) and widget.toolkit is GTK4:
            return "by_keys"
        was_taken = ask(self.bus, [Ref.of(node).call("Component", "GrabFocus")])[0] is True
        return "asked" if was_taken else "refused"

    def caret_is_at_end(self, node: Node) -> bool:
        ref = Ref.of(node)
        calls = [ref.get("Text", name) for name in ("CharacterCount", "CaretOffset")]
        length, caret, selections = ask(self.bus, [*calls, ref.call("Text", "GetNSelections")])
        end = unwrap(length, 0)
        return not end or (unwrap(caret, end) == end and not selections)

    def move_caret_to_end(self, node: Node) -> None:
        ref = Ref.of(node)
        if length := unwrap(ask(self.bus, [ref.get("Text", "CharacterCount")])[0], 0):
            ask(self.bus, [ref.call("Text", "SetCaretOffset", "i", length)])

    def _apps(self, pids: Container[int]) -> list[Ref]:
        # Remembered, so that gathering evidence doesn't wait for the deadline again and again.
        if self._timeout_error:
            raise self._timeout_error
        try:
            listed = self.bus.call(LIST_APPS)
            if isinstance(listed, ErrorReply):
                raise NotReadyError(f"the accessibility registry is gone: {listed.reason}")
            apps = refs_in(listed)
            owners = self.bus.call_all([pid_call(app.peer) for app in apps])
        except TimeoutError:
            cause = f"the accessibility bus didn't answer in {DEADLINE:g} s"
            self._timeout_error = NotReadyError(cause)
            raise self._timeout_error from None
        self._widgets = {app: self._widgets[app] for app in apps if app in self._widgets}
        self._owners = dict(zip(apps, owners, strict=True))
        self._direct_bus.keep_only([app.peer for app in apps])
        return [app for app, owner in self._owners.items() if owner in pids]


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
        return lowest, highest, step if widget.toolkit is QT else 0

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
        if "#" in node.ref or not (widget := self._client.widget(node)):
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
        is_web = widget.toolkit in (CHROMIUM, WEBKIT)
        wanted: tuple[str, ...] = _WEB_CLICKS if is_web else ()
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


def _with_windows(tops: list[Node], toolkit: Toolkit, windows: Sequence[Window]) -> list[Node]:
    """Leave out a dialog that isn't on the screen yet. It would be taken for its parent."""

    def needs_window(top: Node) -> bool:
        # Elsewhere a top widget may be a menu, or something that a browser draws in its window.
        return toolkit is GTK4 or (toolkit is not CHROMIUM and "modal" in top.states)

    return [top for top in tops if not (needs_window(top) and lacks_window(top, tops, windows))]


def _scheduler_counters(pid: int) -> bytes | None:
    """Return the kernel's counters for a sleeping main thread, which change only if it runs.

    Return None if it isn't asleep, or if the kernel doesn't count.
    """
    try:
        mark = Path(f"/proc/{pid}/schedstat").read_bytes()
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except (OSError, IndexError):
        return None
    is_counted = mark.split()[-1:] not in ([], [b"0"])
    return mark if state == b"S" and is_counted else None
