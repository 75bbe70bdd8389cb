"""The rules for a cell's recording, and for clips that belong to no cell."""

import os
import re
from pathlib import Path, PurePosixPath

from desklane.records import recording as names
from desklane.records.attempts import as_result, earlier_attempts
from desklane.records.cells import Result
from desklane.records.failure import Failure
from desklane.records.jsonfiles import require_file
from desklane.records.recording import Session, Trajectory
from desklane.records.rules import READ_ONLY_ROUTES
from desklane.records.sentinel import GUARDS, SentinelEvent, guard_faults
from desklane.validation.bundle_files import BundleFiles, normal_path
from desklane.validation.clips import ClipCheck
from desklane.validation.decode_cache import Decoded
from desklane.validation.turns import TurnCheck


def check_recordings(
    files: BundleFiles, decoded: Decoded, result: Result, *, is_ours: bool
) -> None:
    """Of every attempt. `is_ours` asks for the files that other tools may leave out."""
    seen = set()
    for each in (result, *(as_result(result, attempt) for attempt in earlier_attempts(result))):
        anchor = each.evidence.video or each.evidence.trajectory
        folder = anchor and normal_path(anchor).parent
        if folder and folder in seen:
            files.report("evidence_shared", result.cell_id, f"{folder} is that of two attempts")
        else:
            seen.add(folder)
            _RecordingCheck(files, decoded, each, is_ours=is_ours).run()


class _RecordingCheck:
    def __init__(
        self, files: BundleFiles, decoded: Decoded, result: Result, *, is_ours: bool
    ) -> None:
        self._files, self._decoded, self._result = files, decoded, result
        self._is_ours = is_ours
        self._cell_id, self._evidence = result.cell_id, result.evidence
        self._is_pass = result.test_status == "pass"

    def run(self) -> None:
        evidence = self._evidence
        if evidence.screenshot:
            self._files.read(evidence.screenshot, self._cell_id, self._decoded.image)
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
        elif self._owes_recording():
            self._report("video_missing", "results.jsonl names no video and no trajectory")

    def _check_failure(self, failure: Failure) -> None:
        logs = failure.logs
        for name in filter(None, (failure.widget_state_path, logs.test, logs.driver, logs.app)):
            if name != self._evidence.log:
                self._files.require(name, self._cell_id)
        if failure.screenshot_path not in (None, self._evidence.screenshot):
            self._files.read(str(failure.screenshot_path), self._cell_id, self._decoded.image)

    def _owes_recording(self) -> bool:
        return self._result.observed_behavior != "not_run" and not self._has_unnamed_excuse()

    def _has_unnamed_excuse(self) -> bool:
        """A set-up failure whose result doesn't point at its recording-error.txt."""
        if self._is_pass or not re.fullmatch(r"[\w.-]+", self._cell_id):
            return False
        folders = self._files.names_in(names.RECORDINGS, f"{self._cell_id}-pid")
        excuses = (f"{names.RECORDINGS}/{folder}/{names.RECORDING_ERROR}" for folder in folders)
        return any(map(self._files.exists, excuses))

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
        clip = ClipCheck(self._files, self._decoded, self._cell_id)
        trajectory = trajectory or folder / names.TRAJECTORY
        clip.run(clip_name, trajectory, is_ours=self._is_ours, owes_session=self._is_ours)
        self._check_sentinel(folder / names.SENTINEL, clip.session)
        self._check_turns(folder, clip.session.turn_count if clip.session else None, clip.clip_ms)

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
            TurnCheck(self._files, self._decoded, result, f"{folder}/{name}").run(clip_ms)

    def _report(self, code: str, message: str) -> None:
        self._files.report(code, self._cell_id, message)


def _is_preflights(folder: PurePosixPath) -> bool:
    return str(folder).startswith(f"{names.RECORDINGS}/{names.PREFLIGHT_RECORDING}-")


def check_for_orphans(files: BundleFiles) -> None:
    for parent, folders, file_names in os.walk(files.root):
        folders.sort()
        for name in sorted(name for name in file_names if name.lower().endswith(".mp4")):
            clip = PurePosixPath(Path(parent, name).relative_to(files.root).as_posix())
            if not (_is_preflights(clip.parent) or files.is_claimed(clip)):
                files.report("orphan_clip", None, f"{clip} belongs to no result or attempt")
