"""Answers questions about a run's cells from its records, without validating all of it."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from desklane.errors import UsageError
from desklane.records.answers import AttemptSummary, Log, Logs, TestList, TestResults, TestSummary
from desklane.records.cells import Attempt, Case, Environment, Evidence, Result
from desklane.records.failure import Failure
from desklane.records.files import read_log
from desklane.records.rules import earlier_attempts, has_evicted, is_flaky, outcome_of
from desklane.records.run import CASES, ENVIRONMENT, LANE, RESULTS, Job, LaneInfo, later_reruns
from desklane.records.tree import Node
from desklane.report.labels import job_message, message_of, rerun_command, why_flaky, why_gave_up
from desklane.report.links import EvidenceFinder, Links, partial_video
from desklane.text import listed, suggest
from desklane.validation.bundle import Bundle
from desklane.validation.bundle_files import BundleFiles
from desklane.validation.captures import check_captures
from desklane.validation.merge import find_bundles, mark_repeated_lanes
from desklane.validation.recordings import check_job, check_recordings

_CAPTURED = ("screenshot_path", "screenshot_size_bytes", "failure_context", "widget_state")


class NoResultsError(UsageError):
    """The folder holds no run."""

    code = "no_results"


class UnknownTestError(UsageError):
    """The run has no test with that id."""

    code = "test_not_found"


class AmbiguousTestError(UsageError):
    """Several tests of the run have that id."""

    code = "test_ambiguous"


class _Cell(NamedTuple):
    """A cell, or a lane's job. A job's id has a colon, which no cell's may have."""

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
        summary = TestSummary(test_id=test_id, status="missing", lane=self.bundle.lane)
        if job := self.job:
            summary.status = "fail" if self.is_red else "pass"
            summary.execution_time_ms = int(job.duration_ms)
            summary.message, summary.is_job = job_message(job), True
        elif result := self.result:
            is_false_pass = result.test_status == "pass" and outcome_of(result) == "failed"
            summary.status = "fail" if is_false_pass else result.test_status
            summary.execution_time_ms = int(result.duration_ms)
            summary.flaky, summary.evicted = is_flaky(result), has_evicted(result)
            summary.message = (
                why_flaky(self.bundle, result) if summary.flaky else message_of(result)
            )
        else:
            summary.message = "the cell was declared, but left no result"
        return summary


class RunResults:
    """The cells and jobs of the bundles below a folder, as they were when it was made."""

    def __init__(self, top: Path) -> None:
        self._cells: list[_Cell] = []
        self._problems: list[str] = []
        if not (folders := find_bundles(top)):
            raise NoResultsError(
                f"{top} holds no results", fix="run `desklane e2e`, or give the folder of a run"
            )
        found = [(files, _read_headers(files)) for files in map(BundleFiles, folders)]
        mark_repeated_lanes([bundle for _, bundle in found])
        for files, bundle in found:
            self._read(files, bundle)
            if bundle.folder != top:
                self._read_reruns(bundle)
        seen = Counter(cell.cell_id for cell in self._cells)
        self._repeated = {cell_id for cell_id, count in seen.items() if count > 1}

    def _read_reruns(self, bundle: Bundle) -> None:
        """Replace each cell that was run again with --keep-report by its latest run."""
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
        answer = TestResults(**asdict(summary), logs=Logs())
        if cell.bundle.info:
            answer.rerun = rerun_command(cell.bundle, cell.cell_id)
        if not (cell.result and cell.result.failure):
            why = "the cell didn't fail" if summary.status in ("pass", "skip") else "none was kept"
            answer.unavailable = dict.fromkeys(_CAPTURED, why)
        details = _Details(cell.bundle, answer, include_logs=include_logs)
        if cell.result:
            details.of_result(cell.result)
            answer.app_errors = cell.result.app_errors or []
        elif cell.job:
            details.of_job(cell.job)
        return answer

    def _find(self, test_id: str) -> _Cell:
        """Find a cell by its id, with or without its lane, or else by pytest's id or its name."""

        def test_names(cell: _Cell) -> tuple[str, ...]:
            node_id = cell.result.node_id if cell.result else None
            return (node_id, node_id.partition("::")[2]) if node_id else ()

        found = [cell for cell in self._cells if test_id in (cell.cell_id, cell.full_id)]
        found = found or [cell for cell in self._cells if test_id in test_names(cell)]
        if not found:
            hint = suggest(test_id, map(self._id_of, self._cells))
            problems = "\n".join(self._problems)
            raise UnknownTestError(f'there is no test "{test_id}"', fix=hint, note=problems)
        if len(found) > 1:
            places = listed(f"{cell.full_id} in {cell.bundle.folder}" for cell in found)
            raise AmbiguousTestError(
                f'"{test_id}" names {len(found)} tests: {places}',
                fix="write it as LANE/CELL, or give the folder of one bundle",
            )
        return found[0]


