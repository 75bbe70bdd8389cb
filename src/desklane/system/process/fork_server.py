"""Starting keepers.

On Linux, each process has a fork server, which forks them on request. The code of both the server
and the keeper is in keeper/main.py.
"""

import atexit
import contextlib
import functools
import os
import socket
import subprocess
import sys
from collections.abc import Sequence

from desklane.system.process.launch import keeper_command

if sys.platform == "win32":
    raise ImportError("this is for Linux and macOS")


def start_keeper(fds: Sequence[int]) -> subprocess.Popen[bytes]:
    """Start keeper/main.py as a new program. On macOS, a fork without one isn't safe."""
    return subprocess.Popen(
        keeper_command("main", *fds),
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=fds,
        start_new_session=True,
    )


class _ForkServer:
    """A running fork server, and the socket on which it takes requests."""

    def __init__(self) -> None:
        self.requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = start_keeper([theirs.fileno()])

    def close(self) -> None:
        self.requests.close()
        self._process.kill()
        self._process.wait()


@functools.cache
def _server_of(_owner: int) -> _ForkServer:
    return _ForkServer()


def request_keeper(fds: Sequence[int]) -> None:
    """Have this process's fork server start a keeper with these descriptors."""
    try:
        socket.send_fds(_server_of(os.getpid()).requests, [b"k"], fds)
    except (BrokenPipeError, ConnectionResetError):
        _close()  # Something ended it.
        socket.send_fds(_server_of(os.getpid()).requests, [b"k"], fds)


@atexit.register
def _close() -> None:
    if _server_of.cache_info().currsize:
        with contextlib.suppress(OSError):
            _server_of(os.getpid()).close()
        _server_of.cache_clear()
