"""sway's IPC, which knows where each top-level window is. i3ipc would take no deadline."""

import json
import struct
from typing import Any

from desklane.desktop.wayland.wire import DEADLINE, connect
from desklane.errors import NotReadyError

_HEADER, _MAGIC = struct.Struct("=6sII"), b"i3-ipc"
_RUN, _SUBSCRIBE, _GET_TREE = 0, 2, 4
_HIDDEN_WORKSPACE = "__i3_scratch"

View = dict[str, Any]


class Ipc:
    """A connection to sway's IPC socket."""

    def __init__(self, path: str) -> None:
        self._path, self.socket = path, connect(path)
        self._is_in_step = True
        self._fault: NotReadyError | None = None

    def run(self, view: int, command: str) -> None:
        """Run a command of sway on a window. Nothing happens to one that has gone."""
        self._ask(_RUN, f"[con_id={view}] {command}")

    def subscribe(self, *events: str) -> None:
        """Ask for these kinds of event, which `receive` returns from now on."""
        self._ask(_SUBSCRIBE, json.dumps(events))

    def views(self) -> list[View]:
        """Return the windows from the bottom to the top, each with the added key `is_hidden`."""
        spaces = [space for output in self._ask(_GET_TREE)["nodes"] for space in output["nodes"]]
        views = [
            view | {"is_hidden": space["name"] == _HIDDEN_WORKSPACE}
            for space in spaces
            for view in _views_in(space)
        ]
        return sorted(views, key=lambda view: (not view["is_hidden"], view["fullscreen_mode"]))

    def _ask(self, kind: int, text: str = "") -> Any:
        if self._fault:
            raise self._fault
        if not self._is_in_step:
            # A signal broke in, and the next answer would be to that question.
            self.close()
            self.socket = connect(self._path)
        self._is_in_step = False
        try:
            self.socket.sendall(_HEADER.pack(_MAGIC, len(text), kind) + text.encode())
        except OSError as error:
            raise NotReadyError(f"the compositor is gone: {error}") from None
        answer = self.receive()
        self._is_in_step = True
        return answer

    def receive(self) -> Any:
        """Wait for the next answer or event, and return its JSON."""
        try:
            _, length, _ = _HEADER.unpack(self._read(_HEADER.size))
            return json.loads(self._read(length).decode(errors="replace"))
        except TimeoutError:
            self._fault = NotReadyError(f"the compositor didn't answer in {DEADLINE:g} s")
        except OSError:
            self._fault = NotReadyError("the compositor is gone")
        raise self._fault

    def _read(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            if not (more := self.socket.recv(length - len(data))):
                raise ConnectionResetError
            data += more
        return data

    def close(self) -> None:
        self.socket.close()


def _views_in(node: View) -> list[View]:
    inside = [*node["nodes"], *node["floating_nodes"]]
    return [node] if "pid" in node else [view for child in inside for view in _views_in(child)]
