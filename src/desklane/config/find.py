"""Finding the config. This stays light: pytest calls it in projects that don't use desklane."""

import re
from pathlib import Path

# A line may start with a byte-order mark.
_OUR_TABLE = re.compile(
    rb"""(?:\A|[\r\n])[ \t\x80-\xff]*(\[\s*)?tool\s*\.\s*["']?desklane["']?\s*[].=]"""
)


def configs_in(folder: Path) -> list[Path]:
    """Return the folder's desklane.toml, and its pyproject.toml if that has our table."""
    own, shared = folder / "desklane.toml", folder / "pyproject.toml"
    try:
        found = [own] if own.is_file() else []
        return [*found, shared] if _has_our_table(shared) else found
    except OSError:
        return []


def find_config(start: Path) -> Path | None:
    """Return the nearest config at or above `start`, without leaving the git repository."""
    for folder in (start, *start.parents):
        if found := configs_in(folder):
            return found[0]
        if (folder / ".git").exists():
            break
    return None


def _has_our_table(pyproject: Path) -> bool:
    # A search and not a parse, so that a broken file still gets its own error.
    if not pyproject.is_file():
        return False
    # Without its NUL bytes, the table's name is the same in UTF-16 as in UTF-8.
    return _OUR_TABLE.search(pyproject.read_bytes().replace(b"\0", b"")) is not None
