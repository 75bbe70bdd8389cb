"""Decoding videos and images to their end. Headers alone prove nothing."""

import warnings
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
from PIL import Image, UnidentifiedImageError

from desklane.records.jsonfiles import UnreadableError, require_file

MAX_PIXELS = 8192 * 8192
_PNG_END = b"\0\0\0\0IEND\xae\x42\x60\x82"


class Clip(NamedTuple):
    frame_count: int
    last_frame: av.VideoFrame


def decode_video(path: Path) -> Clip:
    size = require_file(path)
    try:
        with path.open("rb") as file:
            _require_whole_boxes(file, size)
            file.seek(0)
            return _decode_frames(file)
    except (av.FFmpegError, OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UnreadableError(f"doesn't decode as a video: {reason}") from None


def _require_whole_boxes(file: BinaryIO, size: int) -> None:
    """The demuxer takes a cut file for a shorter one, but the sizes of its boxes show the cut."""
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


def _decode_frames(file: BinaryIO) -> Clip:
    # A named format, so that a playlist called .mp4 can't make the decoder open other files.
    with av.open(file, "r", format="mp4", metadata_errors="ignore") as container:
        if not container.streams.video:
            raise ValueError("it has no video stream")
        stream = container.streams.video[0]
        if stream.codec_context is None:
            raise ValueError("its codec is unknown")
        stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
        count, last = 0, None
        for last in container.decode(stream):
            if last.is_corrupt:
                raise ValueError(f"frame {count + 1} is corrupt")
            count += 1
        if last is None:
            raise ValueError("it has no frame")
        return Clip(count, last)


def decode_image(path: Path) -> None:
    require_file(path)
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            with Image.open(file, formats=["PNG", "JPEG"]) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise ValueError(f"it has more than {MAX_PIXELS} pixels")
                is_png = image.format == "PNG"
                image.verify()
            # verify() checks the checksums and load() the pixels; neither reads the last bytes.
            with Image.open(file, formats=["PNG", "JPEG"]) as image:
                image.load()
            file.seek(-len(_PNG_END), 2)
            if is_png and file.read() != _PNG_END:
                raise ValueError("it doesn't end as a PNG does")
    except UnidentifiedImageError:
        raise UnreadableError("doesn't decode as an image: it is no PNG or JPEG") from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise UnreadableError(f"doesn't decode as an image: {error}") from None
