"""One attempt at one cell, from its empty folder to its result and, under --prove, its proof."""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from desklane.config.launch import LaunchOptions
from desklane.config.model import Project
from desklane.desktop import backend_for
from desklane.driver.action_log import HOW_TO_EARN, ActionLog
from desklane.driver.app import App
from desklane.driver.app_session import STILL_AFTER_ACTION
from desklane.errors import AppError, DesklaneError, NotReadyError
from desklane.evidence.recording import Recording
from desklane.evidence.scrubbing import scrub
from desklane.messages import INTERRUPTED, Experiment, PlannedCell
from desklane.plugin.cell_session import CellSession
from desklane.plugin.deadline import Deadline
from desklane.plugin.failure import FailureCapture, FailureInfo, source_of
from desklane.plugin.resources import Resources
from desklane.records.cells import Behavior, Notification, Proof, Result, Step
from desklane.records.recording import evidence_in
from desklane.records.rules import PAGE_ROUTE, READ_ONLY_ROUTES, breach, conclude
from desklane.records.sentinel import GUARDS
from desklane.redaction import redact
from desklane.text import shorten

__tracebackhide__ = True

_MAX_MESSAGE, _MAX_APP_ERRORS, _MAX_NOTES = 8000, 20, 50
_BROKEN_DESKTOP = "the desktop broke under the cell"


