"""The clip: frames of the screen, piped to ffmpeg with the time at which each was seen."""

import contextlib
import fcntl
import functools
import os
import re
import signal
import struct
import subprocess
import threading
import time
from pathlib import Path

import ffmpeg

from desklane.desktop.protocol import DEADLINE, Desktop, Frame
from desklane.errors import NotReadyError
from desklane.records.recording import CursorSample
from desklane.system.environment import without_desktop
from desklane.system.processes import Kept
from desklane.system.programs import Missing, missing_from_path

FRAME_INTERVAL = 1 / 15
# A still screen is written again this often, so the clip's clock keeps running.
STILL_INTERVAL_MS = 500
FIX = "sudo apt-get install --reinstall ffmpeg; it needs the libx264 encoder"


def missing_programs() -> list[Missing]:
    return missing_from_path({"ffmpeg": "video"})


@functools.cache
def _frame_timing_option() -> str:
    """ffmpeg 5.1 renamed it."""
    try:
        about = subprocess.run(["ffmpeg", "-version"], capture_output=True, timeout=DEADLINE).stdout
    except (OSError, subprocess.TimeoutExpired):
        about = b""  # The recorder will fail too, and say why.
    return "vsync" if re.match(rb"ffmpeg version n?([34]\.|5\.0)", about) else "fps_mode"


def _command(path: Path) -> list[str]:
    # IVF is the smallest container that carries a time with each raw frame.
    frames = ffmpeg.input("pipe:0", f="ivf", vcodec="rawvideo", probesize=32, fpsprobesize=0)
    clip = frames.output(
        f"file:{path}",
        vf="pad=ceil(iw/2)*2:ceil(ih/2)*2",
        vcodec="libx264",
        preset="ultrafast",
        tune="zerolatency",
        crf=28,
        # Left to guess from millisecond times, x264 claims 1000 fps and a level no player has.
        x264opts="fps=15",
        threads=1,
        pix_fmt="yuv420p",
        enc_time_base="1:1000",
        **{_frame_timing_option(): "passthrough"},
        # Fragments, flushed, so that a recorder that is killed leaves what it had.
        movflags="+frag_keyframe+empty_moov+default_base_moof",
        frag_duration=500_000,
        flush_packets=1,
    )
    return list(clip.global_args("-nostdin", "-loglevel", "error").compile(overwrite_output=True))


class Video:
    """Starts ffmpeg at once, so that it is ready by the time the clip should begin."""

    def __init__(self, desktop: Desktop, path: Path, log: Path) -> None:
        self.frame_count = 0
        self.cursor: list[CursorSample] = []
        self._desktop = desktop
        self._began = 0.0
        self._last: Frame | None = None
        self._last_ms = -1
        self._failure: Exception | None = None
        self._first_frame, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._record, name="desklane-video", daemon=True)
        reader, writer = os.pipe()
        self._pipe = os.fdopen(writer, "wb")
        with contextlib.suppress(OSError):
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 2**20)
        try:
            self._ffmpeg = Kept(_command(path), env=without_desktop(), log=log, stdin=reader)
        finally:
            os.close(reader)

    def start(self) -> None:
        """Returns once ffmpeg has taken the first frame."""
        self._thread.start()
        self._require_sound(self._first_frame.wait(DEADLINE))

    def elapsed_ms(self) -> int:
        return int((time.monotonic() - self._began) * 1000)

    def finish(self) -> None:
        """End the clip on a frame taken now."""
        self._stopping.set()
        self._thread.join(DEADLINE)
        self._require_sound(not self._thread.is_alive())
        self._pipe.close()
        status = self._ffmpeg.wait(DEADLINE)
        if status != 0:
            raise self._ffmpeg_failed()

    def close(self) -> None:
        self._stopping.set()
        if not self._thread.is_alive():
            self._close_pipe()
        # Ending ffmpeg also frees a thread that is stuck in a write.
        self._ffmpeg.stop()
        self._close_pipe()

    def _close_pipe(self) -> None:
        with contextlib.suppress(OSError):
            self._pipe.close()

    def _require_sound(self, in_time: bool) -> None:
        if isinstance(self._failure, NotReadyError):
            raise self._failure
        if self._failure or not in_time:
            self._ffmpeg.wait(1)
            raise self._ffmpeg_failed()

    def _ffmpeg_failed(self) -> NotReadyError:
        stalled = self._ffmpeg.wait() is None
        fate = f"stalled for {DEADLINE:g} s" if stalled else self._ffmpeg.ending()
        return NotReadyError(
            f"the video recorder (ffmpeg) {fate}", stderr=self._ffmpeg.last_output(), fix=FIX
        )

    def _record(self) -> None:
        # A signal that landed here wouldn't wake the main thread, which has to act on it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM, signal.SIGINT, signal.SIGTERM])
        try:
            width, height = self._desktop.size
            header = (b"DKIF", 0, 32, b"BGR\0", width, height, 1000, 1, 0)
            self._pipe.write(struct.pack("<4sHH4sHHIIQ", *header))
            self._began = time.monotonic()
            self._sample()
            self._first_frame.set()
            while not self._stopping.wait(FRAME_INTERVAL):
                self._sample()
            self._sample()
            # Once more, because players show a last frame only until the next one's time.
            self._sample(always=True)
        except Exception as failure:
            self._failure = failure
            self._first_frame.set()

    def _sample(self, *, always: bool = False) -> None:
        now_ms = max(self.elapsed_ms(), self._last_ms + 1)
        frame = self._desktop.grab()
        if not self._last or frame.pointer != self._last.pointer:
            self.cursor.append(CursorSample(t_ms=now_ms, x=frame.pointer.x, y=frame.pointer.y))
        if always or frame != self._last or now_ms - self._last_ms >= STILL_INTERVAL_MS:
            self._pipe.write(struct.pack("<IQ", len(frame.pixels), now_ms))
            self._pipe.write(_with_pointer(frame))
            self._pipe.flush()
            self._last, self._last_ms = frame, now_ms
            self.frame_count += 1


def _with_pointer(frame: Frame) -> bytearray:
    """A grab leaves the pointer out, so draw it: a white wedge with a black edge."""
    (width, height), (left, top) = frame.size, frame.pointer
    black, white = b"\0" * 4, b"\xff" * 4
    rows = [black, *(black + white * inner + black for inner in range(11)), black * 13]
    pixels = bytearray(frame.pixels)
    for y, row in enumerate(rows[: height - top], start=top):
        visible = row[: (width - left) * 4]
        start = (y * width + left) * 4
        pixels[start : start + len(visible)] = visible
    return pixels
