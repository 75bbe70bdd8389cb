"""Noticing a disk that is full, and keeping room on it for the report that says so."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import IO

_FULL_BYTES = 2**20


def full_disk(*folders: Path) -> str | None:
    for folder in folders:
        if shutil.disk_usage(folder).free < _FULL_BYTES:
            return f"the disk of {folder} is full; free some space, or use another disk"
    return None


def reserve(folder: Path, size: int) -> IO[bytes]:
    """A file without a name. Closing it gives the room back, and so does our death."""
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    with contextlib.suppress(OSError):
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            os.write(file.fileno(), bytes(size))
    return file
