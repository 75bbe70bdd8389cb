"""Reading a log of any size and any bytes."""

import os
from pathlib import Path

MAX_LOG_BYTES = 512 * 2**10


def read_log(path: Path) -> str:
    """The head and the tail of one that is too long."""
    half = MAX_LOG_BYTES // 2 - 100  # With room for the note between them.
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= MAX_LOG_BYTES:
            return file.read(size).decode(errors="replace")
        head = file.read(half)
        file.seek(size - half)
        tail = file.read(half)
    # Bad bytes grow as they are replaced, so the parts are cut once more.
    start, end = (part.decode(errors="replace").encode() for part in (head, tail))
    gap = f" …\n[{size - 2 * half} bytes are left out]\n… "
    return start[:half].decode(errors="ignore") + gap + end[-half:].decode(errors="ignore")
