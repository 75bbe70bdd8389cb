"""A Python module in a process of its own, which answers each line with a line."""

import contextlib
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from desklane.system.process.managed import ManagedProcess
from desklane.system.process.waiting import wait_readable


class Conversation:
    """Starts a module as a process, and sends it requests over its stdin and stdout."""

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
