"""Turning each cell's attempts into its one result. Nothing else writes results.jsonl."""

import os
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from desklane.messages import Experiment, PlannedCell
from desklane.records.cells import Attempt, Proof, Result, Status
from desklane.records.jsonfiles import append_lines
from desklane.records.rules import conclude
from desklane.records.run import RESULTS
from desklane.report.terminal import OutputBuffer, say_experiment, say_result, say_retry

_FIXES = {
    "vacuous": "check something that only this action brings about; "
    "if it must change nothing, add no_change=True to the cell's mark",
    "inconclusive": "run it again; the cell must take the same path each time",
}


class ResultCollector:
    """Collects one result for each cell, and decides when a cell has to run again."""

    def __init__(
        self, cells: list[PlannedCell], bundle: Path, retries: int, output: OutputBuffer
    ) -> None:
        self.failure_count = 0
        # The cells that have no result yet.
        self.pending = {cell.case.cell_id: cell for cell in cells}
        self._path, self._retries, self._output = bundle / RESULTS, retries, output
        self._total = len(cells)
        self._failed: dict[str, list[Result]] = defaultdict(list)
        # Under --prove, the attempts of the cells that have passed and await their experiment.
        self._unproved: dict[str, list[Result]] = {}

    def add(
        self, result: Result, experiment: Experiment | None = None, *, will_rerun: bool = False
    ) -> PlannedCell | None:
        """Take an attempt's result, and return the cell if it has to run again.

        With an experiment, the cell has yet to go through that. With `will_rerun`, a pytest
        plugin is running it again already.
        """
        cell, earlier = self.pending[result.cell_id], self._failed[result.cell_id]
        if cell.experiment and will_rerun:
            return cell  # The plugin's last run decides the proof.
        if cell.experiment:
            proof = result.proof or cell.experiment.inconclusive(result.message)
            self._write_proof(result.cell_id, proof)
        elif experiment:
            self._unproved[result.cell_id] = [*earlier, result]
            self.pending[result.cell_id] = replace(cell, experiment=experiment, is_retry=False)
            earlier.clear()
            self._output(say_experiment, result, experiment.description)
        elif result.test_status == "fail" and (len(earlier) < self._retries or will_rerun):
            earlier.append(result)
            self.pending[result.cell_id] = replace(cell, is_retry=True)
            self._output(say_retry, result, len(earlier), max(self._retries, len(earlier)) + 1)
        elif result.test_status == "skip" and earlier:
            self._write([result, *earlier])  # A skip doesn't undo a failure.
        else:
            self._write([*earlier, result])
        return self.pending.get(result.cell_id)

    def give_up_retries(self) -> None:
        """Let the last failed attempt stand for each cell that awaits a retry."""
        self._retries = 0
        for attempts in [tried for tried in self._failed.values() if tried]:
            self._write(attempts)

    def give_up_experiments(self) -> None:
        """Write the result of each cell that has passed and awaits its experiment."""
        for cell_id in list(self._unproved):
            self._write_proof(cell_id, Proof(verdict="not_run", message="the run ended too soon"))

    def leave_rest(self, status: Status, reason: str) -> None:
        """Give every cell that has not run a result with this status."""
        self.give_up_retries()
        self.give_up_experiments()
        unrun = [
            replace(conclude(cell.case, "not_run", message=reason), test_status=status)
            for cell in self.pending.values()
        ]
        for result, cell in zip(unrun, self.pending.values(), strict=True):
            result.node_id = cell.node_id
        self._append(*unrun)
        self.pending.clear()

    def _write_proof(self, cell_id: str, proof: Proof) -> None:
        """Write a proved result. A check that holds without the action makes its cell fail."""
        *earlier, result = self._unproved.pop(cell_id)
        result = replace(result, proof=proof)
        if fix := _FIXES.get(proof.verdict):
            # The message of an inconclusive run has the line at which that broke.
            source = proof.source if proof.verdict == "vacuous" else None
            place = f"\n{source.as_details()}" if source else ""
            result.message = f"{proof.verdict}: {proof.message}\n  fix:    {fix}{place}"
            result.test_status, result.passed_oracles = "fail", []
        self._write([*earlier, result])

    def _write(self, attempts: list[Result]) -> None:
        result = attempts[-1]
        if len(attempts) > 1:
            is_flaky = result.test_status == "pass"
            result = replace(result, attempts=list(map(_as_attempt, attempts)), flaky=is_flaky)
        self._append(result)
        self.failure_count += result.test_status == "fail"
        del self.pending[result.cell_id], self._failed[result.cell_id]
        self._output(say_result, result, self._total - len(self.pending), self._total)

    def _append(self, *results: Result) -> None:
        """Append whole lines or nothing, since the disk may fill."""
        size = self._path.stat().st_size if self._path.exists() else 0
        try:
            append_lines(self._path, *results)
        except OSError:
            os.truncate(self._path, size)
            raise


def _as_attempt(result: Result) -> Attempt:
    attempt = Attempt(**{name: getattr(result, name) for name in Attempt.__struct_fields__})
    if attempt.failure and attempt.failure.widget_state:
        # A tree for each attempt would outgrow a line. Each is in its own file.
        unavailable = attempt.failure.unavailable | {"widget_state": "it is only in its file"}
        attempt.failure = replace(attempt.failure, widget_state=None, unavailable=unavailable)
    return attempt
