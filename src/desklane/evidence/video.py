"""Records the clip on a thread that watches the screen and encodes each change with its time."""

import contextlib
import threading
import time
from pathlib import Path

from desklane.desktop.protocol import DEADLINE, Desktop, Frame
from desklane.errors import DesklaneError, NotReadyError, describe_os_error
from desklane.records.recording import MAX_GAP_MS, CursorSample
from desklane.system.process.signals import leave_signals_to_main_thread

FRAME_INTERVAL = 1 / 15
# A still screen is written again this often, so the clip's clock keeps running.
STILL_INTERVAL_MS = 500
FIX = "PyAV needs the libx264 encoder, as its wheel has: pip install --force-reinstall av"


class Video:
    """One clip. Its thread opens the encoder at once, so that it is ready for `start`."""

    def __init__(self, desktop: Desktop, path: Path) -> None:
        self.frame_count = 0
        self.cursor: list[CursorSample] = []
        self._desktop, self._path = desktop, path
        self._began = 0.0
        self._last: Frame | None = None
        self._last_ms, self._longest_gap_ms = -1, 0
        self._failure: Exception | None = None
        self._was_started = False
        self._starting, self._first_frame, self._stopping = (threading.Event() for _ in range(3))
        self._thread = threading.Thread(target=self._run, name="desklane-video", daemon=True)
        self._thread.start()

    def start(self) -> None:
        """Begin the clip, and return once its first frame is taken."""
        self._was_started = True
        self._starting.set()
        self._require_healthy(self._first_frame.wait(2 * DEADLINE))

    def elapsed_ms(self) -> int:
        return int((time.monotonic() - self._began) * 1000)

    def finish(self, *, allow_gaps: bool = False) -> None:
        """End the clip on a frame taken now."""
        self.close()
        self._require_healthy(not self._thread.is_alive())
        if self._longest_gap_ms > MAX_GAP_MS and not allow_gaps:
            raise DesklaneError(
                f"the video recorder stalled for {self._longest_gap_ms / 1000:.1f} s, "
                "so the clip has a gap",
                fix="use fewer workers; and run a long call that holds Python's lock in a process",
            )

    def close(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            self._starting.set()
            self._thread.join(2 * DEADLINE)

    def _require_healthy(self, in_time: bool) -> None:
        if isinstance(failure := self._failure, NotReadyError):
            raise failure
        if isinstance(failure, OSError):
            raise NotReadyError(f"the video can't be written: {describe_os_error(failure)}")
        if failure:
            raise NotReadyError(f"the video recorder failed: {failure!r}", fix=FIX)
        if not in_time:
            raise NotReadyError(f"the video recorder stalled for {2 * DEADLINE:g} s")

    def _run(self) -> None:
        leave_signals_to_main_thread()
        try:
            self._record()
        except Exception as failure:
            self._failure = failure
        self._first_frame.set()

    def _record(self) -> None:
        # Here, so that importing it overlaps the start of the first app.
        from desklane.evidence.encoder import Encoder

        def add(time_ms: int, frame: Frame, *, always: bool = False) -> None:
            if not self._last or frame.pointer != self._last.pointer:
                self.cursor.append(CursorSample(t_ms=time_ms, x=frame.pointer.x, y=frame.pointer.y))
            gap_ms = time_ms - self._last_ms
            if always or frame != self._last or gap_ms >= STILL_INTERVAL_MS:
                encoder.add(frame, time_ms)
                self._longest_gap_ms = max(self._longest_gap_ms, gap_ms)
                self._last, self._last_ms = frame, time_ms
                self.frame_count += 1

        with contextlib.closing(Encoder(self._path, self._desktop.size)) as encoder:
            encoder.open()
            self._starting.wait()
            if not self._was_started:
                return
            first = self._desktop.grab()
            self._began = time.monotonic()
            self._first_frame.set()
            add(0, first)
            while not self._stopping.wait(FRAME_INTERVAL):
                add(*self._sample())
            add(*self._sample())
            # Once more, because players show a last frame only until the next one's time.
            add(*self._sample(), always=True)
            encoder.finish()

    def _sample(self) -> tuple[int, Frame]:
        frame = self._desktop.grab()
        return max(self.elapsed_ms(), self._last_ms + 1), frame
