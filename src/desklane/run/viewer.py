"""The VNC port and the terminal prompts of --watch and --pause-on-failure."""

import os
import secrets
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from desklane.errors import NotReadyError
from desklane.messages import WatchConfig
from desklane.report.terminal import indented, say
from desklane.system.process.waiting import wait_readable

_PORTS = range(5900, 6000)
# VNC reads only 8 characters of a password. These are hard to mistake for each other.
_LETTERS = "abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789"


class Viewer:
    """Holds a VNC port and its two passwords, and talks to the person at the terminal."""

    def __init__(self, scratch: Path, *, pauses_on_failure: bool) -> None:
        self._to_use, self._to_see = _new_password(), _new_password()
        passwords = scratch / "vnc-passwords"
        passwords.touch(0o600)
        passwords.write_text(f"{self._to_use}\n__BEGIN_VIEWONLY__\n{self._to_see}\n")
        self._reservation = _reserve_port()
        port = self._reservation.getsockname()[1]
        self.config = WatchConfig(
            port=port, password_file=str(passwords), pauses_on_failure=pauses_on_failure
        )

    def invite(self, check: Callable[[], None]) -> None:
        """Say how to connect and, at a terminal, wait until the person has done so."""
        say(f"  watch: vncviewer 127.0.0.1::{self.config.port}", "bold")
        say(f"  password: {self._to_see} to look, {self._to_use} to use the mouse and keyboard too")
        if os.isatty(0):
            _await_enter("  Connect, and press Enter to start.", check)

    def hold(self, cell_id: str, failure: str, check: Callable[[], None]) -> None:
        """Show a cell's failure, and wait until the person has looked at its app."""
        say(f"  paused: {cell_id} failed, and its app is still open", "bold red")
        say(indented(failure))
        _await_enter("  Press Enter to go on.", check)

    def close(self) -> None:
        self._reservation.close()


def _new_password() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(8))


def _await_enter(prompt: str, check: Callable[[], None]) -> None:
    """Wait for Enter or for the end of the input, so that a run with no keyboard never hangs."""
    say(prompt, "bold")
    while sys.stdin and (not wait_readable(0, 0.05) or os.read(0, 1) not in b"\n"):
        check()


def _reserve_port() -> socket.socket:
    """Return a socket that keeps other runs off a port, while our VNC server may listen there."""
    for port in _PORTS:
        reservation = socket.socket()
        try:
            reservation.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
            continue
        # Set only now, or two runs could both bind it.
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return reservation
    raise NotReadyError(f"--watch found no free port from {_PORTS[0]} to {_PORTS[-1]}")
