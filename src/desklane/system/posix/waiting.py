"""Waiting for a descriptor, and at a gate."""

import select
import sys
from pathlib import Path

if sys.platform == "win32":
    raise ImportError("this is for Linux and macOS")

import fcntl


def wait_readable(fd: int, timeout: float | None) -> bool:
    if sys.platform == "darwin":  # Its poll doesn't take a terminal.
        return bool(select.select([fd], [], [], timeout)[0])
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(None if timeout is None else timeout * 1000))


class Gate:
    """Shut from the start. The processes that wait at it all pass once it opens."""

    def __init__(self, path: Path) -> None:
        # A new file, since someone may still be on the way through the last one.
        path.unlink(missing_ok=True)
        self._file = path.open("wb")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def open(self) -> None:
        self._file.close()


def wait_at(gate: Path) -> None:
    with gate.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
