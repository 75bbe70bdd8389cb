"""The rules for recordings: their clips, their turns, and the files that go with them."""

import os
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from desklane.records import recording as names
from desklane.records.cells import Result
from desklane.records.failure import Failure
from desklane.records.jsonfiles import require_file
from desklane.records.media import Span
from desklane.records.recording import Action, BehaviorVideo, Capture, Session, TurnEvidence
from desklane.records.rules import FOREGROUND_ROUTES, READ_ONLY_ROUTES, as_result, earlier_attempts
from desklane.records.run import LANE, Job
from desklane.records.sentinel import GUARDS, SentinelEvent, guard_faults
from desklane.validation.bundle import recording_folder
from desklane.validation.bundle_files import BundleFiles, normal_path

_CLOCK_SLACK_MS = 100
# The longest that a recorder may take from its last frame to a finished file.
_FINALIZING_MS = 30_000
_STATES = {"before": ["before_state.json"], "after": ["after_state.json", "app_state.json"]}
_IMAGES = {"before": ["before.png"], "after": ["after.png", "screenshot.png"]}


def check_recordings(files: BundleFiles, result: Result, *, is_ours: bool) -> None:
    """Check every attempt's recording. `is_ours` requires files that other tools may omit."""
    seen = set()
    for each in (result, *(as_result(result, attempt) for attempt in earlier_attempts(result))):
        folder = recording_folder(each.evidence)
        if folder and folder in seen:
            files.report("evidence_shared", result.cell_id, f"{folder} is that of two attempts")
        else:
            seen.add(folder)
            _RecordingCheck(files, each, is_ours=is_ours).run()


def check_for_orphans(files: BundleFiles) -> None:
    """Report each clip that no result has claimed."""
    for parent, folders, file_names in os.walk(files.root):
        folders.sort()
        for name in sorted(name for name in file_names if name.lower().endswith(".mp4")):
            clip = PurePosixPath(Path(parent, name).relative_to(files.root).as_posix())
            if not (_is_preflights(clip.parent) or files.is_claimed(clip)):
                files.report("orphan_clip", None, f"{clip} belongs to no result or attempt")


def check_job(files: BundleFiles, job: Job) -> None:
    """Check the log and the clip of a lane's command. Without records, they are its only proof."""
    if job.log:
        files.require(job.log, None)
    elif not job.has_records:
        files.report("missing_file", None, f"{LANE} names no log of the job")
    if job.video:
        video = normal_path(job.video)
        trajectory = normal_path(job.trajectory or str(video.parent / names.TRAJECTORY))
        if trajectory.parent != video.parent:
            fault = f"{video} and {trajectory} are of two recordings"
            files.report("evidence_mismatched", None, fault)
        _ClipCheck(files, None).run(video, trajectory, is_ours=True, needs_session=False)
    elif not job.has_records:
        files.report("video_missing", None, f"{LANE} names no video of the job")


def _is_preflights(folder: PurePosixPath) -> bool:
    return str(folder).startswith(f"{names.RECORDINGS}/{names.PREFLIGHT_RECORDING}-")


