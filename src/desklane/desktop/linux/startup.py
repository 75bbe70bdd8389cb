"""Starting a part of the desktop, and waiting for its own word that it is ready."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from desklane.errors import NotReadyError
from desklane.system.distributions import reinstall_command
from desklane.system.process.managed import ManagedProcess, wait_readable

START_DEADLINE = 20


@contextmanager
def signal_pipe() -> Iterator[tuple[int, int]]:
    reader, writer = os.pipe()
    try:
        yield reader, writer
    finally:
        os.close(reader)
        os.close(writer)


def await_line(reader: int, process: ManagedProcess, part: str, package: str) -> str:
    deadline = time.monotonic() + START_DEADLINE
    line = b""
    while not line.endswith(b"\n"):
        if wait_readable(reader, 0.05):
            line += os.read(reader, 4096)
        elif process.wait() is not None or time.monotonic() > deadline:
            running = process.wait() is None
            fate = f"wasn't ready in {START_DEADLINE} s" if running else process.ending()
            raise NotReadyError(
                f"{part} {fate}",
                stderr=process.last_output(),
                fix=reinstall_command(package),
            )
    return line.decode().strip()
