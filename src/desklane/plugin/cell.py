"""One run of one cell, from its empty folder to its result."""

import shutil
import time
from contextlib import ExitStack

from desklane.config.model import Project
from desklane.driver.app import App
from desklane.driver.launch import RunningApp
from desklane.driver.ledger import HOW_TO_EARN, Ledger
from desklane.driver.stage import Stage
from desklane.errors import DesklaneError
from desklane.evidence.recording import Recording
from desklane.plugin.deadline import Deadline
from desklane.plugin.job import PlannedCell
from desklane.plugin.worker import Worker
from desklane.records.cells import Behavior, Case, Result
from desklane.records.recording import APP_LOG, evidence_in
from desklane.records.rules import READ_ONLY_ROUTES, conclude
from desklane.text import shorten

__tracebackhide__ = True

_ROUTES = ("composite", "linux_x_test", *READ_ONLY_ROUTES)
_MAX_MESSAGE = 8000


class CellRun:
    def __init__(
        self, planned: PlannedCell, project: Project, worker: Worker, deadline: Deadline
    ) -> None:
        self.planned, self.worker = planned, worker
        self.recording = Recording(worker.next_recording_folder(planned.case.cell_id))
        self._project, self._deadline = project, deadline
        self._began = time.monotonic()
        self._cleanup = ExitStack()
        self._stage: Stage | None = None
        self._failures: list[str] = []
        self._observed: Behavior = "delivered"
        self._skip_reason: str | None = None
        self._was_judged = False

    def start(self) -> App:
        """Start the app and then the clip, unless they run already."""
        if self._stage:
            return App(self._stage)
        _require_supported(self.planned.case)
        # These serve every cell, so they aren't on the time of the first.
        with self._deadline.paused():
            self.worker.ensure_built(self._project, self.planned.app)
            desktop = self.worker.sound_desktop(self._project.desktop.pixels)
        app = RunningApp(self._project, self.planned.app, desktop, self.recording.folder / APP_LOG)
        self._cleanup.callback(app.stop)
        self._cleanup.callback(self.recording.close)
        self.recording.prepare(desktop, self.worker.log)
        app.wait_until_ready()
        self.recording.start()
        self._stage = Stage(app, self.recording, self.planned.case.scope)
        # The posture once more, now that the capture is attached.
        if window := app.main_window():
            app.bring_forward(window)
        self.recording.complete_baseline()
        return App(self._stage)

    def open_ledger(self) -> None:
        Ledger.current = self._stage.ledger if self._stage else None

    def require_proof(self) -> None:
        """After the test's body: raise unless the contract was met."""
        if not self._stage:
            raise RuntimeError("the cell never started")
        case, ledger = self.planned.case, self._stage.ledger
        # A last read of the tree shows an app that the last action crashed or froze.
        self._stage.app.tree()
        self._stage.app.require_no_crash()
        if ledger.has_acted and case.driver_route in READ_ONLY_ROUTES:
            raise DesklaneError(
                f"the cell acted, but declares the read-only route {case.driver_route}",
                fix="leave driver_route out of its mark",
            )
        if unproven := [oracle for oracle in case.oracles if oracle not in ledger.passed]:
            when = " after its action" if ledger.has_acted else ""
            what = f"didn't earn {unproven[0]}" if ledger.passed else f"checked nothing{when}"
            raise DesklaneError(f"the cell {what}", fix=HOW_TO_EARN[unproven[0]])
        self._was_judged = True

    def note_failure(self, message: str, *, is_failed_check: bool = False) -> None:
        if not self._failures:
            has_acted = self._stage is not None and self._stage.ledger.has_acted
            self._observed = "no_effect" if is_failed_check and has_acted else "error"
        self._failures.append(message)

    def note_skip(self, reason: str) -> None:
        self._skip_reason = reason.strip() or "skipped, with no reason given"

    def stop(self) -> None:
        """Finalize the clip, and only then end the app."""
        Ledger.current = None
        stage = self._stage
        with self._deadline.paused(), self._cleanup:
            if stage and not self.recording.is_closed:
                stage.show_final_state()
                self.recording.finalize()
                if self._was_judged:
                    stage.app.require_no_crash()

    def result(self) -> Result:
        case = self.planned.case
        passed = self._stage.ledger.passed if self._stage else set()
        is_skip = self._skip_reason is not None and not (self._failures or self._was_judged)
        if not (is_skip or self._failures or self._was_judged):
            self.note_failure("pytest never ran the test's body")
        observed: Behavior = "not_run" if is_skip else self._observed
        message = (self._skip_reason if is_skip else "\n".join(self._failures)) or ""
        message = shorten(message, _MAX_MESSAGE)
        if not self._stage and is_skip:
            shutil.rmtree(self.recording.folder)
        elif not self._stage:
            self.recording.abandon(message)
        return conclude(
            case,
            observed,
            passed=passed if observed == "delivered" else (),
            message=message,
            duration_ms=int((time.monotonic() - self._began) * 1000),
            evidence=evidence_in(self.recording.folder),
        )


def _require_supported(case: Case) -> None:
    """A contract that this driver can't honour fails. It is never met some other way."""
    lacking = [f"the oracle {oracle}" for oracle in case.oracles if oracle not in HOW_TO_EARN]
    if case.delivery == "background":
        lacking.insert(0, "background delivery")
    if case.targeting == "page":
        lacking.append("page targeting")
    if case.driver_route not in _ROUTES:
        lacking.append(f"the route {case.driver_route}")
    if lacking:
        raise DesklaneError(
            f"desklane's driver doesn't offer {', '.join(lacking)}",
            fix="take that out of the cell's mark",
        )
