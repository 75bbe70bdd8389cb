"""Folders that must go even if we are killed, when Windows ends our jobs and runs none of our code.

The outermost desklane starts a sweeper, which is in none of its jobs. Those inside add to its list.
"""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from desklane.system.keeping.bare import command_for

if sys.platform != "win32":
    raise ImportError("this is for Windows")

_LIST = "DESKLANE_SWEEP_LIST"
_sweepers: list[subprocess.Popen[bytes]] = []


def sweep_later(folders: Iterable[Path]) -> dict[str, str]:
    """Returns the variables through which a child finds the list."""
    with _listing().open("a", encoding="utf-8", errors="surrogatepass") as file:
        file.write("".join(f"{folder.absolute()}\n" for folder in folders))
    return {_LIST: str(_listing())}


@functools.cache
def _listing() -> Path:
    if (inherited := Path(os.environ.get(_LIST, ""))).is_file():
        return inherited
    fd, name = tempfile.mkstemp(prefix="desklane-", suffix=".sweep")
    os.close(fd)
    _sweepers.append(
        subprocess.Popen(
            command_for("sweeper", name),
            cwd=Path(name).anchor,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP,
        )
    )
    return Path(name)