class _RecordingCheck:
    """Checks the evidence of one attempt."""

    def __init__(self, files: BundleFiles, result: Result, *, is_ours: bool) -> None:
        self._files, self._result, self._is_ours = files, result, is_ours
        self._cell_id, self._evidence = result.cell_id, result.evidence
        self._is_pass = result.test_status == "pass"
        self._report = files.reporter(result.cell_id)

    def run(self) -> None:
        evidence = self._evidence
        if evidence.screenshot:
            self._files.read(evidence.screenshot, self._cell_id, self._files.cache.image)
        if self._result.failure:
            self._check_failure(self._result.failure)
        if evidence.log:
            self._files.require(evidence.log, self._cell_id)
        video = normal_path(evidence.video) if evidence.video else None
        trajectory = normal_path(evidence.trajectory) if evidence.trajectory else None
        if video and trajectory and video.parent != trajectory.parent:
            self._report("evidence_mismatched", f"{video} and {trajectory} are of two recordings")
        if anchor := video or trajectory:
            named_for, _ = names.owner_of(anchor.parent) or (self._cell_id, 0)
            if named_for != self._cell_id and named_for in self._files.cell_ids:
                self._report("evidence_mismatched", f"{anchor} is in a recording of {named_for}")
            if _is_preflights(anchor.parent):
                self._report("evidence_shared", f"{anchor} is the evidence of the preflight")
            elif self._files.claim(anchor.parent, self._cell_id):
                self._check_folder(anchor.parent, video, trajectory)
        elif self._result.observed_behavior != "not_run" and not self._has_unnamed_error():
            self._report("video_missing", "results.jsonl names no video and no trajectory")

    def _check_failure(self, failure: Failure) -> None:
        logs = failure.logs
        for name in filter(None, (failure.widget_state_path, logs.test, logs.driver, logs.app)):
            if name != self._evidence.log:
                self._files.require(name, self._cell_id)
        if failure.screenshot_path not in (None, self._evidence.screenshot):
            self._files.read(str(failure.screenshot_path), self._cell_id, self._files.cache.image)

    def _has_unnamed_error(self) -> bool:
        """Return whether a failed set-up left a recording-error.txt that the result omits."""
        if self._is_pass or not re.fullmatch(r"[\w.-]+", self._cell_id):
            return False
        folders = self._files.names_in(names.RECORDINGS, f"{self._cell_id}-pid")
        errors = (f"{names.RECORDINGS}/{folder}/{names.RECORDING_ERROR}" for folder in folders)
        return any(map(self._files.exists, errors))

    def _check_folder(
        self, folder: PurePosixPath, video: PurePosixPath | None, trajectory: PurePosixPath | None
    ) -> None:
        clip_name = video or folder / names.VIDEO
        if self._files.exists(folder / names.RECORDING_ERROR):
            if not self._is_pass and not self._files.exists(clip_name):
                self._files.read(folder / names.RECORDING_ERROR, self._cell_id, require_file)
                if trajectory and self._files.exists(trajectory):
                    self._files.record(trajectory, self._cell_id, names.Trajectory)
                return
            self._report("recording_error", f"{folder / names.RECORDING_ERROR} denies the clip")
        if not video and self._files.exists(clip_name):
            self._report("video_missing", f"results.jsonl doesn't name {clip_name}")
        elif not video and self._result.test_status == "skip":
            return
        clip = _ClipCheck(self._files, self._cell_id)
        trajectory = trajectory or folder / names.TRAJECTORY
        clip.run(clip_name, trajectory, is_ours=self._is_ours, needs_session=self._is_ours)
        self._check_sentinel(folder / names.SENTINEL, clip.session)
        self._check_turns(folder, clip.session.turn_count if clip.session else None, clip.clip_ms)

    def _check_sentinel(self, name: PurePosixPath, session: Session | None) -> None:
        """Check the sentinel's journal again, since our guards pass on it alone."""
        claimed = [guard for guard in GUARDS if guard in self._result.passed_oracles]
        count = session.sentinel_event_count if session else None
        if not (self._is_pass and claimed and (count is not None or self._files.exists(name))):
            return
        journal = self._files.lines(name, self._cell_id, SentinelEvent)
        faults = guard_faults(journal)
        if fault := next((f"{g} passed, but {faults[g]}" for g in claimed if g in faults), None):
            self._report("oracle_unproven", f"{name}: {fault}")
        elif count not in (None, len(journal)):
            self._report("unreadable_file", f"{name} has lost entries")

    def _check_turns(
        self, folder: PurePosixPath, recorded_count: int | None, clip_ms: float | None
    ) -> None:
        found = self._files.names_in(folder, "turn-")
        result = self._result
        may_have_none = (
            result.driver_route in READ_ONLY_ROUTES
            or result.action == "screenshot"
            or result.test_status == "skip"
        )
        if not found and not may_have_none:
            self._report("turn_missing", f"{folder} has no turn")
        elif found != [names.turn_name(number) for number in range(1, len(found) + 1)]:
            self._report("turn_missing", f"{folder} has a gap in the numbers of its turns")
        elif recorded_count not in (None, len(found)):
            counts = f"{len(found)} turns, but {recorded_count} were recorded"
            self._report("turn_missing", f"{folder} has {counts}")
        for name in found:
            _TurnCheck(self._files, result, f"{folder}/{name}").run(clip_ms)


