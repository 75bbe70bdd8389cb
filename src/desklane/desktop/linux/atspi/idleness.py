"""Proof from the kernel that an app's main thread, where its widgets live, hasn't run."""

from pathlib import Path


def sleep_mark(pid: int) -> bytes | None:
    """It stays the same while the thread sleeps on. None if it isn't asleep, or nobody can tell."""
    try:
        mark = Path(f"/proc/{pid}/schedstat").read_bytes()
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except (OSError, IndexError):
        return None
    is_counted = mark.split()[-1:] not in ([], [b"0"])
    return mark if state == b"S" and is_counted else None
