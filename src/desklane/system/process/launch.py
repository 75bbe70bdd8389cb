"""What the process trees of all systems are started with."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Launch(NamedTuple):
    """A command and its settings, as `ManagedProcess` takes them.

    Windows passes no descriptor but `stdin` and `stdout`, and ignores `grace` and `if_owner_dies`.
    """

    command: list[str]
    env: dict[str, str]
    cwd: Path
    log: Path | None
    stdin: int | None
    stdout: int | None
    # Our descriptor for each number that the command expects.
    passed_fds: Mapping[int, int]
    remove: Sequence[Path]
    grace: float
    if_owner_dies: Sequence[str]


def keeper_command(module: str, *arguments: object) -> list[str]:
    """Return the command that runs a module of keeper/ in a bare Python, which starts at once."""
    # At the path's end, so that no neighbour of that folder hides a standard module.
    code = f"import sys; sys.path.append(sys.argv.pop(1)); from keeper.{module} import main; main()"
    folder = Path(__file__).parent
    return [sys.executable, "-I", "-S", "-c", code, str(folder), *map(str, arguments)]
