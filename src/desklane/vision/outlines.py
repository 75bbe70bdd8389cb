"""Writes copies of captures with their faulty regions outlined, for the Markdown report."""

import contextlib
import re
from pathlib import Path, PurePosixPath

from PIL import ImageDraw

from desklane.records.jsonfiles import UnreadableError, read_bytes, read_record
from desklane.records.media import MAX_IMAGE_BYTES
from desklane.records.report_files import path_to_write
from desklane.records.vision import MARKED, JudgedCapture, VisionReport
from desklane.vision.gate import as_rgb

_RED, _MARGIN = "#f0254e", 4


def mark_regions(folder: Path, captures: list[JudgedCapture]) -> None:
    """Write the copies, and set each capture's `marked`."""
    target = folder / MARKED
    if target.is_symlink() or target.is_file():
        return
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
            copy = path_to_write(target / f"{number}-{stem}.marked.png")
            image.save(copy, compress_level=1)
            capture.marked = f"{MARKED}/{copy.name}"


def remove_marks(report: Path) -> None:
    """Remove the copies that an earlier report lists. Any other file there is somebody's own."""
    target = report.with_name(MARKED)
    if target.is_symlink():
        return
    with contextlib.suppress(UnreadableError):
        listed = {capture.marked for capture in read_record(report, VisionReport).captures}
        for copy in list(target.glob("*.marked*.png")):
            if f"{MARKED}/{copy.name}" in listed:
                copy.unlink()
                with contextlib.suppress(OSError):
                    target.rmdir()
