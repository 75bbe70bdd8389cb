"""Copies of captures with their offending regions outlined, for readers of Markdown."""

import contextlib
import re
from pathlib import Path, PurePosixPath

from PIL import ImageDraw

from desklane.records.jsonfiles import UnreadableError, read_bytes
from desklane.records.media import MAX_IMAGE_BYTES
from desklane.records.vision import MARKED, JudgedCapture
from desklane.vision.gate import as_rgb

_RED, _MARGIN = "#f0254e", 4


def mark_regions(folder: Path, captures: list[JudgedCapture]) -> None:
    """Sets their `marked`, and removes the copies of an earlier run."""
    target = folder / MARKED
    if target.is_symlink():
        return
    for earlier in target.glob("*.marked.png"):
        earlier.unlink()
    for number, capture in enumerate(captures, start=1):
        regions = [fault.region for fault in capture.faults().values() if fault.region]
        if not regions:
            continue
        with contextlib.suppress(UnreadableError):
            image = as_rgb(read_bytes(folder / capture.png, MAX_IMAGE_BYTES))
            for region in regions:
                start = max(region.x - _MARGIN, 0), max(region.y - _MARGIN, 0)
                right, bottom = region.right + _MARGIN, region.bottom + _MARGIN
                end = min(right, image.width - 1), min(bottom, image.height - 1)
                ImageDraw.Draw(image).rectangle([start, end], outline=_RED, width=3)
            stem = re.sub(r"[^\w-]+", "-", PurePosixPath(capture.png).stem)[:60]
            target.mkdir(exist_ok=True)
            image.save(target / (name := f"{number}-{stem}.marked.png"), compress_level=1)
            capture.marked = f"{MARKED}/{name}"
    with contextlib.suppress(OSError):
        target.rmdir()
