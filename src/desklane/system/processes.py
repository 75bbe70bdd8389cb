"""Child processes, each under a keeper, so that none outlives us."""

import contextlib
import marshal
import os
import select
import shutil
import signal
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import psutil

from desklane.errors import NotReadyError
from desklane.system.nursery import request_keeper
from desklane.text import printable, shorten

# A keeper gives up on what it can't kill after 5 s, and then removes its folders.
_KEEPER_PATIENCE = 15


class Kept:
    """A command and all its descendants. With no command, it only guards `remove`."""

    def __init__(
        self,
        command: Sequence[str] = (),
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        log: Path | None = None,
        stdin: int | None = None,
        passed_fds: Sequence[int] = (),
        remove: Sequence[Path] = (),
        grace: float = 1,
    ) -> None:
        self.log = log
        self._grace = grace
        self._news: dict[str, int] = {}
        self._unread = b""
        env = dict(os.environ if env is None else env)
        program = [shutil.which(name, path=env.get("PATH")) or name for name in command[:1]]
        orders = {
            "command": [*program, *command[1:]],
            "env": env,
            "cwd": str((cwd or Path()).absolute()),
            "passed_fds": list(passed_fds),
            "remove": [str(folder) for folder in remove],
            "grace": grace,
            "psutil_folder": str(Path(psutil.__file__).parent.parent),
        }
        orders_reader, orders_writer = os.pipe()
        self._news_fd, news_writer = os.pipe()
        self._orders = os.fdopen(orders_writer, "wb")
        try:
            with (
                (log or Path(os.devnull)).open("a+b") as output,
                Path(os.devnull).open() as nothing,
            ):
                source = nothing.fileno() if stdin is None else stdin
                request_keeper([orders_reader, news_writer, output.fileno(), source, *passed_fds])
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
            if command:
                self._await_start(command[0])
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

    def ending(self) -> str:
        return describe_status(self.wait())

    def last_output(self) -> str:
        return last_lines(self.log) if self.log else ""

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def describe_status(status: int | None) -> str:
    """As in: exited with SIGABRT."""
    if status is None:
        return "is still running"
    with contextlib.suppress(ValueError):
        return f"exited with {signal.Signals(-status).name}"
    return f"exited with status {status}"


def _parent_of(pid: int) -> int:
    """0 for one that is gone. psutil takes five times as long, and this is asked very often."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:  # noqa: PTH123
            return int(file.read(1024).rpartition(b")")[2].split(None, 2)[1])
    except (OSError, IndexError):
        return 0


def is_stopped(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    return False


def wait_readable(fd: int, timeout: float | None) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(None if timeout is None else timeout * 1000))


def last_lines(log: Path, count: int = 8) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 16384, 0))
            text = file.read(16384).decode(errors="replace")
    except OSError:
        return ""
    lines = [line for line in text.splitlines() if line.strip()]
    return "\n".join(shorten(printable(line), 400) for line in lines[-count:])