class _ClipCheck:
    """Checks a clip against its times and its length. Without a cell, the clip is a job's."""

    def __init__(self, files: BundleFiles, cell_id: str | None) -> None:
        self._files, self._cell_id = files, cell_id
        self._report = files.reporter(cell_id)
        self.session: Session | None = None
        # The clip's length, where actions are known to share its clock.
        self.clip_ms: float | None = None

    def run(
        self, video: PurePosixPath, trajectory: PurePosixPath, *, is_ours: bool, needs_session: bool
    ) -> None:
        folder = video.parent
        span = self._files.read(video, self._cell_id, self._files.cache.video)
        record = self._files.record(trajectory, self._cell_id, names.Trajectory)
        if record:
            self._check_times(trajectory, record.behavior_video)
        is_final = record is not None and record.behavior_video.status == "finalized"
        self.session = session = self._check_session(folder, is_required=needs_session and is_final)
        # Only our recorder counts its frames, also when another runner drives it.
        is_counted = session is not None and session.video.frame_count is not None
        if session and session.video.present is False:
            self._report("video_missing", f"{folder / names.SESSION} says that there is no video")
        elif record and span and session and is_counted:
            self._check_length(video, span, session, record.behavior_video)
        if span and (is_ours or is_counted) and span.gap[1] - span.gap[0] > names.MAX_GAP_MS:
            gap = f"no frame from {span.gap[0]} to {span.gap[1]} ms"
            self._report("video_gap", f"{video} has {gap}: its recorder stalled")

    def _check_length(
        self, name: PurePosixPath, span: Span, session: Session, times: BehaviorVideo
    ) -> None:
        """Check the clip of a recorder that counts its frames, and so has a single clock."""
        claimed_ms = (times.finalized_at_unix_ms or 0) - (times.started_at_unix_ms or 0)
        if span.frame_count != session.video.frame_count:
            counts = f"{span.frame_count} frames, but {session.video.frame_count} were recorded"
            self._report("video_incomplete", f"{name} has {counts}")
        elif not -_CLOCK_SLACK_MS <= claimed_ms - span.last_ms <= _FINALIZING_MS:
            self._report("impossible_times", f"{name} lasts {span.last_ms} ms, not {claimed_ms:g}")
        self.clip_ms = span.last_ms + _CLOCK_SLACK_MS

    def _check_times(self, name: PurePosixPath, times: BehaviorVideo) -> None:
        started, ready = times.started_at_unix_ms, times.baseline_ready_at_unix_ms
        finalized = times.finalized_at_unix_ms
        if times.status != "finalized":
            fault = f"{name}: the clip is {times.status}, not finalized"
            self._report("video_not_finalized", fault)
        elif started is None or ready is None or finalized is None:
            self._report("impossible_times", f"{name} lacks one of the clip's three times")
        elif not started <= ready <= finalized:
            self._report("impossible_times", f"{name} has the clip's times out of order")
        elif ready - started < names.BASELINE_MS:
            short = f"{ready - started:g} ms, under {names.BASELINE_MS}"
            self._report("impossible_times", f"{name} has a baseline of {short}")

    def _check_session(self, folder: PurePosixPath, *, is_required: bool) -> Session | None:
        session = None
        if is_required or self._files.exists(folder / names.SESSION):
            session = self._files.record(folder / names.SESSION, self._cell_id, Session)
        if is_required or self._files.exists(folder / names.CURSOR):
            samples = self._files.lines(folder / names.CURSOR, self._cell_id, names.CursorSample)
            if is_required and session and session.cursor.sample_count not in (None, len(samples)):
                self._report("unreadable_file", f"{folder / names.CURSOR} has lost samples")
        return session


