"""Answering questions about a run's cells from its records, without validating all of it."""

import shlex
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from desklane.errors import UsageError
from desklane.records.answers import Logs, TestList, TestResults, TestSummary
from desklane.records.attempts import has_evicted, is_flaky
from desklane.records.cells import Case, Environment, Result
from desklane.records.rules import outcome_of
from desklane.records.run import CASES, ENVIRONMENT, LANE, RESULTS, Job, LaneInfo, later_reruns
from desklane.report.labels import why_flaky, why_gave_up
from desklane.results.details import CAPTURED, Details
from desklane.text import listed, suggest
from desklane.validation.bundle import Bundle
from desklane.validation.bundle_files import BundleFiles
from desklane.validation.captures import check_captures
from desklane.validation.command_job import job_message
from desklane.validation.merge import find_bundles, rerun_command, tell_systems_apart, why_failed


class NoResultsError(UsageError):
    code = "no_results"


class UnknownTestError(UsageError):
    code = "test_not_found"


class AmbiguousTestError(UsageError):
    code = "test_ambiguous"


class _Cell(NamedTuple):
    """Or a lane's job, whose id has a colon, as no cell's may."""

    bundle: Bundle
    cell_id: str
    result: Result | None
    job: Job | None = None

    @property
    def full_id(self) -> str:
        return f"{self.bundle.label}/{self.cell_id}"

    @property
    def is_red(self) -> bool:
        if not self.result:
            return not (self.job and self.job.exit_status == 0)
        if is_flaky(self.result):
            return self.bundle.fails_on_flaky
        return outcome_of(self.result) == "failed" and not self.bundle.is_abandoned(self.result)

    def summary(self, test_id: str) -> TestSummary:
        if self.job:
            return TestSummary(
                test_id=test_id,
                status="fail" if self.is_red else "pass",
                execution_time_ms=int(self.job.duration_ms),
                lane=self.bundle.lane,
                message=job_message(self.job),
                is_job=True,
            )
        if not (result := self.result):
            message = "the cell was declared, but left no result"
            lane = self.bundle.lane
            return TestSummary(test_id=test_id, status="missing", lane=lane, message=message)
        has_failed = outcome_of(result) == "failed"
        message = why_failed(result) if has_failed else result.message
        return TestSummary(
            test_id=test_id,
            status="fail" if has_failed and result.test_status == "pass" else result.test_status,
            execution_time_ms=int(result.duration_ms),
            lane=self.bundle.lane,
            message=why_flaky(self.bundle, result) if is_flaky(result) else message,
            flaky=is_flaky(result),
            evicted=has_evicted(result),
        )


