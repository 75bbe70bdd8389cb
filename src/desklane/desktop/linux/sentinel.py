"""Starting the sentinel's process, and giving it orders."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from desklane.desktop.protocol import DEADLINE
from desklane.errors import NotReadyError
from desklane.records.jsonfiles import as_record, parse
from desklane.records.sentinel import MAX_SILENCE_MS, SentinelEvent
from desklane.system.process.managed import ManagedProcess, wait_readable


class SentinelProcess:
    """Starts at once, so that it is ready when the app is. It shows nothing until `cover`."""

    def __init__(
        self,
        module: str,
        arguments: list[str],
        env: dict[str, str],
        journal: Path,
        log: Path,
        on_show: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._on_show, self._journal = on_show, journal
        self._is_shown = False
        orders, self._orders = os.pipe()
        self._answers, answers = os.pipe()
        try:
            self._process = ManagedProcess(
                [sys.executable, "-P", "-m", module, str(journal), str(answers), *arguments],
                env=env,
                log=log,
                stdin=orders,
                passed_fds={answers: answers},
            )
        finally:
            os.close(orders)
            os.close(answers)

    def cover(self) -> None:
        if not self._is_shown:
            self._on_show(int(self._require("show")))
            self._is_shown = True
        self._require("cover")

    def read(self) -> list[SentinelEvent]:
        self._ask("read", MAX_SILENCE_MS / 1000)
        *lines, _unfinished = self._journal.read_text().split("\n")
        return [as_record(parse(line), SentinelEvent) for line in lines]

    def _require(self, order: str) -> str:
        if answer := self._ask(order, DEADLINE):
            return answer
        stalled = self._process.wait(0.2) is None
        fate = f"couldn't stand in front with the focus in {DEADLINE:g} s"
        raise NotReadyError(
            f"the sentinel window {fate if stalled else self._process.ending()}",
            stderr=self._process.last_output(),
            fix="the app must not keep itself above others, or hold a grab" if stalled else "",
        )

    def _ask(self, order: str, timeout: float) -> str:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._orders, f"{order}\n".encode())
        deadline, answer = time.monotonic() + timeout, b""
        while not answer.endswith(b"\n"):
            left = max(deadline - time.monotonic(), 0)
            if not (wait_readable(self._answers, left) and (more := os.read(self._answers, 64))):
                return ""
            answer += more
        return answer.decode()

    def close(self) -> None:
        os.close(self._orders)
        self._process.stop()
        os.close(self._answers)
