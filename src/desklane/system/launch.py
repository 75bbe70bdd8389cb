"""What a process tree is started with."""

from collections.abc import Sequence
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
    passed_fds: Sequence[int]
    remove: Sequence[Path]
    grace: float
