"""Learning the exit status of a process that is not our child, such as an app behind a wrapper.

Only its parent is told that status, and a wrapper script may drop it. Linux 6.15 and later also
give it to the holder of a pidfd. Older kernels give it only to a tracer, so there we trace one of
the process's threads, and do nothing else to it.
"""

import contextlib
import ctypes
import os
import signal
import struct
import sys
import threading
from pathlib import Path

import psutil

from desklane.system.process.managed import is_alive
from desklane.system.process.signals import leave_signals_to_main_thread

if sys.platform != "linux":
    raise ImportError("this is for Linux")

import fcntl

_libc = ctypes.CDLL(None)
_PIDFD_OPEN, _PIDFD_GET_INFO, _PIDFD_INFO_EXIT = 434, 0xC040FF0B, 1 << 3
_PTRACE_CONT, _PTRACE_SEIZE, _PTRACE_LISTEN, _PTRACE_EVENT_STOP = 7, 0x4206, 0x4208, 128
_WAIT_FOR_ANY_THREAD = 0x40000000
_REAPING_SECONDS = 1


def pidfd_tells_status() -> bool:
    """Return whether the kernel is Linux 6.15 or later."""
    major, minor = os.uname().release.partition("-")[0].split(".")[:2]
    return (int(major), int(minor)) >= (6, 15)


class ExitWatch:
    """Learns the exit status of one process, which must still be running when this is made."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None
        self._tracer: threading.Thread | None = None
        self._process: psutil.Process | None = None
        with contextlib.suppress(psutil.Error):
            self._process = psutil.Process(pid)
        # Some builds of Python lack os.pidfd_open.
        self._pidfd: int = _libc.syscall(_PIDFD_OPEN, pid, 0) if pidfd_tells_status() else -1
        if self._pidfd < 0:
            has_tried = threading.Event()
            self._tracer = threading.Thread(target=self._trace, args=[has_tried], daemon=True)
            self._tracer.start()
            has_tried.wait()

    def status(self) -> int | None:
        """Return the status, as `subprocess` spells it. None while it runs, or if none was told."""
        if self._status is None and self._has_ended():
            if self._tracer:
                self._tracer.join(_REAPING_SECONDS)
                return self._status
            # In this order, since its parent may collect it at any moment.
            as_zombie = self._status_as_zombie()
            self._status = self._status_from_pidfd()
            return as_zombie if self._status is None else self._status
        return self._status

    def has_unknown_status(self) -> bool:
        """Return whether it has ended with a status that the system didn't let us learn."""
        return self._has_ended() and self.status() is None

    def close(self) -> None:
        if self._pidfd >= 0:
            os.close(self._pidfd)
            self._pidfd = -1

    def _has_ended(self) -> bool:
        return not (self._process and is_alive(self._process))

    def _status_as_zombie(self) -> int | None:
        """Return the status of a process whose parent hasn't collected it yet."""
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
            if fields[0] in (b"Z", b"X"):
                return os.waitstatus_to_exitcode(int(fields[49]))
        return None

    def _status_from_pidfd(self) -> int | None:
        with contextlib.suppress(OSError, ValueError):
            info = fcntl.ioctl(self._pidfd, _PIDFD_GET_INFO, struct.pack("Q56x", _PIDFD_INFO_EXIT))
            mask, status = struct.unpack("Q52xi", info)
            return os.waitstatus_to_exitcode(status) if mask & _PIDFD_INFO_EXIT else None
        return None

    def _trace(self, has_tried: threading.Event) -> None:
        leave_signals_to_main_thread()
        thread = self._seize_a_thread()
        has_tried.set()
        while thread:
            status = os.waitpid(thread, _WAIT_FOR_ANY_THREAD)[1]
            if not os.WIFSTOPPED(status):
                # A thread may end by itself, and then another takes its place.
                if status or not (thread := self._seize_a_thread() or 0):
                    self._status = os.waitstatus_to_exitcode(status)
                    return
            elif status >> 16 != _PTRACE_EVENT_STOP:
                _ptrace(_PTRACE_CONT, thread, os.WSTOPSIG(status))
            else:
                is_stopped = os.WSTOPSIG(status) != signal.SIGTRAP
                _ptrace(_PTRACE_LISTEN if is_stopped else _PTRACE_CONT, thread)

    def _seize_a_thread(self) -> int | None:
        """Trace the oldest helper thread. The main one gets the signals, and sanitizers need it."""
        with contextlib.suppress(OSError):
            threads = [int(task.name) for task in Path(f"/proc/{self._pid}/task").iterdir()]
            in_order = [*threads[1:], *threads[:1]]
            return next((thread for thread in in_order if _ptrace(_PTRACE_SEIZE, thread)), None)
        return None


def _ptrace(request: int, thread: int, data: int = 0) -> bool:
    arguments = (ctypes.c_long(number) for number in (request, thread, 0, data))
    return bool(_libc.ptrace(*arguments) == 0)
