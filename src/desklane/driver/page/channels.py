"""The connections to an app's pages: a private pipe, or a port that the config asks for."""

import contextlib
import re
import socket
import sys
from typing import TYPE_CHECKING

import psutil

from desklane.config.model import AppConfig
from desklane.driver.page.client import shared_client
from desklane.system.process.managed import ManagedProcess

if TYPE_CHECKING:
    from desklane.driver.page.relay import PipeRelay

PIPE_FLAG, PORT_FLAG = "--remote-debugging-pipe", "--remote-debugging-port"
# What Chromium prints, before it exits, when a wrapper has closed its end of the pipe.
PIPE_IS_CLOSED = "Remote debugging pipe file descriptors are not open"
_ANNOUNCEMENT = re.compile(rb"DevTools listening on (ws://127\.0\.0\.1:(\d+)/[\w/-]+)\s")
_GREETING = b'{"id":0,"method":"Browser.getVersion"}\0'


def flag_for(app: AppConfig, command: str) -> str | None:
    """Return the flag that opens an app's pages. `command` is the text of its scripts."""
    if app.debugging_port or PORT_FLAG in command:
        return f"{PORT_FLAG}=0"
    # Our processes on Windows are given no descriptors but the standard ones.
    wants_pipe = app.shows_pages or PIPE_FLAG in command
    return PIPE_FLAG if wants_pipe and sys.platform != "win32" else None


def remedy_for(name: str) -> str:
    """Return the advice for an app whose pages can't be reached."""
    port = f"set debugging_port = true in [apps.{name}], which any local user can then connect to"
    if sys.platform == "win32":
        return f"on Windows no pipe reaches an app's pages, so {port}"
    return (
        'the toolkit must be "chromium" or "electron", and a wrapper must pass on its arguments '
        f"and the file descriptors 3 and 4. Where it can't, as with npm, {port}"
    )


class DebuggingPipe:
    """A pair of sockets, of which the app inherits one. No other process can reach either."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair()
        self._relay: PipeRelay | None = None
        self._answer = b""
        self._ours.sendall(_GREETING)
        self._ours.setblocking(False)

    def descriptors(self) -> dict[int, int]:
        """Return our descriptor for each number that Chromium uses: it reads 3 and writes 4."""
        return dict.fromkeys((3, 4), self._theirs.fileno())

    def close_app_end(self) -> None:
        self._theirs.close()

    def address(self) -> str | None:
        """Return the address for our client, or None until the app has answered."""
        if not self._relay:
            with contextlib.suppress(OSError):
                self._answer += self._ours.recv(2**16)
            if not self._answer.endswith(b"\0"):
                return None
            from desklane.driver.page.relay import PipeRelay

            self._relay = shared_client().run(PipeRelay.start(self._ours))
        return self._relay.address

    def close(self) -> None:
        if self._relay:
            shared_client().run(self._relay.close())
        self._ours.close()


class DebuggingPort:
    """The port that the app announces in its output."""

    def __init__(self, process: ManagedProcess) -> None:
        self._process = process

    def address(self) -> str | None:
        """Return the address for our client, or None until the app listens there."""
        if not self._process.log:
            return None
        with self._process.log.open("rb") as log:
            found = _ANNOUNCEMENT.search(log.read(2**20))
        # A line in a log could name anyone's port.
        return found[1].decode() if found and int(found[2]) in self._own_ports() else None

    def _own_ports(self) -> set[int]:
        ports = set()
        for pid in self._process.pids():
            with contextlib.suppress(psutil.Error):
                sockets = psutil.Process(pid).net_connections("tcp4")
                ports |= {s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN}
        return ports

    def close(self) -> None:
        """There is nothing to close: the port is the app's own."""
