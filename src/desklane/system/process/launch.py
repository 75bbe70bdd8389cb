"""What a process tree is started with."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Launch(NamedTuple):
    """Windows passes only `stdin` and `stdout`, and heeds neither `grace` nor `if_owner_dies`."""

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
