"""Writes frames of the screen to an MP4, in this process.

An ffmpeg for each clip would cost more than all the rest of a short cell's evidence.
"""

from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from desklane.desktop.protocol import Frame

_MILLISECOND = Fraction(1, 1000)
_X264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "28"}
# Fragments, flushed, so that a process that is killed leaves what it had.
_MP4 = {
    "movflags": "+frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
_BLACK, _WHITE = b"\x10", b"\xeb"
_POINTER = [_BLACK, *(_BLACK + _WHITE * inner + _BLACK for inner in range(11)), _BLACK * 13]


class Encoder:
    """An H.264 encoder for one clip. Its methods raise OSError or av.FFmpegError."""

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        # The codec takes no odd sizes.
        width, height = (side + side % 2 for side in size)
        self._source = av.VideoFrame(width, height, "bgra")
        if (width, height) != size:
            self._source.planes[0].update(bytes(self._source.planes[0].buffer_size))
        self._converter = VideoReformatter()
        self._container = av.open(f"file:{path}", "w", format="mp4", container_options=_MP4)
        self._stream = stream = self._container.add_stream("libx264", rate=15, options=_X264)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        stream.time_base = codec.time_base = _MILLISECOND
        codec.thread_count = 1
        self._last: tuple[Frame, av.VideoFrame] | None = None

    def open(self) -> None:
        self._container.start_encoding()

    def add(self, frame: Frame, time_ms: int) -> None:
        if not self._last or self._last[0] != frame:
            self._last = frame, self._convert(frame)
        picture = self._last[1]
        picture.pts, picture.time_base = time_ms, _MILLISECOND
        self._container.mux(self._stream.encode(picture))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))
        self.close()

    def close(self) -> None:
        self._last = None
        self._container.close()

    def _convert(self, frame: Frame) -> av.VideoFrame:
        (width, height), plane = frame.size, self._source.planes[0]
        line, target, pixels = width * 4, memoryview(plane), memoryview(frame.pixels)
        if plane.line_size == line:
            target[: len(pixels)] = pixels
        else:
            for y in range(height):
                start = y * plane.line_size
                target[start : start + line] = pixels[y * line : (y + 1) * line]
        picture = self._converter.reformat(self._source, format="yuv420p", interpolation="POINT")
        self._draw_pointer(picture, frame)
        return picture

    def _draw_pointer(self, picture: av.VideoFrame, frame: Frame) -> None:
        """Draw the pointer, which a grab leaves out, as a white wedge with a black edge."""
        (width, height), (left, top) = frame.size, frame.pointer
        brightness, line = memoryview(picture.planes[0]), picture.planes[0].line_size
        for y, row in enumerate(_POINTER[: height - top], start=top):
            visible = row[: width - left]
            brightness[y * line + left : y * line + left + len(visible)] = visible