class CellAttempt:
    """One attempt at a cell. It starts the apps, collects its failures, and gives the result."""

    def __init__(
        self, planned: PlannedCell, project: Project, resources: Resources, deadline: Deadline
    ) -> None:
        self.planned, self.resources = planned, resources
        self.recording = Recording(resources.next_recording_folder(planned.case.cell_id))
        self.project, self._deadline = project, deadline
        self._began = time.monotonic()
        self._cleanup = ExitStack()
        self.session = CellSession(planned, self.recording)
        self._action_log = self.session.action_log
        self._action_log.experiment = planned.experiment
        # Under --prove, what to try next on this cell. It is known once the result is.
        self.next_experiment: Experiment | None = None
        self._first_failure: FailureInfo | None = None
        self.failure_capture = FailureCapture(self.session, self.recording)
        self._failures: list[str] = []
        # The behaviour that the first failure implies. It overrides what the actions show.
        self._outcome_of_failure: Behavior | None = None
        self._skip_reason: str | None = None
        self._reached_end = self._broke_contract = self.was_interrupted = False
        self.desktop_fault = ""
        # Empty until the apps have started.
        self.apps: dict[str, App] = {}
        self.on_started: Callable[[], None] = lambda: None
        self.steps: Callable[[], list[Step]] = list

    def start(self, launch: LaunchOptions | None = None) -> None:
        """Start the apps and then the video, unless they run already."""
        if not self.session.app_sessions:
            _require_supported(self.planned)
            # These serve every cell, so they don't count against the first one's time limit.
            with self._deadline.paused():
                self.resources.prepare(self.project, self.planned.apps)
                try:
                    desktop = self.resources.desktop(self.planned.appearance)
                except NotReadyError as fault:
                    self.desktop_fault = fault.cause
                    raise
            launch = launch or self.planned.launch
            self.session.open(self.project, desktop, launch, self.resources.log, self._cleanup)
            for name, session in self.session.app_sessions.items():
                session.updates_baselines = self.resources.cell_options.update_baselines
                self.apps[name] = App(session)
            self.on_started()

    def start_unless_test_does(self) -> None:
        if not self.planned.calls_launch:
            self.start()

    def require_proof(self) -> None:
        """Raise unless the cell has met its contract. It is called after the test's body."""
        if not self.session.app_sessions:
            raise DesklaneError("the cell never started its app", fix="call launch()")
        case, action_log = self.planned.case, self._action_log
        for session in self.session.app_sessions.values():
            # A last read of the tree shows an app that the last action crashed or froze.
            session.app.tree()
            session.app.dialogs.raise_errors()
            session.app.require_no_crash()
            if session.is_background:
                session.wait_until_still(STILL_AFTER_ACTION)
        # An action that was withheld took no route.
        if not self.planned.experiment:
            self._require_declared_route()
        if case.expected_behavior.kind == "refuse" and not action_log.has_acted:
            raise DesklaneError("the cell expects a refusal, but tried no action")
        for oracle in case.oracles:
            if oracle not in (*action_log.passed, *GUARDS):
                when = " after its action" if action_log.has_acted else ""
                what = f"didn't earn {oracle}" if action_log.passed else f"checked nothing{when}"
                raise DesklaneError(f"the cell {what}", fix=HOW_TO_EARN[oracle])
        self._reached_end = True
        if not self.planned.experiment and (unmet := self._unmet_contract()):
            self._broke_contract = True
            raise unmet

    def _require_declared_route(self) -> None:
        declared, action_log = self.planned.case.driver_route, self._action_log
        fix = "leave driver_route out of its mark"
        if declared in READ_ONLY_ROUTES:
            if action_log.has_acted:
                cause = f"the cell acted, but declares the read-only route {declared}"
                raise DesklaneError(cause, fix=fix)
        elif (
            declared != "composite" and not action_log.refusals and action_log.routes != {declared}
        ):
            raise DesklaneError(
                f"the cell declares the route {declared}, but never took it", fix=fix
            )

    def _unmet_contract(self) -> DesklaneError | None:
        case, action_log = self.planned.case, self._action_log
        if (faults := self.session.guard_faults()) is not None:
            action_log.passed |= set(backend_for(self.planned.appearance).guards) - faults.keys()
        if not (why := breach(case, *self._observed(), action_log.passed)):
            return None
        seen = {name: fault for name, fault in (faults or {}).items() if name in case.oracles}
        refused = "\n".join(refusal.cause for refusal in action_log.refusals)
        findings = "\n".join(f"{name}: {fault}" for name, fault in seen.items())
        return DesklaneError(why, seen=findings, refused=refused)

    def _observed(self) -> tuple[Behavior, str | None]:
        """Return what the app did, with any refusal's code. A swallowed refusal counts too."""
        allowed = self.planned.case.expected_behavior.allowed_codes or []
        codes = [refusal.code for refusal in self._action_log.refusals]
        if unexpected := [code for code in codes if code not in allowed]:
            return "refused", unexpected[0]
        if self._outcome_of_failure:
            return self._outcome_of_failure, None
        return ("refused", codes[0]) if codes else ("delivered", None)

    def note_failure(self, failure: FailureInfo, account: str = "") -> None:
        """Take a failure. With pytest's `account` of it, the desktop is captured now."""
        self._first_failure = self._first_failure or failure
        self.failure_capture.note(failure, "" if self.planned.experiment else account)
        message, is_failed_check = failure.message, failure.is_failed_check
        if not (self._failures or self._broke_contract):
            expects_refusal = self.planned.case.expected_behavior.kind == "refuse"
            if not (is_failed_check and self._action_log.has_acted):
                self._outcome_of_failure = "error"
            elif not expects_refusal:
                self._outcome_of_failure = "no_effect"
            elif self._action_log.refusals:
                self._outcome_of_failure = "error"  # Something changed, though nothing was sent.
            else:
                message = f"{breach(self.planned.case, 'delivered', None, ())}\n{message}"
        self._failures.append(message)

    def note_interruption(self) -> None:
        """Fail the cell because the run is stopping."""
        self.was_interrupted = True
        self.note_failure(FailureInfo(INTERRUPTED))

    def was_cut_off(self) -> bool:
        """Return whether a signal or a broken desktop, and so not the app, ended the cell."""
        with suppress(NotReadyError):
            if self._failures:
                self._require_healthy_desktop()
        return self.was_interrupted or bool(self.desktop_fault)

    def note_skip(self, reason: str) -> None:
        self._skip_reason = reason.strip() or "skipped, with no reason given"

    def stop(self) -> None:
        """Finish the video, and only then end the apps."""
        ActionLog.current = None
        if self.recording.is_closed:
            return
        with self._deadline.paused(), self._cleanup:
            self._wrap_up()

    def _wrap_up(self) -> None:
        try:
            if self.session.app_sessions:
                # Outside a lane, a debugger may have held every thread.
                self.session.finalize(allow_gaps=not self.resources.in_lane)
        finally:
            self._require_healthy_desktop()
        if self._reached_end:
            for session in self.session.app_sessions.values():
                session.app.require_no_crash()
        if self._failures and self.session.apps and not self.was_interrupted:
            self._pause_if_asked()

    def _require_healthy_desktop(self) -> None:
        """Raise if the desktop has broken, even if the cell never noticed."""
        try:
            if self.session.desktop and not self.was_interrupted:
                self.session.desktop.require_healthy()
        except NotReadyError as fault:
            self.desktop_fault = fault.cause
            raise NotReadyError(f"{_BROKEN_DESKTOP}: {fault.cause}") from None

    def _pause_if_asked(self) -> None:
        watch = self.resources.watch
        if watch and watch.pauses_on_failure and not self.planned.experiment:
            self._deadline.cancel()
            self.resources.pause(redact(self._failures[0]))

    def result(self) -> Result:
        """Return the attempt's result, and give its evidence its final, masked form."""
        is_skip = self._skip_reason is not None and not (
            self._failures or self._reached_end or self._observed()[0] == "refused"
        )
        if not (is_skip or self._failures or self._reached_end):
            self.note_failure(FailureInfo("the test's body never ran to its end"))
        observed, code = ("not_run", None) if is_skip else self._observed()
        # The desktop's fault goes first, since the others follow from it.
        failures = sorted(self._failures, key=lambda text: not text.startswith(_BROKEN_DESKTOP))
        message = (self._skip_reason if is_skip else "\n".join(failures)) or ""
        message = shorten(redact(message), _MAX_MESSAGE)
        if not self.session.app_sessions and is_skip:
            shutil.rmtree(self.recording.folder)
        elif not self.session.app_sessions:
            self.recording.abandon(message)
        has_proof = self._reached_end and not self._outcome_of_failure
        result = conclude(
            self.planned.case,
            observed,
            refusal_code=code,
            passed=self._action_log.passed if has_proof else (),
            message=message,
            duration_ms=int((time.monotonic() - self._began) * 1000),
            evidence=evidence_in(self.recording.folder),
        )
        result.node_id, result.failure = self.planned.node_id, self.failure_capture.conclude()
        result.steps = self.steps() or None
        if result.failure:
            result.evidence.screenshot = result.failure.screenshot_path
        if result.test_status == "pass":
            result.unchecked_turns = self._action_log.unchecked_turns or None
        errors = dict.fromkeys(error for app in self.session.apps for error in app.errors())
        result.app_errors = [redact(error) for error in errors][:_MAX_APP_ERRORS] or None
        result.notifications = [*map(_masked, self.session.notifications[-_MAX_NOTES:])] or None
        if self.resources.cell_options.prove:
            result.proof = self._proof(result)
        scrub(self.recording.folder)
        return result

    def _proof(self, result: Result) -> Proof | None:
        if experiment := self.planned.experiment:
            if self.desktop_fault or result.test_status == "skip":
                return experiment.inconclusive(f"it was cut short: {result.message}")
            proof = _conclude_experiment(experiment, self._action_log, self._first_failure)
            proof.message = shorten(redact(proof.message), _MAX_MESSAGE)
            return proof
        if result.test_status != "pass":
            return None
        plan = _plan_experiment(self.planned, self._action_log, self.project.root)
        if isinstance(plan, Proof):
            return plan
        self.next_experiment = plan
        return None


