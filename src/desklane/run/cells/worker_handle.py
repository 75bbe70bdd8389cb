"""What a lane knows of one of its workers, and how it notices that one has died or is stuck."""

import math
import time
from pathlib import Path

from desklane.messages import PlannedCell
from desklane.records.cells import Result
from desklane.records.failure import LogPaths, nothing_captured
from desklane.records.recording import RECORDINGS, evidence_in
from desklane.records.rules import conclude
from desklane.records.run import worker_log_name
from desklane.run.cells.pytest_process import PYTEST_LOG, PytestProcess
from desklane.system.process.channel import ParentChannel
from desklane.system.process.managed import describe_status, last_lines


class WorkerHandle:
    """A worker as its lane sees it. It is a fork of `pytest`, or else that process itself."""

    def __init__(self, index: int, pytest: PytestProcess, channel: ParentChannel) -> None:
        self.index, self.pytest, self.channel = index, pytest, channel
        self.pid: int | None = None if self.is_fork else pytest.pid
        # The cell that it has been given, and the one that it was told comes after.
        self.cell: PlannedCell | None = None
        self.next_cell: PlannedCell | None = None
        self.run_number = 0
        # The name of the folder of its latest attempt.
        self.recording = ""
        self.deadline = math.inf
        self.stop_reason = self.kill_reason = ""
        self.is_disconnected = False
        self.fork_status: int | None = None

    @property
    def is_fork(self) -> bool:
        """Whether it was forked from the pytest that collected."""
        return self.channel is not self.pytest.channel

    @property
    def status(self) -> int | None:
        """Its exit status, or None while it runs. A fork goes with its parent."""
        return self.pytest.wait() if self.fork_status is None else self.fork_status

    @property
    def has_ended(self) -> bool:
        """Whether it is gone, and all that it sent has been read."""
        return self.is_disconnected and self.status is not None

    def allow(self, seconds: float) -> None:
        """Give it this long from now until it next has to be heard from."""
        self.deadline = time.monotonic() + seconds

    def kill(self, reason: str) -> None:
        """End it at once. Its cell fails with this reason."""
        self.kill_reason, self.deadline = reason, math.inf
        if self.pid:
            self.pytest.kill(self.pid)

    def lost_result(self, cell: PlannedCell, bundle: Path, why_stopped: str) -> Result:
        """Return the result of the cell in which it ended. `why_stopped` is the lane's reason."""
        worker_log = worker_log_name(self.pid or 0)
        if self.kill_reason:
            message = f"{self.kill_reason}, so it was ended"
        elif "Timeout (" in last_lines(bundle / worker_log, 200):
            message = f"the cell timed out and didn't stop, so it was ended; see {worker_log}"
        else:
            ending = f"pytest {describe_status(self.status)}"
            died = f"the test process died during the cell ({ending}); see {PYTEST_LOG}"
            message = why_stopped or died
        evidence = evidence_in(bundle / RECORDINGS / self.recording)
        result = conclude(cell.case, "error", message=message, evidence=evidence)
        result.node_id = cell.node_id
        result.failure = nothing_captured("the test's process ended before it could be captured")
        driver_log = worker_log if (bundle / worker_log).exists() else None
        result.failure.logs = LogPaths(test=PYTEST_LOG, driver=driver_log, app=evidence.log)
        return result
