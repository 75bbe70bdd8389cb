"""Decoding videos and images to their end. Headers alone prove nothing.

PyAV and Pillow are imported late, since most commands decode nothing.
"""

import io
import struct
import warnings
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from desklane.records.jsonfiles import UnreadableError, require_file

if TYPE_CHECKING:
    import av

MAX_PIXELS = 8192 * 8192
MAX_IMAGE_BYTES = 256 * 2**20
MAX_VIDEO_BYTES = 4096 * 2**20
# By Pillow's names.
CAPTURE_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM")

_PNG_START = b"\x89PNG\r\n\x1a\n"
# By colour type: grey, RGB, and each with alpha.
_PNG_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}
_PNG_FILTERS = bytes(range(5))


class Span(NamedTuple):
    """A clip's length in frames and time. `gap` has the times around its longest pause."""

    frame_count: int
    last_ms: int
    gap: tuple[int, int]


class Clip(NamedTuple):
    """A decoded video: its length and its last frame."""

    span: Span
    last_frame: "av.VideoFrame"

    @property
    def frame_count(self) -> int:
        return self.span.frame_count


def decode_video(path: Path | str) -> Clip:
    """Decode every frame of an MP4, or raise UnreadableError."""
    return _decode_video(path, {})


def measure_video(path: Path | str) -> Span:
    """Check a video as `decode_video` does, but faster, since it doesn't smooth the frames."""
    return _decode_video(path, {"skip_loop_filter": "all"}).span


def _decode_video(path: Path | str, options: dict[str, str]) -> Clip:
    import av

    size = require_file(path, MAX_VIDEO_BYTES)
    try:
        with Path(path).open("rb") as file:
            _require_whole_boxes(file, size)
            file.seek(0)
            return _decode_frames(file, options)
    except UnicodeDecodeError:
        # PyAV before 19 reads the metadata as it opens a clip. Our own clips have only ASCII there.
        raise UnreadableError("doesn't decode as a video: its metadata is not UTF-8") from None
    except (av.FFmpegError, OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UnreadableError(f"doesn't decode as a video: {reason}") from None


def _require_whole_boxes(file: BinaryIO, size: int) -> None:
    """Refuse a cut file, which the demuxer would take for a shorter one."""
    offset, kind = 0, b""
    while offset < size:
        file.seek(offset)
        header = file.read(16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        elif length == 0 and kind == b"mdat":
            return
        if length < 8 or offset + length > size:
            raise ValueError("it is cut short, or is no MP4")
        offset += length
    if kind == b"moof":
        raise ValueError("it is cut short")


def _decode_frames(file: BinaryIO, options: dict[str, str]) -> Clip:
    import av

    limit = {"max_pixels": str(MAX_PIXELS)}
    # Left to itself, opening a clip decodes its first frames, only to learn their format.
    probing = {"skip_frame": "all", **limit}
    # A named format, so that a playlist called .mp4 can't make the decoder open other files.
    with av.open(file, "r", format="mp4", options=probing) as container:
        if not container.streams.video:
            raise ValueError("it has no video stream")
        stream = container.streams.video[0]
        if (codec := stream.codec_context) is None:
            raise ValueError("its codec is unknown")
        if codec.width * codec.height > MAX_PIXELS:
            raise ValueError(f"a frame has more than {MAX_PIXELS} pixels")
        codec.options = {"err_detect": "explode", **limit, **options}
        codec.thread_count = 1
        count, last, last_ms, gap = 0, None, 0, (0, 0)
        for last in container.decode(stream):
            if last.is_corrupt:
                raise ValueError(f"frame {count + 1} is corrupt")
            now_ms = round((last.time or 0) * 1000)
            if now_ms - last_ms > gap[1] - gap[0]:
                gap = last_ms, now_ms
            count, last_ms = count + 1, now_ms
        if last is None:
            raise ValueError("it has no frame")
        return Clip(Span(count, last_ms, gap), last)


def require_image(data: bytes, formats: tuple[str, ...] = ("PNG", "JPEG")) -> None:
    """Raise UnreadableError unless the data is a whole image in one of the formats."""
    try:
        if not (data.startswith(_PNG_START) and _is_plain_png(_chunks_of(data))):
            _load_image(data, formats)
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise UnreadableError(f"doesn't decode as an image: {error}") from None


def _chunks_of(png: bytes) -> list[tuple[bytes, bytes]]:
    """Split a PNG into chunks, and check their checksums and its end, which Pillow skips."""
    chunks, offset = [], len(_PNG_START)
    while offset < len(png):
        end = offset + 8 + int.from_bytes(png[offset : offset + 4])
        if end + 4 > len(png):
            raise ValueError("it is cut short")
        kind, body = png[offset + 4 : offset + 8], png[offset + 8 : end]
        if zlib.crc32(body, zlib.crc32(kind)) != int.from_bytes(png[end : end + 4]):
            raise ValueError(f"the chunk at byte {offset} fails its checksum")
        chunks.append((kind, body))
        offset = end + 4
    if chunks[-1:] != [(b"IEND", b"")]:
        raise ValueError("it doesn't end as a PNG does")
    return chunks


def _is_plain_png(chunks: list[tuple[bytes, bytes]]) -> bool:
    """Check a PNG of the kind that screenshots are. Return False to leave any other to Pillow.

    Any bytes make valid pixels, so it is enough that each row is there, with a known filter.
    That takes a quarter of the time of applying the filters.
    """
    (first, header), pixels = chunks[0], chunks[1:-1]
    if first != b"IHDR" or len(header) != 13 or any(kind != b"IDAT" for kind, _ in pixels):
        return False
    width, height, depth, colour, methods = struct.unpack(">IIBB3s", header)
    _require_few_pixels(width, height)
    if depth != 8 or colour not in _PNG_CHANNELS or any(methods) or not width * height:
        return False
    stride, inflater = 1 + width * _PNG_CHANNELS[colour], zlib.decompressobj()
    rows = inflater.decompress(b"".join(body for _, body in pixels), stride * height + 1)
    if not inflater.eof or len(rows) != stride * height:
        raise ValueError("its pixels don't fit its size")
    if rows[::stride].translate(None, _PNG_FILTERS):
        raise ValueError("a row has an unknown filter")
    return True


def _load_image(data: bytes, formats: tuple[str, ...]) -> None:
    from PIL import Image, UnidentifiedImageError

    Image.init()
    # Not every build of Pillow reads AVIF.
    known = [name for name in formats if name in Image.OPEN]
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=known) as image,
        ):
            _require_few_pixels(*image.size)
            image.load()
    except UnidentifiedImageError:
        raise ValueError(f"it is no {', '.join(known[:-1])} or {known[-1]}") from None


def _require_few_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has more than {MAX_PIXELS} pixels")
