"""Noticing a test process that has died, frozen or hung in a cell, and failing that cell."""

import time
from collections.abc import Iterator
from pathlib import Path

from desklane.messages import Began, PlannedCell
from desklane.records.cells import Result
from desklane.records.failure import LogPaths, nothing_captured
from desklane.records.recording import RECORDINGS, evidence_in
from desklane.records.rules import conclude
from desklane.records.run import worker_log_name
from desklane.run.cells.pytest_process import PYTEST_LOG
from desklane.system.process.managed import ManagedProcess, is_stopped, last_lines

_FROZEN_SECONDS = 5


class Watchdog:
    """`limit` is the most that a cell may take, with all that its own timeout leaves out."""

    def __init__(self, pytest: ManagedProcess, bundle: Path, limit: float) -> None:
        self.running: dict[str, Began] = {}
        self._pytest, self._bundle, self._limit = pytest, bundle, limit
        self._deadlines: dict[str, float] = {}
        self._stopped_since: dict[int, float] = {}
        self._killed_for: dict[int, str] = {}

    def begin(self, began: Began) -> None:
        self.running[began.cell_id] = began
        self._deadlines[began.cell_id] = time.monotonic() + self._limit

    def excuse(self, cell_id: str) -> None:
        """It is waiting for a person."""
        self._deadlines.pop(cell_id, None)

    def end(self, cell_id: str) -> None:
        self.excuse(cell_id)
        self.running.pop(cell_id, None)

    def check(self) -> Iterator[Began]:
        """Ends the processes that are stuck. Yields the cells whose process is gone."""
        now = time.monotonic()
        pids = {self._pytest.pid, *(began.pid for began in self.running.values())}
        self._stopped_since = {p: self._stopped_since.get(p, now) for p in pids if is_stopped(p)}
        for pid, since in self._stopped_since.items():
            if now - since > _FROZEN_SECONDS:
                self._kill(pid, f"the test process was frozen for {_FROZEN_SECONDS} s")
        for began in list(self.running.values()):
            if began.pid not in self._pytest:
                yield began
            elif now > self._deadlines.get(began.cell_id, now):
                self._kill(began.pid, "the cell timed out and didn't stop")

    def _kill(self, pid: int, why: str) -> None:
        self._killed_for[pid] = why
        self._pytest.kill(pid)

    def result_of_loss(self, began: Began, cell: PlannedCell, why_stopped: str = "") -> Result:
        """The result of a cell whose process is gone. `why_stopped` says that we stopped it."""
        worker_log = worker_log_name(began.pid)
        if why := self._killed_for.get(began.pid):
            message = f"{why}, so it was ended"
        elif "Timeout (" in last_lines(self._bundle / worker_log, 200):
            message = f"the cell timed out and didn't stop, so it was ended; see {worker_log}"
        elif why_stopped:
            message = why_stopped
        else:
            fate = f" (pytest {self._pytest.ending()})" * (began.pid == self._pytest.pid)
            message = f"the test process died during the cell{fate}; see {PYTEST_LOG}"
        evidence = evidence_in(self._bundle / RECORDINGS / began.recording)
        result = conclude(cell.case, "error", message=message, evidence=evidence)
        result.node_id = cell.node_id
        result.failure = nothing_captured("the test's process ended before it could be captured")
        driver_log = worker_log if (self._bundle / worker_log).exists() else None
        result.failure.logs = LogPaths(test=PYTEST_LOG, driver=driver_log, app=evidence.log)
        return result
