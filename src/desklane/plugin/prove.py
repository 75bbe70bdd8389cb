"""The part of `lane --prove` that runs in a cell: choosing the action, and reading the rerun."""

from pathlib import Path

from desklane.driver.action_log import ActionLog
from desklane.errors import AppError, NotReadyError
from desklane.messages import Experiment, PlannedCell
from desklane.plugin.failure import FailureInfo, source_of
from desklane.records.cells import Proof
from desklane.redaction import redact


def plan_experiment(planned: PlannedCell, action_log: ActionLog, root: Path) -> Experiment | Proof:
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


def conclude_experiment(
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
    # An action that fails once the last check has held is no check's merit.
    if is_action_error and checks >= experiment.checks_after:
        return experiment.vacuous()
    if not failure.error or is_action_error or isinstance(failure.error, AppError | NotReadyError):
        return experiment.inconclusive(f"it broke before a check could tell: {failure.message}")
    return experiment.proved()
