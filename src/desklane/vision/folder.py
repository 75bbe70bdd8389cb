"""Finding the captures of a folder or a manifest, whoever wrote them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from desklane.errors import UsageError
from desklane.records.jsonfiles import (
    UnreadableError,
    as_record,
    as_text,
    parse,
    read_bytes,
    read_json,
)
from desklane.records.vision import VISION_REPORT, Sidecar

_SIGNS_OF_A_SIDECAR = {"expectation", "consoleErrors", "networkFailures"}
_SPELLINGS = {name.lower(): name for name in Sidecar.__struct_encode_fields__}


class Capture(NamedTuple):
    """`png` is as the report names it. With a `fault`, its sidecar can't be trusted."""

    png: str
    path: Path
    sidecar: Sidecar
    sidecar_bytes: bytes = b""
    fault: str | None = None


def captures_in(folder: Path) -> list[Capture]:
    """Its manifests' captures, its other images, and the sidecars whose image is missing."""
    files = sorted(p for p in folder.iterdir() if not p.name.startswith(".") and not p.is_dir())
    images = [path for path in files if path.suffix.lower() == ".png"]
    sidecars = {path.stem: path for path in files if path.suffix.lower() == ".json"}
    listed: list[Capture] = []
    for stem in sorted(sidecars.keys() - {image.stem for image in images}):
        if (path := sidecars[stem]).name == VISION_REPORT:
            continue
        try:
            content = read_json(path)
        except UnreadableError as error:
            # It may be the manifest, or the sidecar of an image that never came.
            listed.append(Capture(path.name, path, Sidecar(), fault=f"{path.name} {error}"))
            continue
        if isinstance(content, dict) and "captures" in content:
            listed += _entries(path, content)
        elif isinstance(content, dict) and _SIGNS_OF_A_SIDECAR & content.keys():
            images.append(path.with_suffix(".png"))
    taken = {capture.path.absolute() for capture in listed}
    # An image that has its own sidecar is judged with that too, since it may list other errors.
    others = [image for image in images if image.stem in sidecars or image.absolute() not in taken]
    alone = [_with_sidecar(image, sidecars.get(image.stem)) for image in others]
    told = {capture.path: capture.sidecar_bytes for capture in alone}
    return [each._replace(sidecar_bytes=told.get(each.path, b"")) for each in listed] + alone


def captures_of_manifest(path: Path) -> list[Capture]:
    try:
        return list(_entries(path, read_json(path)))
    except UnreadableError as error:
        raise UsageError(f"{path} {error}; give a folder of PNGs, or a JSON manifest") from None


def _entries(manifest: Path, content: Any) -> Iterator[Capture]:
    entries = content.get("captures") if isinstance(content, dict) else None
    if not isinstance(entries, list):
        raise UsageError(f'{manifest} is no manifest; write {{"captures": [{{"png": "a.png"}}]}}')
    for number, entry in enumerate(entries, start=1):
        name = f"capture {number} of {manifest.name}"
        png = entry.get("png") if isinstance(entry, dict) else None
        if not (isinstance(png, str) and png.isprintable() and png.strip()):
            raise UsageError(f'{name} names no image; add "png": "NAME.png"')
        png = png.replace("\\", "/")
        try:
            yield Capture(png, manifest.parent / png, _as_sidecar(entry))
        except UnreadableError as error:
            yield Capture(png, manifest.parent / png, Sidecar(), fault=f"{name} {error}")


def _with_sidecar(image: Path, path: Path | None) -> Capture:
    if not path:
        return Capture(image.name, image, Sidecar())
    data = b""
    try:
        data = read_bytes(path)
        return Capture(image.name, image, _as_sidecar(parse(as_text(data))), data)
    except UnreadableError as error:
        return Capture(image.name, image, Sidecar(), data, f"{path.name} {error}")


def _as_sidecar(content: Any) -> Sidecar:
    if isinstance(content, dict):
        # Read as an unknown field, console_errors would be passed over, and its errors with it.
        for key in list(content):
            known = _SPELLINGS.get(key.lower().replace("_", ""))
            if known and known not in content:
                content[known] = content.pop(key)
        for key in ("consoleErrors", "networkFailures"):
            # PowerShell writes a list of one as the item alone.
            if isinstance(content.get(key), str | dict):
                content[key] = [content[key]]
        content.setdefault("schema", Sidecar().schema)
    return as_record(content, Sidecar)


def as_line(entry: object) -> str:
    """A console error or network failure, which Playwright's users often keep as an object."""
    if isinstance(entry, dict) and entry.get("text"):
        return str(entry["text"])
    return entry if isinstance(entry, str) else json.dumps(entry, ensure_ascii=False)
