"""A bundle's captures/ folder, which holds the captures of each cell's last attempt."""

import contextlib
import re
from pathlib import Path

from desklane.errors import ActionError
from desklane.records.cells import Result
from desklane.records.jsonfiles import UnreadableError, read_lines, read_record, write_json
from desklane.records.recording import RECORDINGS
from desklane.records.run import RESULTS
from desklane.records.vision import CAPTURES, VISION_REPORT, Sidecar
from desklane.redaction import redact


def file_name(*parts: str) -> str:
    """Join the parts into a name that has no secret and is safe on every file system."""
    return "-".join(re.sub(r"[^\w.-]+", "-", redact(part)).strip(".-")[:60] for part in parts)


def save_capture(recording: Path, png: bytes, sidecar: Sidecar) -> Path:
    """Write a capture and return its image's path. It never replaces that of another cell."""
    folder = recording.parent.parent / CAPTURES
    folder.mkdir(exist_ok=True)
    # The copies that --repeat makes of a cell run side by side.
    repeat = re.findall(r"-(repeat\d+)$", sidecar.cell_id or "")
    name = file_name(sidecar.surface, sidecar.theme or "", *repeat)
    image, sidecar_path = folder / f"{name}.png", folder / f"{name}.json"
    owner = _read(sidecar_path)
    if owner and owner.cell_id == sidecar.cell_id and owner.recording != recording.name:
        _set_aside(sidecar_path, owner)
    try:
        if sidecar_path.name == VISION_REPORT:
            raise FileExistsError
        with image.open("xb") as file:
            file.write(png)
    except FileExistsError:
        raise ActionError(
            f"{CAPTURES}/{image.name} is taken{f' by {owner.cell_id}' if owner else ''}",
            fix="give each capture of a lane a surface or a theme of its own",
        ) from None
    write_json(sidecar_path, sidecar)
    return image


def set_aside_superseded(bundle: Path) -> None:
    """Move what only an earlier attempt captured into that attempt's recording."""
    earlier = set()
    with contextlib.suppress(UnreadableError):
        for _, result in read_lines(bundle / RESULTS, Result):
            if isinstance(result, Result):
                tries = (attempt.evidence for attempt in result.attempts or [])
                others = (evidence for evidence in tries if evidence != result.evidence)
                earlier |= {Path(each.trajectory).parent.name for each in others if each.trajectory}
    for path in sorted((bundle / CAPTURES).glob("*.json")) if earlier else []:
        if (sidecar := _read(path)) and sidecar.recording in earlier:
            _set_aside(path, sidecar)


def _read(path: Path) -> Sidecar | None:
    try:
        return read_record(path, Sidecar)
    except UnreadableError:
        return None


def _set_aside(path: Path, sidecar: Sidecar) -> None:
    target = path.parent.parent / RECORDINGS / Path(sidecar.recording or "").name / CAPTURES
    target.mkdir(parents=True, exist_ok=True)
    for file in (path, path.with_suffix(".png")):
        with contextlib.suppress(FileNotFoundError):
            file.replace(target / file.name)
