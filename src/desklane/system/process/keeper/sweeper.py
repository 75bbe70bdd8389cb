"""The sweeper: on Windows, it removes the folders on a list once its owner's pipe has closed."""

import contextlib
import sys
from pathlib import Path

from .cleanup import remove_tree


def main() -> None:
    listing = Path(sys.argv[1])
    sys.stdin.buffer.read()
    with contextlib.suppress(OSError):
        *folders, _unfinished = listing.read_text("utf-8", "surrogatepass").split("\n")
        for folder in folders:
            remove_tree(folder)
        listing.unlink()
