"""Accessibility trees over AT-SPI, read a level at a time with all its calls in flight."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from desklane.desktop.protocol import DEADLINE, NotRespondingError
from desklane.desktop.x11.dbus import Bus, Call, Refusal
from desklane.desktop.x11.roles import is_showing, role_name, state_names
from desklane.errors import AppError, NotReadyError
from desklane.records.tree import Node, Rect

MAX_NODES = 20_000
MAX_DEPTH = 150

_ATSPI = "org.a11y.atspi."
_SCREEN_COORDINATES = 0
_LABELLED_BY = 2
_EMBEDDED_CHILD = "\ufffc"
_CONTAINERS = ("generic", "window", "dialog", "document", "group", "list", "table", "row")
_NAMED_BY_LABEL = ("textbox", "combobox", "spinbutton", "slider", "listbox", "switch")


class _Ref(NamedTuple):
    peer: str
    path: str

    @classmethod
    def of(cls, node: Node) -> "_Ref":
        peer, slash, path = node.ref.partition("/")
        return cls(peer, slash + path)

    def call(self, interface: str, method: str, signature: str | None = None, *values: Any) -> Call:
        return Call(*self, _ATSPI + interface, method, signature, values)

    def get(self, interface: str, name: str) -> Call:
        arguments = (_ATSPI + interface, name)
        return Call(*self, "org.freedesktop.DBus.Properties", "Get", "ss", arguments)

    def extents(self) -> Call:
        return self.call("Component", "GetExtents", "u", _SCREEN_COORDINATES)


_REGISTRY = _Ref(_ATSPI + "Registry", "/org/a11y/atspi/accessible/root")
LIST_APPS = _REGISTRY.call("Accessible", "GetChildren")


class AtSpi:
    def __init__(self, address: str) -> None:
        self._bus = Bus(address, "the accessibility bus")

    def tree(self, pids: Collection[int]) -> Node | None:
        apps = self._apps(pids)
        if not apps:
            return None
        names = self._ask([app.get("Accessible", "Name") for app in apps])
        root = Node(role="application", name=_property(names[0], ""), children=[])
        windows = self._ask([app.call("Accessible", "GetChildren") for app in apps])
        if all(isinstance(answer, Refusal) for answer in windows):
            return None  # It went while we asked.
        level = [(root, _Ref(*ref)) for refs in windows for ref in refs or []]
        seen: set[_Ref] = set()
        for _ in range(MAX_DEPTH):
            # A child that names its ancestor would be walked for ever.
            level = [(parent, ref) for parent, ref in level if ref not in seen and ref.peer]
            seen.update(ref for _, ref in level)
            if not level:
                _inline_embedded_text(root)
                return root
            if len(seen) > MAX_NODES:
                break
            level = self._read_level(level)
        raise AppError(f"its tree has over {MAX_NODES} widgets or {MAX_DEPTH} levels")

    def bounds(self, node: Node) -> Rect | None:
        return _rect(self._ask([_Ref.of(node).extents()])[0])

    def focus(self, node: Node) -> None:
        self._ask([_Ref.of(node).call("Component", "GrabFocus")])

    def caret_is_at_end(self, node: Node) -> bool:
        ref = _Ref.of(node)
        length, caret, selections = self._ask(
            [
                ref.get("Text", "CharacterCount"),
                ref.get("Text", "CaretOffset"),
                ref.call("Text", "GetNSelections"),
            ]
        )
        end = _property(length, 0)
        return not end or (_property(caret, end) == end and not selections)

    def move_caret_to_end(self, node: Node) -> None:
        ref = _Ref.of(node)
        if length := _property(self._ask([ref.get("Text", "CharacterCount")])[0], 0):
            self._ask([ref.call("Text", "SetCaretOffset", "i", length)])

    def close(self) -> None:
        self._bus.close()

    def _apps(self, pids: Collection[int]) -> list[_Ref]:
        daemon = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
        try:
            listed = self._bus.call(LIST_APPS)
            if isinstance(listed, Refusal):
                raise NotReadyError(f"the accessibility registry is gone: {listed.reason}")
            owners = self._bus.call_all(
                [Call(*daemon, "GetConnectionUnixProcessID", "s", (peer,)) for peer, _ in listed]
            )
        except TimeoutError:
            raise NotReadyError(f"the accessibility bus didn't answer in {DEADLINE:g} s") from None
        return [_Ref(*app) for app, owner in zip(listed, owners, strict=True) if owner in pids]

    def _ask(self, calls: Sequence[Call]) -> list[Any]:
        try:
            return self._bus.call_all(calls)
        except TimeoutError:
            raise NotRespondingError(f"its tree gave no answer in {DEADLINE:g} s") from None

    def _read_level(self, level: list[tuple[Node, _Ref]]) -> list[tuple[Node, _Ref]]:
        """Add the widgets that are showing to their parents. Returns the next level."""
        states = self._ask([ref.call("Accessible", "GetState") for _, ref in level])
        showing = [(*e, s) for e, s in zip(level, states, strict=True) if s and is_showing(s)]
        answers = iter(self._ask([call for _, ref, _ in showing for call in _questions(ref)]))
        below: list[tuple[Node, _Ref]] = []
        follow_ups: list[tuple[Node, Call]] = []
        for parent, ref, state in showing:
            role, name, interfaces, extents, children = (next(answers) for _ in range(5))
            if isinstance(role, Refusal):
                continue  # It went while we read.
            name = _property(name, "").strip()
            node = Node(
                role=role_name(role, name, parent.role),
                name=name,
                states=state_names(state),
                bounds=_rect(extents),
                ref=ref.peer + ref.path,
                children=[],
            )
            parent.children.append(node)
            refs = [_Ref(*child) for child in children or []]
            below += [(node, child) for child in refs]
            follow_ups += [(node, call) for call in _follow_ups(node, ref, interfaces or [], refs)]
        self._read_follow_ups(follow_ups)
        return below

    def _read_follow_ups(self, follow_ups: list[tuple[Node, Call]]) -> None:
        # A label that gives a widget its name, or the chosen option that gives it its text.
        others: list[tuple[Node, str, _Ref]] = []
        answers = self._ask([call for _, call in follow_ups])
        for (node, call), answer in zip(follow_ups, answers, strict=True):
            if isinstance(answer, Refusal):
                continue
            if call.method == "GetText":
                node.text = answer
            elif call.method == "GetRelationSet":
                refs = [ref for kind, refs in answer if kind == _LABELLED_BY for ref in refs]
                others += [(node, "name", _Ref(*ref)) for ref in refs[:1]]
            elif call.method == "GetSelectedChild":
                others += [(node, "text", _Ref(*answer))] if answer[0] else []
            elif math.isfinite(answer[1]):
                node.value = answer[1]
        names = self._ask([label.get("Accessible", "Name") for *_, label in others])
        for (node, field, _), name in zip(others, names, strict=True):
            if name:
                setattr(node, field, _property(name, "").strip())


def _questions(ref: _Ref) -> list[Call]:
    return [
        ref.call("Accessible", "GetRole"),
        ref.get("Accessible", "Name"),
        ref.call("Accessible", "GetInterfaces"),
        ref.extents(),
        ref.call("Accessible", "GetChildren"),
    ]


def _follow_ups(node: Node, ref: _Ref, interfaces: list[str], children: list[_Ref]) -> list[Call]:
    # Only what a widget offers: GTK logs a critical for anything else.
    calls = []
    if _ATSPI + "Text" in interfaces:
        calls.append(ref.call("Text", "GetText", "ii", 0, -1))
    if _ATSPI + "Value" in interfaces:
        calls.append(ref.get("Value", "CurrentValue"))
    if node.role == "combobox" and "editable" not in node.states:
        # GTK keeps the choice on the combobox, and Chromium on its closed menu.
        holders = [ref] if _ATSPI + "Selection" in interfaces else children[:1]
        calls += [holder.call("Selection", "GetSelectedChild", "i", 0) for holder in holders]
    if not node.name and node.role in _NAMED_BY_LABEL:
        calls.append(ref.call("Accessible", "GetRelationSet"))
    return calls


def _property(answer: Any, default: Any) -> Any:
    return answer[1] if answer else default


def _rect(extents: Any) -> Rect | None:
    # GTK 3 puts a widget that it doesn't draw at the lowest integer.
    if not extents or extents[0] <= -(2**30) or min(extents[2:]) <= 0:
        return None
    return Rect(*extents)


def _inline_embedded_text(root: Node) -> None:
    """A browser leaves a placeholder in a text for each child element."""
    containers = []
    for node in reversed(list(root.walk())):
        if node.text and _EMBEDDED_CHILD in node.text:
            if not node.text.strip(_EMBEDDED_CHILD) and node.role in _CONTAINERS:
                containers.append(node)
            inner = iter(child for child in node.children if child.role != "text")
            first, *rest = node.text.split(_EMBEDDED_CHILD)
            node.text = first + "".join(_text_of(next(inner, None)) + part for part in rest)
    # They have no text of their own, and a copy at every level would swell the state files.
    for node in containers:
        node.text = None


def _text_of(node: Node | None) -> str:
    return (node.text or "") if node else ""
