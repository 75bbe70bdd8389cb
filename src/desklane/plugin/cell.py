"""One run of one cell, from its empty folder to its result."""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from desklane.config.model import Project
from desklane.desktop import backend_for
from desklane.driver.app import App
from desklane.driver.ledger import HOW_TO_EARN, Ledger
from desklane.driver.stage import STILL_AFTER_ACTION
from desklane.errors import DesklaneError, NotReadyError
from desklane.evidence.recording import Recording
from desklane.evidence.scrubbing import scrub
from desklane.plugin.aftermath import Aftermath
from desklane.plugin.blame import Blame
from desklane.plugin.deadline import Deadline
from desklane.plugin.experiment import judge_experiment, plan_experiment
from desklane.plugin.scene import Scene
from desklane.plugin.worker import Worker
from desklane.records.cells import Behavior, Proof, Result
from desklane.records.recording import evidence_in
from desklane.records.rules import PAGE_ROUTE, READ_ONLY_ROUTES, breach, conclude
from desklane.records.sentinel import GUARDS
from desklane.records.steps import Step
from desklane.redaction import redact
from desklane.system.handover import INTERRUPTED, Experiment, PlannedCell
from desklane.text import shorten

__tracebackhide__ = True

_MAX_MESSAGE, _MAX_APP_ERRORS = 8000, 20
_BROKEN_DESKTOP = "the desktop broke under the cell"


