"""How many desktops this machine can keep busy."""

import contextlib
import math
import os
import sys
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    if sys.platform == "darwin":
        return os.cpu_count() or 1
    return len(psutil.Process().cpu_affinity() or [0])


def usable_workers(per_core: int = 1, cgroup: Path = _CGROUP) -> int:
    """For the cores that we may use, while each gets a gigabyte. A container's limits count."""
    cores = usable_cores()
    memory = psutil.virtual_memory().available
    # Without a limit, each of these files says "max".
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, (cgroup / "cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    with contextlib.suppress(OSError, ValueError):
        memory = min(memory, int((cgroup / "memory.max").read_text()))
    return max(1, min(cores * per_core, memory // 2**30))
