"""Child processes that never outlive this one."""

import contextlib
import os
import shutil
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import psutil

from desklane.records.output_guard import live_path, newest_path, save_now, saved_path
from desklane.system.process.launch import Launch
from desklane.system.process.waiting import wait_readable
from desklane.text import printable, shorten

if sys.platform == "win32":
    from desklane.system.process.windows_tree import ProcessTree
else:
    from desklane.system.process.posix_tree import ProcessTree

_KILLING_SECONDS = 5


class ManagedProcess(ProcessTree):
    """A command and all its descendants. With no command, it only guards `remove`.

    `log` is the live file that the command writes, with its secrets. If that is meant for a run's
    output, `saved_log` is its masked copy there. The command `if_owner_dies` runs before the
    folders are removed, if this process ends without a call of `stop`.
    """

    def __init__(
        self,
        command: Sequence[str] = (),
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        log: Path | None = None,
        stdin: int | None = None,
        stdout: int | None = None,
        passed_fds: Mapping[int, int] | None = None,
        remove: Sequence[Path] = (),
        grace: float = 1,
        if_owner_dies: Sequence[str] = (),
    ) -> None:
        self.log = log = log and live_path(log)
        self.saved_log = log and saved_path(log)
        env = dict(os.environ if env is None else env)
        program = [shutil.which(name, path=env.get("PATH")) or name for name in command[:1]]
        folder, whole = (cwd or Path()).absolute(), [*program, *command[1:]]
        fds = passed_fds or {}
        super().__init__(
            Launch(whole, env, folder, log, stdin, stdout, fds, remove, grace, if_owner_dies)
        )
        if self.saved_log and not self.saved_log.exists():
            self._save_log()

    def stop(self) -> None:
        """End the command and all its descendants, remove the folders, and save the log."""
        super().stop()
        self._save_log()

    def end_processes(self, grace: float) -> None:
        """End the command and its descendants, but keep the folders until `stop`."""
        for pid in self.pids():
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                if pid in self:
                    process.terminate()
        deadline = time.monotonic() + grace + _KILLING_SECONDS
        timeout = grace
        while not self.is_empty(timeout) and time.monotonic() < deadline:
            timeout = 0.05
            for pid in self.pids():
                self.kill(pid)

    def _save_log(self) -> None:
        if self.log:
            save_now(self.log)

    def describe_exit(self) -> str:
        """Describe how the command ended, as in "exited with SIGABRT"."""
        return describe_status(self.wait())

    def last_output(self) -> str:
        return last_lines(self.log) if self.log else ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Conversation:
    """A Python module in a process of its own, which answers each line on stdin with a line."""

    def __init__(self, module: str, *arguments: str, env: Mapping[str, str], log: Path) -> None:
        questions, self._questions = os.pipe()
        self._answers, answers = os.pipe()
        self._unread, self._pending = b"", 0
        try:
            command = [sys.executable, "-P", "-m", module, *arguments]
            self.process = ManagedProcess(
                command, env=env, log=log, stdin=questions, stdout=answers
            )
        except BaseException:
            os.close(self._questions)
            os.close(self._answers)
            raise
        finally:
            os.close(questions)
            os.close(answers)

    def ask(self, line: str, timeout: float) -> str | None:
        """Send a line, and return the answer, or None if the process has ended or is late.

        A late answer is never taken for that of the next request.
        """
        self._pending += 1
        with contextlib.suppress(OSError), open(self._questions, "wb", closefd=False) as pipe:
            pipe.write(f"{line}\n".encode())
        deadline = time.monotonic() + timeout
        while self._unread.count(b"\n") < self._pending:
            left = max(deadline - time.monotonic(), 0)
            if not (wait_readable(self._answers, left) and (more := os.read(self._answers, 2**16))):
                return None
            self._unread += more
        answer = self._unread.split(b"\n")[self._pending - 1]
        self._unread, self._pending = b"", 0
        return answer.decode().strip()

    def close(self) -> None:
        os.close(self._questions)
        self.process.stop()
        os.close(self._answers)


def describe_status(status: int | None) -> str:
    """Describe an exit status, as in "exited with SIGABRT". None means that it still runs."""
    if status is None:
        return "is still running"
    with contextlib.suppress(ValueError):
        return f"exited with {signal.Signals(-status).name}"
    # Windows tells of a crash by the exception's code, which people know in hex.
    return f"exited with status {f'0x{status:08X}' if status >= 2**31 else status}"


def is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def is_stopped(pid: int) -> bool:
    """Return whether a signal such as SIGSTOP has suspended a process."""
    with contextlib.suppress(psutil.Error):
        return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    return False


def last_lines(log: Path, count: int = 8) -> str:
    """Return a log's last lines that aren't blank, shortened and safe to print."""
    try:
        with newest_path(log).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 16384, 0))
            text = file.read(16384).decode(errors="replace")
    except OSError:
        return ""
    lines = [line for line in text.splitlines() if line.strip()]
    return "\n".join(shorten(printable(line), 400) for line in lines[-count:])
