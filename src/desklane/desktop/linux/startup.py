"""Starting the servers of a desktop, and waiting until each is ready."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from desklane.errors import NotReadyError
from desklane.system.distributions import reinstall_command
from desklane.system.process.managed import ManagedProcess
from desklane.system.process.waiting import wait_readable

_START_TIMEOUT = 20


@contextmanager
def signal_pipe() -> Iterator[tuple[int, int]]:
    """Yield the two ends of a pipe, on which a server can say that it is ready."""
    reader, writer = os.pipe()
    try:
        yield reader, writer
    finally:
        os.close(reader)
        os.close(writer)


def await_line(reader: int, process: ManagedProcess, name: str, package: str) -> str:
    """Return the line that a server writes when it is ready, or raise NotReadyError."""
    deadline = time.monotonic() + _START_TIMEOUT
    line = b""
    while not line.endswith(b"\n"):
        if wait_readable(reader, 0.05):
            line += os.read(reader, 4096)
        elif process.wait() is not None or time.monotonic() > deadline:
            raise start_error(process, name, package, _START_TIMEOUT)
    return line.decode().strip()


def start_error(process: ManagedProcess, name: str, package: str, timeout: float) -> NotReadyError:
    """Return the error for a server that has ended, or wasn't ready in time."""
    outcome = (
        f"wasn't ready in {timeout:g} s" if process.wait() is None else process.describe_exit()
    )
    fix = reinstall_command(package)
    return NotReadyError(f"{name} {outcome}", stderr=process.last_output(), fix=fix)


def serve_vnc(
    flags: list[str], env: dict[str, str], port: int, password_file: Path, log: Path
) -> ManagedProcess:
    """Start x11vnc on a port of loopback, and return once it listens."""
    command = [
        *("x11vnc", "-norc", "-quiet", "-forever", "-shared", "-passwdfile", str(password_file)),
        *("-localhost", "-noipv6", "-rfbportv6", "-1", "-rfbport", str(port)),
        # Left alone, it would change the keyboard and the clipboard that the cells use.
        *("-repeat", "-nosel", "-noadd_keysyms", "-noshm", "-noscrollcopyrect", "-nowireframe"),
        *flags,
    ]
    server = ManagedProcess(command, env=env, log=log)
    deadline = time.monotonic() + _START_TIMEOUT
    while server.wait(0.05) is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if not client.connect_ex(("127.0.0.1", port)):
                return server
    with server:
        outcome = "never listened" if server.wait() is None else server.describe_exit()
        raise NotReadyError(f"the VNC server (x11vnc) {outcome}", stderr=server.last_output())
