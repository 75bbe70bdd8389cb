"""Writing a file whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path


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
