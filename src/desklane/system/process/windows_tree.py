"""A command and its descendants in a Job Object, which Windows ends when our handle closes.

None of our code runs if we are killed, so a sweeper removes the folders then. The outermost
desklane starts it outside of its jobs, and the processes inside add to its list.
"""

import contextlib
import ctypes
import functools
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import psutil

from desklane.errors import NotReadyError
from desklane.system.process.keeper.cleanup import LOG_CHECK_SECONDS, LogCutter, remove_tree
from desklane.system.process.launch import Launch, keeper_command
from desklane.system.process.waiting import ticks

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import msvcrt

import pywintypes
import win32api
import win32con
import win32file
import win32job
import win32process

_SWEEP_LIST = "DESKLANE_SWEEP_LIST"
_sweepers: list[subprocess.Popen[bytes]] = []

_CREATE_SUSPENDED, _FILE_WRITE_DATA = 0x4, 0x2
# ERROR_PROCESS_ABORTED
_KILLED = 1067
_STOP_TIMEOUT = 5


class ProcessTree:
    """Starts a command in a Job Object. Its methods are those of the tree in posix_tree.py."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._job: int | None = _new_job()
        self._child: subprocess.Popen[bytes] | None = None
        # Held open, so that their numbers stay theirs and their statuses can be read.
        self._handles: dict[int, int] = {}
        self._stopping = threading.Event()
        self._cutter: LogCutter | None = None
        self._log_thread: threading.Thread | None = None
        try:
            variables = _sweep_later(launch.remove)
            if launch.command:
                # A log is read as UTF-8.
                self._start({"PYTHONIOENCODING": "utf-8"} | launch.env | variables)
        except BaseException:
            self.stop()
            raise

    def _start(self, env: dict[str, str]) -> None:
        launch = self._launch
        # Without a console of ours to share, it would open a window for one.
        flags = 0 if _console_pids() else subprocess.CREATE_NO_WINDOW
        with _appending(str(launch.log or os.devnull)) as log:
            try:
                # Suspended, so that it starts nothing before it is in the job.
                self._child = subprocess.Popen(
                    launch.command,
                    env={name.upper(): value for name, value in env.items()},
                    cwd=launch.cwd,
                    stdin=subprocess.DEVNULL if launch.stdin is None else launch.stdin,
                    stdout=log if launch.stdout is None else launch.stdout,
                    stderr=log,
                    creationflags=flags | _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
                )
            except OSError as error:
                raise NotReadyError(
                    f"can't start {launch.command[0]}: {error.strerror}",
                    fix="check that it is a program for Windows that needs no elevation; "
                    "start a script through its interpreter",
                ) from None
        try:
            rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
            win32job.AssignProcessToJobObject(
                self._job or 0, win32api.OpenProcess(rights, False, self.pid)
            )
        except pywintypes.error as error:
            self._child.kill()
            raise NotReadyError(
                f"can't put {launch.command[0]} in a Job Object: {error.strerror}",
                fix="start desklane outside a job that restricts the user interface",
            ) from None
        psutil.Process(self.pid).resume()
        if launch.log:
            self._log_thread = threading.Thread(
                target=self._cut_log, args=[launch.log], daemon=True
            )
            self._log_thread.start()

    def _cut_log(self, log: str) -> None:
        with contextlib.suppress(OSError), open(log, "a+b") as file:  # noqa: PTH123
            self._cutter = LogCutter(file.fileno())
            while not self._stopping.wait(LOG_CHECK_SECONDS):
                self._cutter.cut()
            self._cutter.finish()

    @property
    def pid(self) -> int:
        if not self._child:
            raise LookupError("there is no command")
        return self._child.pid

    def wait(self, timeout: float | None = 0) -> int | None:
        # In short waits, since a long one would miss Ctrl-C.
        for _ in ticks(timeout):
            if self._child and (status := self._child.poll()) is not None:
                return status
        return None

    def is_empty(self, timeout: float = 0) -> bool:
        return any(not self.pids() for _ in ticks(timeout))

    def pids(self) -> set[int]:
        if self._job is None:
            return set()
        listing = win32job.JobObjectBasicProcessIdList
        return set(win32job.QueryInformationJobObject(self._job, listing))

    def has_flooded(self) -> bool:
        return bool(self._cutter and self._cutter.has_flooded)

    def __contains__(self, pid: object) -> bool:
        if not (isinstance(pid, int) and pid in self.pids()):
            return False
        if pid not in self._handles:
            with contextlib.suppress(pywintypes.error):
                rights = win32con.PROCESS_QUERY_LIMITED_INFORMATION
                self._handles[pid] = win32api.OpenProcess(rights, False, pid)
        return True

    def interrupt(self) -> None:
        # Ctrl-C can't be sent to one group. For a process on another console, Ctrl-Break would go
        # to all that are on ours.
        if self.wait() is None and self.pid in _console_pids():
            # Where this fails, os.kill would end the process instead.
            with contextlib.suppress(pywintypes.error):
                win32api.GenerateConsoleCtrlEvent(win32con.CTRL_BREAK_EVENT, self.pid)

    def kill(self, pid: int) -> None:
        if pid in self:
            with contextlib.suppress(OSError):
                os.kill(pid, _KILLED)

    def orphan_status(self, pid: int) -> int | None:
        if pid not in self._handles:
            return None
        status = win32process.GetExitCodeProcess(self._handles[pid]) & 0xFFFFFFFF
        # An exception's code is what a signal is elsewhere.
        return status if status >= 0x80000000 else None

    def stop(self) -> None:
        if self._job is None:
            return
        win32job.TerminateJobObject(self._job, _KILLED)
        self.is_empty(_STOP_TIMEOUT)
        if self._child:
            self.wait(_STOP_TIMEOUT)
        self._job = None
        self._handles.clear()
        self._stopping.set()
        if self._log_thread:
            self._log_thread.join()
        for folder in self._launch.remove:
            remove_tree(str(folder))


def _new_job() -> int:
    job: int = cast("Any", win32job).CreateJobObject(None, "")  # Its stub returns None.
    kind = win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    # With the second, a crash ends a process, where it would wait behind a dialog.
    limits["BasicLimitInformation"]["LimitFlags"] = (
        win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
    )
    win32job.SetInformationJobObject(job, kind, limits)
    return job


@contextlib.contextmanager
def _appending(path: str) -> Iterator[int]:
    """Open a file so that a child appends to it too. Python's append mode isn't inherited."""
    shared = win32file.FILE_SHARE_READ | win32file.FILE_SHARE_WRITE | win32file.FILE_SHARE_DELETE
    rights = win32file.FILE_GENERIC_WRITE & ~_FILE_WRITE_DATA | 0x80  # FILE_READ_ATTRIBUTES
    try:
        handle = win32file.CreateFile(path, rights, shared, None, win32file.OPEN_ALWAYS, 0, None)
    except pywintypes.error as error:
        raise OSError(0, error.strerror, path, error.winerror) from None
    fd = msvcrt.open_osfhandle(int(handle.Detach()), os.O_WRONLY)
    try:
        yield fd
    finally:
        os.close(fd)


def _console_pids() -> list[int]:
    pids = (ctypes.c_uint32 * 1024)()
    return list(pids[: ctypes.windll.kernel32.GetConsoleProcessList(pids, len(pids))])


def _sweep_later(folders: Iterable[Path]) -> dict[str, str]:
    """Put folders on the sweeper's list, and return the variable that leads a child to it."""
    with _sweep_list().open("a", encoding="utf-8", errors="surrogatepass") as file:
        file.write("".join(f"{folder.absolute()}\n" for folder in folders))
    return {_SWEEP_LIST: str(_sweep_list())}


@functools.cache
def _sweep_list() -> Path:
    if (inherited := Path(os.environ.get(_SWEEP_LIST, ""))).is_file():
        return inherited
    fd, name = tempfile.mkstemp(prefix="desklane-", suffix=".sweep")
    os.close(fd)
    _sweepers.append(
        subprocess.Popen(
            keeper_command("cleanup", name),
            cwd=Path(name).anchor,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP,
        )
    )
    return Path(name)
