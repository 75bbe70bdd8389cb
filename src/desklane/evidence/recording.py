"""A cell's recording folder, from before its app starts until its clip is final."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from desklane.desktop.protocol import Desktop
from desklane.errors import DesklaneError
from desklane.evidence.turn import Turn
from desklane.evidence.turn_writer import TurnWriter
from desklane.evidence.video import Video
from desklane.records import recording as names
from desklane.records.failure import FAILURE_FOLDER
from desklane.records.jsonfiles import append_lines, write_json, write_masked
from desklane.records.recording import (
    BehaviorVideo,
    RunnerConsole,
    Session,
    SessionCursor,
    SessionVideo,
    Trajectory,
)
from desklane.system.runner_console import minimize_runner_console


class Recording:
    """Writes one attempt's folder: its clip, its turns and the files that describe them."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.turn_count = 0
        self.is_closed = False
        # The driver's log. Only a cell that fails writes it out.
        self.notes: list[str] = []
        self._video: Video | None = None
        self._times = BehaviorVideo()
        self._console = RunnerConsole(status="not_applicable")
        self._writer = TurnWriter()
        self._write_trajectory()

    @property
    def is_whole(self) -> bool:
        """Whether the clip is final and every turn has its images."""
        return self._times.status == "finalized" and not self._writer.has_missed_an_image

    @property
    def _clip(self) -> Video:
        if not self._video:
            raise RuntimeError("the recording wasn't prepared")
        return self._video

    def prepare(self, desktop: Desktop) -> None:
        """Get the encoder ready, so that `start` takes no time."""
        self._console = RunnerConsole(status=minimize_runner_console())
        self._video = Video(desktop, self.folder / names.VIDEO)

    def start(self) -> None:
        self._clip.start()
        self._times.status = "started"
        self._times.started_at_unix_ms = time.time_ns() // 10**6 - self.elapsed_ms()
        self._write_trajectory()

    def complete_baseline(self) -> None:
        """Let the clip show the untouched app for as long as the format asks."""
        time.sleep(max(names.BASELINE_MS + 1 - self.elapsed_ms(), 0) / 1000)
        self._times.baseline_ready_at_unix_ms = self._now_unix_ms()
        self._write_trajectory()

    def elapsed_ms(self) -> int:
        return self._clip.elapsed_ms()

    def position(self) -> tuple[int, int]:
        """Return the number of the clip's latest frame, and its time in milliseconds."""
        if self._times.status != "started":
            raise DesklaneError("no clip was running")
        return max(self._clip.frame_count - 1, 0), self.elapsed_ms()

    def failure_file(self, name: str) -> tuple[Path, str]:
        """Return the path for a file about the failure, and its name within the bundle."""
        folder = self.folder / FAILURE_FOLDER
        folder.mkdir(exist_ok=True)
        return folder / name, f"{names.RECORDINGS}/{self.folder.name}/{FAILURE_FOLDER}/{name}"

    def note(self, text: str) -> None:
        """Add a line to the driver's log."""
        clock = f"{self.elapsed_ms() / 1000:.3f} s" if self._times.status == "started" else "-"
        self.notes.append(f"{datetime.now(UTC):%H:%M:%S.%f}"[:-3] + f" [{clock}] {text}")

    def new_turn(self, tool: str, arguments: dict[str, Any]) -> Turn:
        self.turn_count += 1
        folder = self.folder / names.turn_name(self.turn_count)
        return Turn(self._writer, folder, tool, arguments, self.elapsed_ms())

    def finalize(
        self, sentinel_event_count: int | None = None, *, allow_gaps: bool = False
    ) -> None:
        """End the clip, wait for the turns' files, and write the session's records."""
        clip = self._clip
        self._writer.finish()
        clip.finish(allow_gaps=allow_gaps)
        append_lines(self.folder / names.CURSOR, *clip.cursor)
        session = Session(
            video=SessionVideo(present=True, frame_count=clip.frame_count),
            cursor=SessionCursor(present=True, sample_count=len(clip.cursor)),
            turn_count=self.turn_count,
            sentinel_event_count=sentinel_event_count,
        )
        write_json(self.folder / names.SESSION, session)
        self._times.status = "finalized"
        self._times.finalized_at_unix_ms = self._now_unix_ms()
        self._write_trajectory()

    def close(self) -> None:
        self.is_closed = True
        self._writer.close()
        if self._video:
            self._video.close()

    def abandon(self, reason: str) -> None:
        """Record that no clip could be made."""
        self.close()
        self._times = BehaviorVideo()
        self._write_trajectory()
        explain_missing_clip(self.folder, reason)

    def _now_unix_ms(self) -> float:
        # From the monotonic clock, so that a step of the wall clock can't reorder the times.
        return (self._times.started_at_unix_ms or 0) + self.elapsed_ms()

    def _write_trajectory(self) -> None:
        trajectory = Trajectory(behavior_video=self._times, hosted_runner_console=self._console)
        write_json(self.folder / names.TRAJECTORY, trajectory)


def explain_missing_clip(folder: Path, reason: str) -> None:
    """Remove what there is of a clip, and write the reason in its place."""
    (folder / names.VIDEO).unlink(missing_ok=True)
    write_masked(folder / names.RECORDING_ERROR, reason + "\n")
