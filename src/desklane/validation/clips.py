"""The rules for a clip, with the files that tell its times and its length."""

from pathlib import PurePosixPath

from desklane.records import recording as names
from desklane.records.media import Span
from desklane.records.recording import BehaviorVideo, CursorSample, Session, Trajectory
from desklane.validation.bundle_files import BundleFiles
from desklane.validation.decode_cache import Decoded

_CLOCK_SLACK_MS = 100
# The longest that a recorder may take from its last frame to a finished file.
_FINALIZING_MS = 30_000


class ClipCheck:
    """Without a cell, the clip is a job's."""

    def __init__(self, files: BundleFiles, decoded: Decoded, cell_id: str | None) -> None:
        self._files, self._decoded, self._cell_id = files, decoded, cell_id
        self.session: Session | None = None
        # The clip's length, where actions are known to share its clock.
        self.clip_ms: float | None = None

    def run(
        self, video: PurePosixPath, trajectory: PurePosixPath, *, is_ours: bool, owes_session: bool
    ) -> None:
        folder = video.parent
        span = self._files.read(video, self._cell_id, self._decoded.video)
        record = self._files.record(trajectory, self._cell_id, Trajectory)
        if record:
            self._check_times(trajectory, record.behavior_video)
        is_final = record is not None and record.behavior_video.status == "finalized"
        self.session = session = self._check_session(folder, is_required=owes_session and is_final)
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
        """For a recorder that counts its frames, and so keeps one clock for all."""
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

    def _report(self, code: str, message: str) -> None:
        self._files.report(code, self._cell_id, message)