def _read_headers(files: BundleFiles) -> Bundle:
    bundle = Bundle(files.root)
    bundle.info = files.record(LANE, None, LaneInfo) if files.exists(LANE) else None
    bundle.environment = next(iter(files.lines(ENVIRONMENT, None, Environment)), None)
    return bundle


class _Details:
    """Fills an answer with all that is known of one cell or job, and checks its evidence."""

    def __init__(self, bundle: Bundle, answer: TestResults, *, include_logs: bool) -> None:
        self._bundle, self._answer, self._include_logs = bundle, answer, include_logs
        self._files = BundleFiles(bundle.folder)
        self._finder = EvidenceFinder(bundle, Links(bundle.folder))

    def of_job(self, job: Job) -> None:
        answer = self._answer
        check_job(self._files, job)
        answer.problems = list(map(str, self._files.problems))
        answer.exit_status = job.exit_status
        answer.video_path = self._path("video_path", job.video)
        answer.logs.test = self._log("test", job.log)

    def of_result(self, result: Result) -> None:
        answer = self._answer
        check_recordings(self._files, result, is_ours=self._bundle.is_ours)
        answer.problems = list(map(str, self._files.problems))
        answer.observed_behavior = result.observed_behavior
        answer.refusal_code = result.refusal_code
        answer.steps = result.steps or []
        failure = result.failure or Failure()
        if result.failure:
            answer.failure_context, answer.source = failure.failure_context, failure.source
            answer.expected, answer.actual = failure.expected, failure.actual
            answer.unavailable = dict(failure.unavailable)
        answer.video_path = self._path("video_path", self._video(result.evidence))
        picture = failure.screenshot_path or result.evidence.screenshot
        if path := self._path("screenshot_path", picture):
            answer.screenshot_path, answer.screenshot_size_bytes = path, Path(path).stat().st_size
        answer.widget_state_path = self._path("widget_state_path", failure.widget_state_path)
        answer.widget_state = failure.widget_state
        if answer.widget_state_path and not answer.widget_state:
            stored = str(failure.widget_state_path)
            answer.widget_state = self._files.record(stored, None, Node)
        for kind in Logs.__struct_fields__:
            fallback = result.evidence.log if kind == "app" else None
            setattr(answer.logs, kind, self._log(kind, getattr(failure.logs, kind) or fallback))
        if earlier := earlier_attempts(result):
            last = Attempt(**{name: getattr(result, name) for name in Attempt.__struct_fields__})
            answer.attempts = [self._attempt(attempt) for attempt in (*earlier, last)]
        for name in _CAPTURED:
            if getattr(answer, name) is not None:
                answer.unavailable.pop(name, None)

    def _attempt(self, attempt: Attempt) -> AttemptSummary:
        picture = attempt.failure and attempt.failure.screenshot_path
        return AttemptSummary(
            status=attempt.test_status,
            execution_time_ms=None if attempt.duration_ms is None else int(attempt.duration_ms),
            message=attempt.message,
            video_path=self._path("attempts", self._video(attempt.evidence)),
            screenshot_path=self._path("attempts", picture or attempt.evidence.screenshot),
            steps=attempt.steps or [],
        )

    def _video(self, evidence: Evidence) -> str | None:
        return evidence.video or partial_video(self._bundle, evidence)

    def _log(self, kind: str, written: str | None) -> Log | None:
        if not (path := self._path(f"logs.{kind}", written)):
            return None
        return Log(path=path, text=read_log(Path(path)) if self._include_logs else None)

    def _path(self, field: str, written: str | None) -> str | None:
        """Return the real path of a file in the bundle, or note why the field is unavailable."""
        if not written:
            return None
        if found := self._finder.file(written):
            return found.real
        self._answer.unavailable[field] = f"{written} is not a file in the bundle"
        return None