def _masked(sent: Notification) -> Notification:
    texts = (sent.summary, sent.body, *sent.actions)
    summary, body, *actions = (shorten(redact(text), _MAX_MESSAGE) for text in texts)
    return Notification(summary=summary, body=body, actions=actions)


def _require_supported(planned: PlannedCell) -> None:
    """Raise if this driver can't honour the contract, which is never met another way."""
    case, routes = planned.case, backend_for(planned.appearance).routes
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


def _plan_experiment(planned: PlannedCell, action_log: ActionLog, root: Path) -> Experiment | Proof:
    """For a cell that passed, return the experiment to run, or the reason why it needs none."""
    if planned.case.expected_behavior.kind == "refuse":
        return Proof(verdict="exempt", message="it expects a refusal")
    if planned.no_change:
        return Proof(verdict="exempt", message="its mark says no_change=True")
    checked = [
        action for action in action_log.delivered if action.checks_before < action_log.check_count
    ]
    if not checked:
        return Proof(verdict="exempt", message="no action comes before its last check")
    action = checked[-1]
    test_name = planned.node_id.partition("[")[0].rpartition("::")[2]
    return Experiment(
        call_site=action.call_site,
        occurrence=action.occurrence,
        checks_after=action_log.check_count - action.checks_before,
        description=redact(action.description),
        source=source_of(action.callers, test_name, root),
    )


def _conclude_experiment(
    experiment: Experiment, action_log: ActionLog, failure: FailureInfo | None
) -> Proof:
    """Say what a run with the action withheld has shown. `failure` is that run's first."""
    if not action_log.withheld:
        why = failure.message if failure else "the cell took another path"
        return experiment.inconclusive(f"the action wasn't reached: {why}")
    checks = action_log.check_count - action_log.withheld.checks_before
    if not failure:
        return experiment.vacuous()
    is_action_error = any(action.error is failure.error for action in action_log.failed_actions)
    # If an action failed only after the last check had held, then no check noticed anything.
    if is_action_error and checks >= experiment.checks_after:
        return experiment.vacuous()
    if not failure.error or is_action_error or isinstance(failure.error, AppError | NotReadyError):
        return experiment.inconclusive(f"it broke before a check could tell: {failure.message}")
    return experiment.proved()
