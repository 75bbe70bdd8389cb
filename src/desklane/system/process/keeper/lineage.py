"""Telling a keeper's processes from all others where it can't adopt orphans, as on macOS.

One is the keeper's if it is in the keeper's session, has its mark in the environment, or has a
parent that is the keeper's. Only one that drops all three before it is first seen gets away.
"""

import contextlib
import os
import sys

import psutil

if sys.platform == "win32":
    raise ImportError("Windows has Job Objects for this")

MARKS = "DESKLANE_KEEPERS"


class Lineage:
    """The set of a keeper's living processes."""

    def __init__(self, keeper: int, mark: str) -> None:
        self._keeper, self._mark = keeper, mark
        # By process and not by number, which may be given out again.
        self._is_member: dict[psutil.Process, bool] = {}

    def members(self) -> list[psutil.Process]:
        """Return the living members. One that was seen once stays known as a member."""
        return [process for process in psutil.process_iter() if self._is_living_member(process)]

    def __contains__(self, pid: int) -> bool:
        with contextlib.suppress(psutil.Error):
            return self._is_living_member(psutil.Process(pid))
        return False

    def _is_living_member(self, process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            is_member = process.pid != self._keeper and self._descends(process)
            return is_member and process.status() != psutil.STATUS_ZOMBIE
        return False

    def _descends(self, process: psutil.Process | None) -> bool:
        if process is None or process.pid <= 1:
            return False
        if process not in self._is_member:
            is_marked = self._has_session_or_mark(process)
            self._is_member[process] = is_marked or self._descends(process.parent())
        return self._is_member[process]

    def _has_session_or_mark(self, process: psutil.Process) -> bool:
        # Another user's process tells neither.
        with contextlib.suppress(psutil.AccessDenied, PermissionError):
            is_in_session = os.getsid(process.pid) == self._keeper
            return is_in_session or self._mark in process.environ().get(MARKS, "").split()
        return False