class RunResults:
    def __init__(self, top: Path) -> None:
        self._cells: list[_Cell] = []
        self._problems: list[str] = []
        if not (folders := find_bundles(top)):
            raise NoResultsError(
                f"{top} holds no results", fix="run `desklane e2e`, or give the folder of a run"
            )
        found = [(files, _described(files)) for files in map(BundleFiles, folders)]
        tell_systems_apart([bundle for _, bundle in found])
        for files, bundle in found:
            self._read(files, bundle)
            if bundle.folder != top:
                self._read_reruns(bundle)
        seen = Counter(cell.cell_id for cell in self._cells)
        self._repeated = {cell_id for cell_id, count in seen.items() if count > 1}

    def _read_reruns(self, bundle: Bundle) -> None:
        """A cell that was run again with --keep-report is answered for by its latest run."""
        for rerun in map(RunResults, later_reruns(bundle.folder)):
            for cell in rerun._cells:
                cell.bundle.shows_platform = bundle.shows_platform
            cells = {cell.full_id: cell for cell in rerun._cells}
            self._cells = [cells.pop(cell.full_id, cell) for cell in self._cells]
            self._cells += cells.values()
            self._problems += rerun._problems

    def _read(self, files: BundleFiles, bundle: Bundle) -> None:
        if bundle.updates_baselines:
            self._problems.append(f"lane {bundle.name} updated its baselines, and checked none")
        if bundle.environment_error:
            self._problems.append(f"lane {bundle.name} ran no cell: {bundle.environment_error}")
            return
        if bundle.job:
            self._cells.append(_Cell(bundle, f"job:{bundle.label}", None, bundle.job))
        may_be_empty = bundle.shard or (bundle.job and not bundle.job.has_records)
        if not may_be_empty or files.exists(CASES):
            declared = dict.fromkeys(case.cell_id for case in files.lines(CASES, None, Case))
            if declared or not may_be_empty:
                bundle.results = files.lines(RESULTS, None, Result)
            by_id = {result.cell_id: result for result in bundle.results[::-1]}
            self._cells += [_Cell(bundle, id, by_id.get(id)) for id in {**declared, **by_id}]
        if bundle.gave_up:
            self._problems.append(f"lane {bundle.name} gave up: {why_gave_up(bundle)}")
        bundle.vision = check_captures(files, bundle.info.gated_captures if bundle.info else None)
        self._problems += [
            f"lane {bundle.name}: capture {each.title}: {each.verdict}: {'; '.join(each.reasons())}"
            for each in bundle.captures
            if each.is_red
        ]
        self._problems += [f"lane {bundle.name}: {problem}" for problem in files.problems]

    def _id_of(self, cell: _Cell) -> str:
        return cell.full_id if cell.cell_id in self._repeated else cell.cell_id

    def list_tests(self, *, only_failed: bool, only_evicted: bool = False) -> TestList:
        kept = [cell for cell in self._cells if cell.is_red or not only_failed]
        if only_evicted:
            kept = [cell for cell in kept if cell.result and has_evicted(cell.result)]
        return TestList(
            tests=[cell.summary(self._id_of(cell)) for cell in kept], problems=self._problems
        )

    def describe(self, test_id: str, *, include_logs: bool) -> TestResults:
        cell = self._find(test_id)
        summary = cell.summary(self._id_of(cell))
        answer = TestResults(
            **{name: getattr(summary, name) for name in summary.__struct_fields__}, logs=Logs()
        )
        if cell.bundle.info:
            answer.rerun = shlex.join(rerun_command(cell.bundle, cell.cell_id))
        if not (cell.result and cell.result.failure):
            why = "the cell didn't fail" if summary.status in ("pass", "skip") else "none was kept"
            answer.unavailable = dict.fromkeys(CAPTURED, why)
        details = Details(cell.bundle, answer, include_logs=include_logs)
        if cell.result:
            details.of_result(cell.result)
            answer.app_errors = cell.result.app_errors or []
        elif cell.job:
            details.of_job(cell.job)
        return answer

    def _find(self, test_id: str) -> _Cell:
        """By the cell's id, with or without its lane; or else by pytest's id or the test's name."""

        def test_names(cell: _Cell) -> tuple[str, ...]:
            node_id = cell.result.node_id if cell.result else None
            return (node_id, node_id.partition("::")[2]) if node_id else ()

        found = [cell for cell in self._cells if test_id in (cell.cell_id, cell.full_id)]
        found = found or [cell for cell in self._cells if test_id in test_names(cell)]
        if not found:
            hint = suggest(test_id, map(self._id_of, self._cells))
            trouble = "\n".join(self._problems)
            raise UnknownTestError(f'there is no test "{test_id}"', fix=hint, note=trouble)
        if len(found) > 1:
            places = listed(f"{cell.full_id} in {cell.bundle.folder}" for cell in found)
            raise AmbiguousTestError(
                f'"{test_id}" names {len(found)} tests: {places}',
                fix="write it as LANE/CELL, or give the folder of one bundle",
            )
        return found[0]


def _described(files: BundleFiles) -> Bundle:
    bundle = Bundle(files.root)
    bundle.info = files.record(LANE, None, LaneInfo) if files.exists(LANE) else None
    bundle.environment = next(iter(files.lines(ENVIRONMENT, None, Environment)), None)
    return bundle
