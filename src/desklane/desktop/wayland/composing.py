"""Entering text as an input method does, for an app that would mangle it as a key."""

from desklane.desktop.protocol import DEADLINE, Window, Windows
from desklane.desktop.wayland.wire import Client
from desklane.errors import ActionError

_ACTIVATE, _DONE = 0, 5
_COMMIT_STRING, _COMMIT, _DESTROY = 0, 3, 6


def compose(client: Client, seat: int, windows: Windows, window: Window, text: str) -> None:
    """The input method lasts no longer than this, since it changes how apps take keys."""
    heard: list[int] = []
    windows.catch_up(window)
    manager = client.bind("zwp_input_method_manager_v2")
    client.send(manager, 0, seat, method := client.new_id(lambda e: heard.append(e.opcode)))
    try:
        client.sync()
        while not {_ACTIVATE, _DONE} <= set(heard):
            if not client.listen(DEADLINE):
                raise ActionError(
                    f"the app takes {text!a} neither as a key nor from an input method",
                    fix="put the focus in a text field first",
                )
        client.send(method, _COMMIT_STRING, text)
        client.send(method, _COMMIT, heard.count(_DONE))
        client.sync()
        windows.catch_up(window)
    finally:
        client.send(method, _DESTROY)
        client.sync()
    windows.catch_up(window)
