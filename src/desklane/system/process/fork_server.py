"""Asking this process's nursery for a keeper. keeping/keeper.py has both."""

import atexit
import contextlib
import functools
import os
import socket
import subprocess
import sys
from collections.abc import Sequence

from desklane.system.process.keeper.command import command_for

if sys.platform == "win32":
    raise ImportError("this is for Linux and macOS")


def start_keeper(fds: Sequence[int]) -> subprocess.Popen[bytes]:
    """Without the nursery: on macOS, a fork that starts no new program isn't safe."""
    return subprocess.Popen(
        command_for("main", *fds),
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=fds,
        start_new_session=True,
    )


class _Nursery:
    def __init__(self) -> None:
        self.requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = start_keeper([theirs.fileno()])

    def close(self) -> None:
        self.requests.close()
        self._process.kill()
        self._process.wait()


@functools.cache
def _nursery_of(_owner: int) -> _Nursery:
    return _Nursery()


def request_keeper(fds: Sequence[int]) -> None:
    try:
        socket.send_fds(_nursery_of(os.getpid()).requests, [b"k"], fds)
    except (BrokenPipeError, ConnectionResetError):
        _close()  # Something ended it.
        socket.send_fds(_nursery_of(os.getpid()).requests, [b"k"], fds)


@atexit.register
def _close() -> None:
    if _nursery_of.cache_info().currsize:
        with contextlib.suppress(OSError):
            _nursery_of(os.getpid()).close()
        _nursery_of.cache_clear()
