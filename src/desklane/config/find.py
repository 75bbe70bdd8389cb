"""Finding the config. This stays light: pytest calls it in projects that don't use desklane."""

import re
from pathlib import Path

from desklane.text import decode

_OUR_TABLE = re.compile(r"""^\s*(\[\s*)?(tool\s*\.\s*)["']?desklane["']?\s*[].=]""", re.MULTILINE)


def configs_in(folder: Path) -> list[Path]:
    own, shared = folder / "desklane.toml", folder / "pyproject.toml"
    try:
        return [own] * own.is_file() + [shared] * _has_our_table(shared)
    except OSError:
        return []


def find_config(start: Path) -> Path | None:
    """The nearest config at or above start, without leaving the git repository."""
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
    data = pyproject.read_bytes()
    try:
        text = decode(data)
    except ValueError:
        text = data.decode(errors="replace")
    return _OUR_TABLE.search(text) is not None
