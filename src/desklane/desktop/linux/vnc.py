"""Showing a desktop to a VNC viewer on this machine."""

import socket
import time
from pathlib import Path

from desklane.desktop.linux.startup import START_DEADLINE
from desklane.errors import NotReadyError
from desklane.system.process.managed import ManagedProcess


def serve_vnc(
    flags: list[str], env: dict[str, str], port: int, password_file: Path, log: Path
) -> ManagedProcess:
    """Returns once it listens."""
    command = [
        *("x11vnc", "-norc", "-quiet", "-forever", "-shared", "-passwdfile", str(password_file)),
        *("-localhost", "-noipv6", "-rfbportv6", "-1", "-rfbport", str(port)),
        # Left alone, it would change the keyboard and the clipboard that the cells use.
        *("-repeat", "-nosel", "-noadd_keysyms", "-noshm", "-noscrollcopyrect", "-nowireframe"),
        *flags,
    ]
    server = ManagedProcess(command, env=env, log=log)
    deadline = time.monotonic() + START_DEADLINE
    while server.wait(0.05) is None and time.monotonic() < deadline:
        with socket.socket() as visitor:
            if not visitor.connect_ex(("127.0.0.1", port)):
                return server
    with server:
        fate = "never listened" if server.wait() is None else server.ending()
        raise NotReadyError(f"the VNC server (x11vnc) {fate}", stderr=server.last_output())
