"""The clipboard on X11, where the client that has copied a text hands it out on request."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from Xlib import X, Xatom
from Xlib.protocol import event

from desklane.desktop.protocol import DEADLINE, NotRespondingError
from desklane.desktop.x11.connection import X11Connection

# The kinds of text, the best first, with their encodings.
_TARGETS = {"UTF8_STRING": "utf-8", "text/plain;charset=utf-8": "utf-8", "STRING": "latin-1"}
# A request holds 256 KiB at most.
_BYTES_A_REQUEST = 2**17


class X11Clipboard:
    """Implements `Clipboard`. `connect` returns a new connection, which opens on first use."""

    def __init__(self, connect: Callable[[], X11Connection]) -> None:
        self._connect = connect
        self._stop_offering: Callable[[], None] = lambda: None

    def read(self) -> str:
        with closing(self._connect()) as connection:
            for target, encoding in _TARGETS.items():
                if (data := _Transfer(connection).fetch(target)) is not None:
                    return data.decode(encoding, errors="replace")
        return ""

    def write(self, text: str) -> None:
        connection = self._connect()
        with connection.use() as display:
            owner = display.screen().root.create_window(0, 0, 1, 1, 0, 0)
            owner.set_selection_owner(display.get_atom("CLIPBOARD"), X.CurrentTime)
            display.sync()
        self.close()
        self._stop_offering = connection.serve(partial(_answer, text), "desklane-clipboard")

    def close(self) -> None:
        self._stop_offering()


def _answer(text: str, display: Any, request: Any) -> None:
    if request.type != X.SelectionRequest:
        return
    encodings = {display.get_atom(name): encoding for name, encoding in _TARGETS.items()}
    window, place = request.requestor, request.property or request.target
    if request.target == display.get_atom("TARGETS"):
        window.change_property(place, Xatom.ATOM, 32, [request.target, *encodings])
    elif request.target in encodings:
        data = text.encode(encodings[request.target], errors="replace")
        for start in range(0, len(data) or 1, _BYTES_A_REQUEST):
            mode = X.PropModeAppend if start else X.PropModeReplace
            part = data[start : start + _BYTES_A_REQUEST]
            window.change_property(place, request.target, 8, part, mode)
    else:
        place = X.NONE
    asked = {name: getattr(request, name) for name in ("time", "requestor", "selection", "target")}
    window.send_event(event.SelectionNotify(property=place, **asked))
    display.flush()


class _Transfer:
    """One request to the clipboard's owner, which puts its answer on a window of ours."""

    def __init__(self, connection: X11Connection) -> None:
        self._connection, self._deadline = connection, time.monotonic() + DEADLINE
        self._events: list[Any] = []
        with connection.use() as display:
            root = display.screen().root
            self._window = root.create_window(0, 0, 1, 1, 0, 0, event_mask=X.PropertyChangeMask)
            self._clipboard, self._in_parts = map(display.get_atom, ("CLIPBOARD", "INCR"))

    def fetch(self, target: str) -> bytes | None:
        """Return the clipboard's content as this kind, or None if there is none such."""
        with self._connection.use() as display:
            kind, name = display.get_atom(target), self._clipboard
            self._window.convert_selection(name, kind, name, X.CurrentTime)
            display.flush()
        if not self._await(lambda found: found.type == X.SelectionNotify).property:
            return None
        answer = self._take()
        if not answer or answer.property_type != self._in_parts:
            return bytes(answer.value) if answer else None
        parts: list[bytes] = []
        # Each part comes once the last is deleted, and an empty one ends them.
        while not parts or parts[-1]:
            self._await(lambda e: e.type == X.PropertyNotify and e.state == X.PropertyNewValue)
            parts.append(bytes(self._take().value))
        return b"".join(parts)

    def _take(self) -> Any:
        with self._connection.use() as display:
            answer = self._window.get_full_property(self._clipboard, X.AnyPropertyType)
            self._window.delete_property(self._clipboard)
            display.flush()
        return answer

    def _await(self, is_wanted: Callable[[Any], bool]) -> Any:
        while (left := self._deadline - time.monotonic()) > 0:
            self._events = self._events or self._connection.next_events(left)
            if self._events and is_wanted(found := self._events.pop(0)):
                return found
        raise NotRespondingError(f"the clipboard's owner gave no answer in {DEADLINE:g} s")
