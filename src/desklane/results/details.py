"""All that `results` tells of one cell or job, with its evidence checked."""

from pathlib import Path

from desklane.records.answers import AttemptSummary, Log, Logs, TestResults
from desklane.records.attempts import earlier_attempts
from desklane.records.cells import Attempt, Evidence, Result
from desklane.records.failure import Failure
from desklane.records.files import read_log
from desklane.records.run import Job
from desklane.records.tree import Node
from desklane.report.links import EvidenceFinder, Links, partial_video
from desklane.validation.bundle import Bundle
from desklane.validation.bundle_files import BundleFiles
from desklane.validation.command_job import check_job
from desklane.validation.decode_cache import Decoded
from desklane.validation.recordings import check_recordings

CAPTURED = ("screenshot_path", "screenshot_size_bytes", "failure_context", "widget_state")


class Details:
    def __init__(self, bundle: Bundle, answer: TestResults, *, include_logs: bool) -> None:
        self._bundle, self._answer, self._include_logs = bundle, answer, include_logs
        self._files = BundleFiles(bundle.folder)
        self._finder = EvidenceFinder(bundle, Links(bundle.folder))

    def of_job(self, job: Job) -> None:
        answer = self._answer
        check_job(self._files, Decoded(), job)
        answer.problems = [str(problem) for problem in self._files.problems]
        answer.exit_status = job.exit_status
        answer.video_path = self._path("video_path", job.video)
        answer.logs.test = self._log("test", job.log)

    def of_result(self, result: Result) -> None:
        answer = self._answer
        check_recordings(self._files, Decoded(), result, is_ours=self._bundle.is_ours)
        answer.problems = [str(problem) for problem in self._files.problems]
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
            written = getattr(failure.logs, kind) or (
                result.evidence.log if kind == "app" else None
            )
            setattr(answer.logs, kind, self._log(kind, written))
        if earlier := earlier_attempts(result):
            last = Attempt(**{name: getattr(result, name) for name in Attempt.__struct_fields__})
            answer.attempts = [self._attempt(attempt) for attempt in (*earlier, last)]
        for name in CAPTURED:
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
        """Only a path that opens, and only inside the bundle."""
        if not written:
            return None
        if found := self._finder.file(written):
            return found.real
        self._answer.unavailable[field] = f"{written} is not a file in the bundle"
        return None
