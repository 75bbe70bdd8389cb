"""The rules for a cell's recording, and for clips that belong to no cell."""

import os
import re
from pathlib import Path, PurePosixPath

from desklane.records import recording as names
from desklane.records.cells import Evidence, Result
from desklane.records.failure import Failure
from desklane.records.jsonfiles import UnreadableError, require_file
from desklane.records.media import Clip, decode_image, decode_video
from desklane.records.recording import BehaviorVideo, CursorSample, Session, Trajectory
from desklane.records.rules import READ_ONLY_ROUTES
from desklane.records.sentinel import GUARDS, SentinelEvent, guard_faults
from desklane.report.files import BundleFiles, normal_path
from desklane.report.turns import TurnCheck

_CLOCK_SLACK_MS = 100
# The longest that a recorder may take from its last frame to a finished file.
_FINALIZING_MS = 30_000


class RecordingCheck:
    """`is_ours` asks for session.json and cursor.jsonl, which other tools may leave out."""

    def __init__(
        self, files: BundleFiles, result: Result, evidence: Evidence, *, is_ours: bool
    ) -> None:
        self._files, self._result, self._evidence = files, result, evidence
        self._is_ours = is_ours
        self._cell_id = result.cell_id
        self._is_pass = result.test_status == "pass" and evidence == result.evidence

    def run(self) -> None:
        evidence = self._evidence
        if evidence.screenshot:
            self._files.read(normal_path(evidence.screenshot), self._cell_id, decode_image)
        if failure := evidence == self._result.evidence and self._result.failure:
            self._check_failure(failure)
        if evidence.log:
            self._check_log(normal_path(evidence.log))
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
        elif self._owes_recording():
            self._report("video_missing", "results.jsonl names no video and no trajectory")

    def _check_failure(self, failure: Failure) -> None:
        logs = failure.logs
        for name in filter(None, (failure.widget_state_path, logs.test, logs.driver, logs.app)):
            if name != self._evidence.log:
                self._check_log(normal_path(name))
        if failure.screenshot_path not in (None, self._evidence.screenshot):
            self._files.read(normal_path(str(failure.screenshot_path)), self._cell_id, decode_image)

    def _owes_recording(self) -> bool:
        return self._result.observed_behavior != "not_run" and not self._has_unnamed_excuse()

    def _has_unnamed_excuse(self) -> bool:
        """A set-up failure whose result doesn't point at its recording-error.txt."""
        if self._is_pass or not re.fullmatch(r"[\w.-]+", self._cell_id):
            return False
        pattern = f"{names.RECORDINGS}/{self._cell_id}-pid*/{names.RECORDING_ERROR}"
        return any(self._files.root.glob(pattern))

    def _check_log(self, name: PurePosixPath) -> None:
        # Not claimed: the cells of one runner may share its log.
        if path := self._files.locate(name, self._cell_id):
            try:
                require_file(path)
            except UnreadableError as error:
                self._report("missing_file", f"{name} {error}")

    def _check_folder(
        self, folder: PurePosixPath, video: PurePosixPath | None, trajectory: PurePosixPath | None
    ) -> None:
        clip_name = video or folder / names.VIDEO
        if self._files.exists(folder / names.RECORDING_ERROR):
            if not self._is_pass and not self._files.exists(clip_name):
                self._files.read(folder / names.RECORDING_ERROR, self._cell_id, require_file)
                if trajectory and self._files.exists(trajectory):
                    self._files.record(trajectory, self._cell_id, Trajectory)
                return
            self._report("recording_error", f"{folder / names.RECORDING_ERROR} denies the clip")
        if not video and not self._files.exists(clip_name):
            if self._result.test_status == "skip":
                return
        elif not video:
            self._report("video_missing", f"results.jsonl doesn't name {clip_name}")
        clip = self._files.read(clip_name, self._cell_id, decode_video)
        trajectory = trajectory or folder / names.TRAJECTORY
        record = self._files.record(trajectory, self._cell_id, Trajectory)
        if record:
            self._check_times(trajectory, record.behavior_video)
        is_final = record is not None and record.behavior_video.status == "finalized"
        session = self._check_session(folder, is_required=self._is_ours and is_final)
        clip_ms = None
        if session and session.video.present is False:
            self._report("video_missing", f"{folder / names.SESSION} says that there is no video")
        elif record and clip and session and session.video.frame_count is not None:
            clip_ms = self._check_length(clip_name, clip, session, record.behavior_video)
        self._check_sentinel(folder / names.SENTINEL, session)
        self._check_turns(folder, session.turn_count if session else None, clip_ms)

    def _check_sentinel(self, name: PurePosixPath, session: Session | None) -> None:
        """Our guards pass on the sentinel's word alone, so its journal is judged again."""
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

    def _check_length(
        self, name: PurePosixPath, clip: Clip, session: Session, times: BehaviorVideo
    ) -> float:
        """For a recorder that counts its frames, and so keeps one clock for all."""
        clip_ms = round((clip.last_frame.time or 0) * 1000)
        claimed_ms = (times.finalized_at_unix_ms or 0) - (times.started_at_unix_ms or 0)
        if clip.frame_count != session.video.frame_count:
            counts = f"{clip.frame_count} frames, but {session.video.frame_count} were recorded"
            self._report("video_incomplete", f"{name} has {counts}")
        elif not -_CLOCK_SLACK_MS <= claimed_ms - clip_ms <= _FINALIZING_MS:
            self._report("impossible_times", f"{name} lasts {clip_ms} ms, not {claimed_ms:g}")
        return clip_ms + _CLOCK_SLACK_MS

    def _check_times(self, name: PurePosixPath, times: BehaviorVideo) -> None:
        started, ready = times.started_at_unix_ms, times.baseline_ready_at_unix_ms
        finalized = times.finalized_at_unix_ms
        if times.status != "finalized":
            self._report(
                "video_not_finalized", f"{name}: the clip is {times.status}, not finalized"
            )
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
            samples = self._files.lines(folder / names.CURSOR, self._cell_id, CursorSample)
            if is_required and session and session.cursor.sample_count not in (None, len(samples)):
                self._report("unreadable_file", f"{folder / names.CURSOR} has lost samples")
        return session

    def _check_turns(
        self, folder: PurePosixPath, recorded_count: int | None, clip_ms: float | None
    ) -> None:
        found = sorted(path.name for path in _entries(self._files.root / folder, "turn-*"))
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
            TurnCheck(self._files, result, folder / name, must_be_whole=self._is_pass).run(clip_ms)

    def _report(self, code: str, message: str) -> None:
        self._files.report(code, self._cell_id, message)


def _entries(folder: Path, pattern: str) -> list[Path]:
    try:
        return list(folder.glob(pattern))
    except OSError:
        return []


def _is_preflights(folder: PurePosixPath) -> bool:
    return str(folder).startswith(f"{names.RECORDINGS}/{names.PREFLIGHT_RECORDING}-")


def check_for_orphans(files: BundleFiles) -> None:
    for parent, folders, file_names in os.walk(files.root):
        folders.sort()
        place = PurePosixPath(Path(parent).relative_to(files.root))
        if _is_preflights(place):
            continue
        for name in sorted(file_names):
            if name.lower().endswith(".mp4") and not files.is_claimed(Path(parent, name)):
                files.report("orphan_clip", None, f"{place / name} belongs to no result or attempt")
