"""Writing a file whole or not at all, and reading a log of any size and content."""

import os
from collections.abc import Iterable
from pathlib import Path

MAX_LOG_BYTES = 512 * 2**10


def replace_bytes(path: Path, chunks: Iterable[bytes]) -> None:
    """Put a new file in the path's place. A link there is replaced, and never written through."""
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}")
    try:
        with partial.open("xb") as file:
            file.writelines(chunks)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def read_log(path: Path) -> str:
    """Return a log's text, or its head and its tail if it is too long."""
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
