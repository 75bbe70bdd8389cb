"""A command and its descendants under a keeper, which ends them when our pipe closes."""

import contextlib
import marshal
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from desklane.errors import NotReadyError
from desklane.system.process.fork_server import request_keeper, start_keeper
from desklane.system.process.keeper.lineage import MARKS, Lineage
from desklane.system.process.launch import Launch
from desklane.system.waiting import wait_readable

if sys.platform == "win32":
    raise ImportError("this is for Linux and macOS")

# With it come a subreaper, /proc and a fork that is safe.
IS_LINUX = sys.platform == "linux"
# A keeper gives up on what it can't kill after 5 s, and then removes its folders.
_KEEPER_PATIENCE = 15


class ProcessTree:
    def __init__(self, launch: Launch) -> None:
        self._grace = launch.grace
        self._news: dict[str, int] = {}
        self._unread = b""
        self._unforked: subprocess.Popen[bytes] | None = None
        self._lineage: Lineage | None = None
        mark = "" if IS_LINUX else os.urandom(8).hex()
        marks = {MARKS: f"{os.environ.get(MARKS, '')} {mark}".strip()} if mark else {}
        given = dict(launch.passed_fds)
        given |= {} if launch.stdout is None else {1: launch.stdout}
        orders = {
            "command": launch.command,
            "env": launch.env | marks,
            "cwd": str(launch.cwd),
            "fd_numbers": [0, *given],
            "remove": [str(folder) for folder in launch.remove],
            "grace": launch.grace,
            "if_owner_dies": list(launch.if_owner_dies),
            "mark": mark,
            "psutil_folder": str(Path(psutil.__file__).parent.parent),
        }
        orders_reader, orders_writer = os.pipe()
        self._news_fd, news_writer = os.pipe()
        self._orders = os.fdopen(orders_writer, "wb")
        try:
            with (
                (launch.log or Path(os.devnull)).open("a+b") as output,
                Path(os.devnull).open() as source,
            ):
                if launch.stdin is not None:
                    os.dup2(launch.stdin, source.fileno(), inheritable=False)
                fds = [orders_reader, news_writer, output.fileno(), source.fileno()]
                if IS_LINUX:
                    request_keeper([*fds, *given.values()])
                else:
                    self._unforked = start_keeper([*fds, *given.values()])
        except OSError:
            self._orders.close()
            os.close(self._news_fd)
            raise
        finally:
            os.close(orders_reader)
            os.close(news_writer)
        try:
            data = marshal.dumps(orders)
            self._orders.write(len(data).to_bytes(8) + data)
            self._orders.flush()
            if launch.command:
                self._await_start(launch.command[0])
                self._lineage = Lineage(self._news["keeper"], mark) if mark else None
        except BaseException:
            self.stop()
            raise

    def _await_start(self, program: str) -> None:
        self._listen(30, "started", "failed")
        if "started" not in self._news:
            errno = self._news.get("failed")
            reason = os.strerror(errno) if errno else "its keeper didn't answer"
            raise NotReadyError(
                f"can't start {program}: {reason}",
                fix="check that it is an executable for this machine; a script needs a #! line "
                "that names an installed program, and LF line endings",
            )

    @property
    def pid(self) -> int:
        return self._news["started"]

    def wait(self, timeout: float | None = 0) -> int | None:
        """The command's exit status, or None if it still runs after timeout."""
        self._listen(timeout, "exited")
        return self._news.get("exited")

    def is_empty(self, timeout: float = 0) -> bool:
        """Whether the command and all that it started have ended."""
        self._listen(timeout, "empty")
        return "empty" in self._news

    def pids(self) -> set[int]:
        if self._lineage:
            return {p.pid for p in self._lineage.members()} if self._keeper_pid() else set()
        with contextlib.suppress(psutil.Error):
            if keeper := self._keeper_pid():
                return {child.pid for child in psutil.Process(keeper).children(recursive=True)}
        return set()

    def _keeper_pid(self) -> int | None:
        """Only the keeper holds the news open, so until they end, its number is nobody else's."""
        self._listen(0, "gone")
        return None if "gone" in self._news else self._news.get("keeper")

    def has_flooded(self) -> bool:
        self._listen(0, "flooded")
        return "flooded" in self._news

    def __contains__(self, pid: object) -> bool:
        """Whether that process is one of these. Far cheaper than listing them."""
        if self._lineage:
            return isinstance(pid, int) and pid in self._lineage and bool(self._keeper_pid())
        while isinstance(pid, int) and pid > 1:
            if (pid := _parent_of(pid)) == self._news.get("keeper"):
                return self._keeper_pid() is not None
        return False

    def interrupt(self) -> None:
        """Send SIGINT to the command's process group, as Ctrl-C at a terminal would."""
        if self.wait() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGINT)

    def kill(self, pid: int) -> None:
        """End one of these processes at once. Any other is left alone."""
        if pid in self:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def orphan_status(self, pid: int) -> int | None:
        """For a process that the command left behind, and that a signal then ended."""
        self._listen(0, f"orphan-{pid}")
        return self._news.get(f"orphan-{pid}")

    def stop(self) -> None:
        if self._orders.closed:
            return
        # The byte gets through even where a fork of ours still holds the pipe open.
        with contextlib.suppress(BrokenPipeError), self._orders:
            self._orders.write(b"\0")
        self._listen(self._grace + _KEEPER_PATIENCE, "gone")
        if keeper := self._keeper_pid():
            os.kill(keeper, signal.SIGKILL)
        self._keeper_ended()
        os.close(self._news_fd)
        if self._unforked:
            self._unforked.wait()

    def _listen(self, timeout: float | None, *topics: str) -> None:
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self._news.keys() & {*topics, "gone"}:
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            if not wait_readable(self._news_fd, left):
                return
            data = os.read(self._news_fd, 4096)
            *lines, self._unread = (self._unread + data).split(b"\n")
            for topic, value in map(bytes.split, lines):
                self._news[topic.decode()] = int(value)
            if not data:
                self._keeper_ended()

    def _keeper_ended(self) -> None:
        self._news = {"exited": -signal.SIGKILL, "empty": 0, "gone": 0, **self._news}


def _parent_of(pid: int) -> int:
    """0 for one that is gone. psutil takes five times as long, and this is asked very often."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:  # noqa: PTH123
            return int(file.read(1024).rpartition(b")")[2].split(None, 2)[1])
    except (OSError, IndexError):
        return 0
