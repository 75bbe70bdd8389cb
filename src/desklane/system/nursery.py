"""Asking this process's nursery for a keeper. keeper.py has both."""

import atexit
import contextlib
import functools
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


class _Nursery:
    def __init__(self) -> None:
        self.requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        script = Path(__file__).with_name("keeper.py")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", script, str(theirs.fileno())],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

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