class _TurnCheck:
    """Checks a turn's folder. Only a failed cell may explain a tree that it couldn't read."""

    def __init__(self, files: BundleFiles, result: Result, folder: str) -> None:
        self._files, self._result, self._folder = files, result, folder
        self._is_pass = result.test_status == "pass"

    def run(self, clip_ms: float | None) -> None:
        cell_id = self._result.cell_id
        action = self._files.record(f"{self._folder}/action.json", cell_id, Action)
        evidence = self._files.record(f"{self._folder}/evidence.json", cell_id, TurnEvidence)
        if not (action and evidence):
            return
        start, end = action.t_start_ms_from_session_start, action.t_ms_from_session_start
        if start is not None and end is not None and end < start:
            self._report("impossible_times", "action.json ends before it starts")
        elif start is not None and start < names.BASELINE_MS:
            self._report("impossible_times", f"action.json starts at {start:g} ms, in the baseline")
        elif end is not None and clip_ms is not None and end > clip_ms:
            self._report("impossible_times", f"action.json ends at {end:g} ms, after the clip")
        is_restore = self._is_windows_restore(action, evidence)
        for name, phase in (("before", evidence.before), ("after", evidence.after)):
            self._check_state(name, phase.state, is_expected="pid" in action.arguments)
            image = phase.screenshot
            is_lost = image.status == "unavailable"
            if not (is_restore and is_lost and image.classification == names.RESTORE_EXCUSES[name]):
                self._check_images(_IMAGES[name], image)
        self._check_click(action, evidence.click)
        if self._is_pass:
            self._check_claims(action)

    def _check_claims(self, action: Action) -> None:
        """Check that a pass claims the route and the outcome that its turn had."""
        result, taken = self._result, action.driver_route
        if taken and result.driver_route not in ("composite", taken):
            self._report("route_mismatched", f"action.json took {taken}, not {result.driver_route}")
        if taken in FOREGROUND_ROUTES and result.delivery == "background":
            self._report("route_mismatched", f"action.json took {taken}, a foreground route")
        code = action.action_truth and action.action_truth.refusal_code
        if code and result.observed_behavior != "refused":
            self._report("turn_inconsistent", f"action.json was refused with {code}")

    def _is_windows_restore(self, action: Action, evidence: TurnEvidence) -> bool:
        return (
            names.may_lack_images(self._result.platform, action.tool)
            and action.result_error is False
            and evidence.after.state.status == "captured"
        )

    def _check_state(self, phase: str, capture: Capture, *, is_expected: bool) -> None:
        if capture.status != "captured":
            if not is_expected and capture.status == "not_applicable":
                return
            if self._is_pass or not capture.classification:
                self._report_uncaptured(_STATES[phase][0], capture)
                return
        self._read(_STATES[phase], self._files.cache.state)

    def _check_images(self, file_names: list[str], capture: Capture) -> None:
        if capture.status == "captured":
            self._read(file_names, self._files.cache.image)
        else:
            self._report_uncaptured(file_names[0], capture)

    def _read(self, file_names: list[str], decode: Callable[[str], None]) -> None:
        for name in file_names:
            self._files.read(f"{self._folder}/{name}", self._result.cell_id, decode)

    def _check_click(self, action: Action, click: Capture) -> None:
        if click.status != "not_applicable":
            self._check_images(["click.png"], click)
            if click.status == "captured" and action.click_point is None:
                self._report("turn_inconsistent", "action.json has no click_point for click.png")
            return
        if action.tool not in names.CLICK_TOOLS:
            return
        was_refused = action.action_truth is not None and action.action_truth.effect == "refused"
        if action.click_point is None:
            due, is_refusal = names.REFUSED_UNRESOLVED, action.result_error or was_refused
        else:
            due, is_refusal = names.REFUSED_UNDISPATCHED, was_refused
        if not is_refusal:
            self._report("missing_file", "click.png is not_applicable, but no click was refused")
        elif click.classification != due:
            self._report("turn_inconsistent", f"evidence.json must classify the click as {due}")
        elif self._files.exists(f"{self._folder}/click.png"):
            self._report("turn_inconsistent", "click.png exists, though the click was refused")

    def _report_uncaptured(self, name: str, capture: Capture) -> None:
        why = capture.classification or "no classification"
        self._report("missing_file", f"{name} wasn't captured: {capture.status}, {why}")

    def _report(self, code: str, message: str) -> None:
        self._files.report(code, self._result.cell_id, f"{self._folder}/{message}")
