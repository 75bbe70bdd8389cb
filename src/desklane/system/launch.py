"""What a process tree is started with."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Launch(NamedTuple):
    """Windows passes no descriptors but `stdin` and `stdout`, and ends a tree with no `grace`."""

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
