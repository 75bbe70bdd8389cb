"""Answering questions about a run's cells from its records, without validating all of it."""

import shlex
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from desklane.errors import UsageError
from desklane.records.answers import Log, Logs, TestList, TestResults, TestSummary
from desklane.records.cells import Case, Environment, Result
from desklane.records.failure import Failure
from desklane.records.logs import read_log
from desklane.records.rules import outcome_of
from desklane.records.run import CASES, ENVIRONMENT, LANE, RESULTS, LaneInfo
from desklane.records.tree import Node
from desklane.report.bundle import Bundle
from desklane.report.files import BundleFiles, normal_path
from desklane.report.merge import find_bundles, rerun_command, why_failed
from desklane.report.recordings import RecordingCheck
from desklane.text import listed, suggest

_CAPTURED = ("screenshot_path", "screenshot_size_bytes", "failure_context", "widget_state")


class NoResultsError(UsageError):
    code = "no_results"


class UnknownTestError(UsageError):
    code = "test_not_found"


class AmbiguousTestError(UsageError):
    code = "test_ambiguous"


class _Cell(NamedTuple):
    bundle: Bundle
    cell_id: str
    result: Result | None

    @property
    def full_id(self) -> str:
        return f"{self.bundle.lane}/{self.cell_id}"

    def summary(self, test_id: str) -> TestSummary:
        if not (result := self.result):
            message = "the cell was declared, but left no result"
            lane = self.bundle.lane
            return TestSummary(test_id=test_id, status="missing", lane=lane, message=message)
        has_failed = outcome_of(result) == "failed"
        return TestSummary(
            test_id=test_id,
            status="fail" if has_failed and result.test_status == "pass" else result.test_status,
            execution_time_ms=int(result.duration_ms),
            lane=self.bundle.lane,
            message=why_failed(result) if has_failed else result.message,
        )


class RunResults:
    def __init__(self, top: Path) -> None:
        self._cells: list[_Cell] = []
        self._problems: list[str] = []
        if not (folders := find_bundles(top)):
            raise NoResultsError(
                f"{top} holds no results", fix="run `desklane e2e`, or give the folder of a run"
            )
        for folder in folders:
            self._read(BundleFiles(folder))
        seen = Counter(cell.cell_id for cell in self._cells)
        self._repeated = {cell_id for cell_id, count in seen.items() if count > 1}

    def _read(self, files: BundleFiles) -> None:
        lane, environment, cases, results = map(PurePosixPath, (LANE, ENVIRONMENT, CASES, RESULTS))
        bundle = Bundle(files.root)
        bundle.info = files.record(lane, None, LaneInfo) if files.exists(lane) else None
        bundle.environment = next(iter(files.lines(environment, None, Environment)), None)
        if bundle.environment_error:
            self._problems.append(f"lane {bundle.lane} ran no cell: {bundle.environment_error}")
            return
        declared = dict.fromkeys(case.cell_id for case in files.lines(cases, None, Case))
        by_id = {result.cell_id: result for result in files.lines(results, None, Result)[::-1]}
        self._cells += [_Cell(bundle, id, by_id.get(id)) for id in {**declared, **by_id}]
        self._problems += [f"lane {bundle.lane}: {problem}" for problem in files.problems]

    def _id_of(self, cell: _Cell) -> str:
        return cell.full_id if cell.cell_id in self._repeated else cell.cell_id

    def list_tests(self, *, only_failed: bool) -> TestList:
        tests = [cell.summary(self._id_of(cell)) for cell in self._cells]
        kept = [test for test in tests if not only_failed or test.status not in ("pass", "skip")]
        return TestList(tests=kept, problems=self._problems)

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
            answer.unavailable = dict.fromkeys(_CAPTURED, why)
        if cell.result:
            _Details(cell.bundle, cell.result, answer).fill(include_logs=include_logs)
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


class _Details:
    def __init__(self, bundle: Bundle, result: Result, answer: TestResults) -> None:
        self._result, self._answer = result, answer
        self._is_ours = bundle.info is not None
        self._files = BundleFiles(bundle.folder)

    def fill(self, *, include_logs: bool) -> None:
        result, answer = self._result, self._answer
        RecordingCheck(self._files, result, result.evidence, is_ours=self._is_ours).run()
        answer.problems = [str(problem) for problem in self._files.problems]
        answer.observed_behavior = result.observed_behavior
        answer.refusal_code = result.refusal_code
        failure = result.failure or Failure()
        if result.failure:
            answer.failure_context, answer.source = failure.failure_context, failure.source
            answer.expected, answer.actual = failure.expected, failure.actual
            answer.unavailable = dict(failure.unavailable)
        answer.video_path = self._path("video_path", result.evidence.video)
        picture = failure.screenshot_path or result.evidence.screenshot
        if path := self._path("screenshot_path", picture):
            answer.screenshot_path, answer.screenshot_size_bytes = path, Path(path).stat().st_size
        answer.widget_state_path = self._path("widget_state_path", failure.widget_state_path)
        answer.widget_state = failure.widget_state
        if answer.widget_state_path and not answer.widget_state:
            stored = normal_path(str(failure.widget_state_path))
            answer.widget_state = self._files.record(stored, None, Node)
        for kind in Logs.__struct_fields__:
            written = getattr(failure.logs, kind) or (
                result.evidence.log if kind == "app" else None
            )
            if path := self._path(f"logs.{kind}", written):
                text = read_log(Path(path)) if include_logs else None
                setattr(answer.logs, kind, Log(path=path, text=text))
        for name in _CAPTURED:
            if getattr(answer, name) is not None:
                answer.unavailable.pop(name, None)

    def _path(self, field: str, written: str | None) -> str | None:
        """Only a path that opens, and only inside the bundle."""
        if not written:
            return None
        if (path := self._files.locate(normal_path(written), None)) and path.is_file():
            return str(path)
        self._answer.unavailable[field] = f"{written} is not a file in the bundle"
        return None