class CellRun:
    def __init__(
        self,
        planned: PlannedCell,
        project: Project,
        worker: Worker,
        deadline: Deadline,
        folder: Path,
    ) -> None:
        self.planned, self.worker = planned, worker
        self.recording = Recording(folder)
        self.project, self._deadline = project, deadline
        self._began = time.monotonic()
        self._cleanup = ExitStack()
        self.scene = Scene(planned, self.recording)
        self._ledger = self.scene.ledger
        self._ledger.experiment = planned.experiment
        # Under --prove, what to try next on this cell. It is known once the result is.
        self.next_experiment: Experiment | None = None
        self._first_failure: Blame | None = None
        self.aftermath = Aftermath(self.scene, self.recording)
        self._failures: list[str] = []
        # What the first failure makes of the cell, where the actions don't speak for themselves.
        self._mishap: Behavior | None = None
        self._skip_reason: str | None = None
        self._was_judged = self._broke_contract = self.was_interrupted = False
        self.desktop_fault = ""
        self.steps: Callable[[], list[Step]] = list

    def start(self) -> dict[str, App]:
        """Start the apps and then the clip, unless they run already."""
        if not self.scene.stages:
            _require_supported(self.planned)
            # These serve every cell, so they aren't on the time of the first.
            with self._deadline.paused():
                for app in self.planned.apps:
                    self.worker.ensure_built(self.project, app)
                try:
                    desktop = self.worker.sound_desktop(self.planned.look)
                except NotReadyError as fault:
                    self.desktop_fault = fault.cause
                    raise
            self.scene.open(self.project, desktop, self.worker.log, self._cleanup)
            for stage in self.scene.stages.values():
                stage.updates_baselines = self.worker.switches.update_baselines
        return {name: App(stage) for name, stage in self.scene.stages.items()}

    def require_proof(self) -> None:
        """After the test's body: raise unless the contract was met."""
        if not self.scene.stages:
            raise RuntimeError("the cell never started")
        case, ledger = self.planned.case, self._ledger
        for stage in self.scene.stages.values():
            # A last read of the tree shows an app that the last action crashed or froze.
            stage.app.tree()
            stage.app.require_no_crash()
            if stage.is_background:
                stage.wait_until_still(STILL_AFTER_ACTION)
        # An action that was withheld took no route.
        if not self.planned.experiment:
            self._require_declared_route()
        if case.expected_behavior.kind == "refuse" and not ledger.has_acted:
            raise DesklaneError("the cell expects a refusal, but tried no action")
        for oracle in case.oracles:
            if oracle not in (*ledger.passed, *GUARDS):
                when = " after its action" if ledger.has_acted else ""
                what = f"didn't earn {oracle}" if ledger.passed else f"checked nothing{when}"
                raise DesklaneError(f"the cell {what}", fix=HOW_TO_EARN[oracle])
        self._was_judged = True
        if not self.planned.experiment and (unmet := self._unmet_contract()):
            self._broke_contract = True
            raise unmet

    def _require_declared_route(self) -> None:
        declared, ledger = self.planned.case.driver_route, self._ledger
        fix = "leave driver_route out of its mark"
        if declared in READ_ONLY_ROUTES:
            if ledger.has_acted:
                cause = f"the cell acted, but declares the read-only route {declared}"
                raise DesklaneError(cause, fix=fix)
        elif declared != "composite" and not ledger.refusals and ledger.routes != {declared}:
            raise DesklaneError(
                f"the cell declares the route {declared}, but never took it", fix=fix
            )

    def _unmet_contract(self) -> DesklaneError | None:
        case, ledger = self.planned.case, self._ledger
        if (faults := self.scene.guard_faults()) is not None:
            ledger.passed |= set(backend_for(self.planned.look).guards) - faults.keys()
        if not (why := breach(case, *self._observed(), ledger.passed)):
            return None
        seen = {name: fault for name, fault in (faults or {}).items() if name in case.oracles}
        refused = "\n".join(refusal.cause for refusal in ledger.refusals)
        findings = "\n".join(f"{name}: {fault}" for name, fault in seen.items())
        return DesklaneError(why, seen=findings, refused=refused)

    def _observed(self) -> tuple[Behavior, str | None]:
        """With the refusal's code. One that the test swallowed counts too."""
        allowed = self.planned.case.expected_behavior.allowed_codes or []
        codes = [refusal.code for refusal in self._ledger.refusals]
        if unexpected := [code for code in codes if code not in allowed]:
            return "refused", unexpected[0]
        if self._mishap:
            return self._mishap, None
        return ("refused", codes[0]) if codes else ("delivered", None)

    def note_failure(self, blame: Blame, account: str = "") -> None:
        """With pytest's `account` of it, the desktop is captured as it is now."""
        self._first_failure = self._first_failure or blame
        self.aftermath.note(blame, "" if self.planned.experiment else account)
        message, is_failed_check = blame.message, blame.is_failed_check
        if not (self._failures or self._broke_contract):
            expects_refusal = self.planned.case.expected_behavior.kind == "refuse"
            if not (is_failed_check and self._ledger.has_acted):
                self._mishap = "error"
            elif not expects_refusal:
                self._mishap = "no_effect"
            elif self._ledger.refusals:
                self._mishap = "error"  # Something changed, though nothing was sent.
            else:
                message = f"{breach(self.planned.case, 'delivered', None, ())}\n{message}"
        self._failures.append(message)

    def note_interruption(self) -> None:
        self.was_interrupted = True
        self.note_failure(Blame(INTERRUPTED))

    def was_cut_off(self) -> bool:
        """By a signal or a broken desktop, neither of which says anything about the app."""
        with suppress(NotReadyError):
            if self._failures:
                self._require_sound_desktop()
        return self.was_interrupted or bool(self.desktop_fault)

    def note_skip(self, reason: str) -> None:
        self._skip_reason = reason.strip() or "skipped, with no reason given"

    def stop(self) -> None:
        """Finalize the clip, and only then end the apps."""
        Ledger.current = None
        if self.recording.is_closed:
            return
        with self._deadline.paused(), self._cleanup:
            self._wrap_up()

    def _wrap_up(self) -> None:
        try:
            if self.scene.stages:
                # Outside a lane, a debugger may have held every thread.
                self.scene.finalize(allow_gaps=not self.worker.in_lane)
        finally:
            self._require_sound_desktop()
        if self._was_judged:
            for stage in self.scene.stages.values():
                stage.app.require_no_crash()
        if self._failures and self.scene.apps and not self.was_interrupted:
            self._pause_if_asked()

    def _require_sound_desktop(self) -> None:
        """Even a cell that never noticed fails: that was no desktop like the preflight's."""
        try:
            if self.scene.desktop and not self.was_interrupted:
                self.scene.desktop.require_sound()
        except NotReadyError as fault:
            self.desktop_fault = fault.cause
            raise NotReadyError(f"{_BROKEN_DESKTOP}: {fault.cause}") from None

    def _pause_if_asked(self) -> None:
        if self.worker.pauses_on_failure and not self.planned.experiment:
            self._deadline.cancel()
            self.worker.pause(self.planned.case.cell_id, redact(self._failures[0]))

    def result(self) -> Result:
        is_skip = self._skip_reason is not None and not (
            self._failures or self._was_judged or self._observed()[0] == "refused"
        )
        if not (is_skip or self._failures or self._was_judged):
            self.note_failure(Blame("the test's body never ran to its end"))
        observed, code = ("not_run", None) if is_skip else self._observed()
        # The desktop's fault goes first, since the others follow from it.
        failures = sorted(self._failures, key=lambda text: not text.startswith(_BROKEN_DESKTOP))
        message = (self._skip_reason if is_skip else "\n".join(failures)) or ""
        message = shorten(redact(message), _MAX_MESSAGE)
        if not self.scene.stages and is_skip:
            shutil.rmtree(self.recording.folder)
        elif not self.scene.stages:
            self.recording.abandon(message)
        result = conclude(
            self.planned.case,
            observed,
            refusal_code=code,
            passed=self._ledger.passed if self._was_judged and not self._mishap else (),
            message=message,
            duration_ms=int((time.monotonic() - self._began) * 1000),
            evidence=evidence_in(self.recording.folder),
        )
        result.node_id, result.failure = self.planned.node_id, self.aftermath.conclude()
        result.steps = self.steps() or None
        if result.failure:
            result.evidence.screenshot = result.failure.screenshot_path
        if result.test_status == "pass":
            result.unchecked_turns = self._ledger.unchecked_turns or None
        errors = dict.fromkeys(error for app in self.scene.apps for error in app.errors())
        result.app_errors = [redact(error) for error in errors][:_MAX_APP_ERRORS] or None
        if self.worker.switches.prove:
            result.proof = self._proof(result)
        scrub(self.recording.folder)
        return result

    def _proof(self, result: Result) -> Proof | None:
        if experiment := self.planned.experiment:
            if self.desktop_fault or result.test_status == "skip":
                return experiment.inconclusive(f"it was cut short: {result.message}")
            proof = judge_experiment(experiment, self._ledger, self._first_failure)
            proof.message = shorten(redact(proof.message), _MAX_MESSAGE)
            return proof
        if result.test_status != "pass":
            return None
        plan = plan_experiment(self.planned, self._ledger, self.project.root)
        if isinstance(plan, Proof):
            return plan
        self.next_experiment = plan
        return None


def _require_supported(planned: PlannedCell) -> None:
    """A contract that this driver can't honour fails. It is never met some other way."""
    case, routes = planned.case, backend_for(planned.look).routes
    acting = [PAGE_ROUTE] if case.targeting == "page" else list(filter(None, routes))
    if case.driver_route not in ("composite", *acting, *READ_ONLY_ROUTES):
        raise DesklaneError(
            f"desklane's driver has no route {case.driver_route} for {case.targeting} targeting",
            fix=f"leave driver_route out of the cell's mark, or choose from {', '.join(acting)}",
        )
    if case.delivery != "background" and (guards := [o for o in case.oracles if o in GUARDS]):
        raise DesklaneError(
            f"the oracle {guards[0]} is the sentinel's, which only a background cell has",
            fix='add delivery="background" to the cell\'s mark, or take that oracle out',
        )
