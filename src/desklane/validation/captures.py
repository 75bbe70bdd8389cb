"""The rules for a bundle's captures: the gate's report must cover exactly these files."""

import contextlib
from pathlib import Path

from desklane.errors import describe_os_error
from desklane.records.jsonfiles import UnreadableError, read_bytes, read_record
from desklane.records.media import CAPTURE_FORMATS, MAX_IMAGE_BYTES, require_image
from desklane.records.run import LANE
from desklane.records.vision import (
    CAPTURES,
    VISION_REPORT,
    JudgedCapture,
    VisionReport,
    capture_digest,
)
from desklane.text import counted
from desklane.validation.bundle_files import BundleFiles, normal_path
from desklane.vision.folder import Listing, list_folder

_REPORT = f"{CAPTURES}/{VISION_REPORT}"


def check_captures(files: BundleFiles, gated: int | None) -> VisionReport | None:
    """Check the gate's report, even where the gate was off. `gated` is lane.json's count."""
    if gated is None and not files.exists(_REPORT):
        return None
    listing = Listing(files.root / CAPTURES)
    if files.names_in(CAPTURES):
        try:
            listing = list_folder(listing.top)
        except OSError as error:
            files.report("unreadable_file", None, describe_os_error(error))
    images = list(map(listing.name_of, listing.images))
    if not files.exists(_REPORT):
        if gated or images:
            files.report("vision_missing", None, f"the vision gate is on, but left no {_REPORT}")
        return None
    if not (report := files.record(_REPORT, None, VisionReport)):
        return None
    if len(report.captures) < (gated or 0):
        counts = f"{counted(len(report.captures), 'capture')}, but {LANE} has {gated}"
        files.report("capture_unjudged", None, f"{_REPORT} holds {counts}")
    judged = {str(normal_path(capture.png)) for capture in report.captures}
    for name in images:
        if name not in judged:
            files.report("capture_unjudged", None, f"{CAPTURES}/{name} has no verdict")
    sidecars = {image: listing.name_of(path) for image, path in listing.sidecars().items()}
    for capture in report.captures:
        _check_capture(files, capture, sidecars.get(listing.top / capture.png))
    return report


def _check_capture(files: BundleFiles, capture: JudgedCapture, sidecar: str | None) -> None:
    name, cell_id = f"{CAPTURES}/{capture.png}", capture.cell_id
    if capture.verdict != (due := capture.due_verdict()):
        fault = f"{capture.png} is a {capture.verdict}, but its dimensions make it a {due}"
        files.report("wrong_verdict", cell_id, f"{_REPORT}: {fault}")
    # An ERROR is red as it is, and its cause may be the missing image.
    if capture.error or not (path := files.locate(name, cell_id)):
        return
    try:
        require_image(png := read_bytes(path, MAX_IMAGE_BYTES), CAPTURE_FORMATS)
    except UnreadableError as error:
        code = "unreadable_file" if files.exists(name) else "missing_file"
        files.report(code, cell_id, f"{name} {error}")
        return
    sidecar_bytes = b""
    if sidecar and (path := files.locate(f"{CAPTURES}/{sidecar}", cell_id)):
        with contextlib.suppress(UnreadableError):
            sidecar_bytes = read_bytes(path)
    if capture.sha256 != capture_digest(png, sidecar_bytes):
        fault = f"{name} or its sidecar changed after its verdict"
        files.report("capture_unjudged", cell_id, fault)


def cells_with_red_captures(bundle: Path) -> set[str | None]:
    try:
        report = read_record(bundle / _REPORT, VisionReport)
    except UnreadableError:
        return set()
    return {capture.cell_id for capture in report.captures if capture.is_red}
