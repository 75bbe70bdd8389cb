"""Finds the captures of a folder or a manifest, whichever tool wrote them."""

import contextlib
import os
import posixpath
from pathlib import Path
from typing import Any, NamedTuple

from desklane.errors import UsageError, describe_os_error
from desklane.records.jsonfiles import UnreadableError, as_text, parse, read_bytes, read_json
from desklane.records.vision import Sidecar
from desklane.text import listed, shorten
from desklane.vision.listing import IMAGE_SUFFIXES, Listing, list_folder
from desklane.vision.sidecars import looks_like_sidecar, plain_key, read_sidecar, require_ignorable

_IMAGE_KEYS = ("png", "image", "screenshot", "file", "path")


class CaptureFile(NamedTuple):
    """An image to judge. `png` is its name in the report; a `fault` makes it an ERROR."""

    png: str
    path: Path
    sidecar: Sidecar
    sidecar_bytes: bytes = b""
    fault: str | None = None


class FoundCaptures(NamedTuple):
    """The captures, and a line for each file, folder or key that has no part in any of them."""

    captures: list[CaptureFile]
    passed_over: list[str]


def captures_in(folder: Path) -> FoundCaptures:
    """Find its manifests' captures, its other images, and the sidecars whose image is missing."""
    try:
        listing = list_folder(folder)
    except OSError as error:
        raise UsageError(f"{describe_os_error(error)}; make it readable, or move it") from None
    sidecars = listing.sidecars()
    beside_images = set(sidecars.values())
    captures, manifests = [], set()
    for path in listing.json_files:
        try:
            content = read_json(path)
        except UnreadableError as error:
            # It may be the manifest, or the sidecar of an image that never came.
            if path not in beside_images:
                name = listing.name_of(path)
                captures.append(CaptureFile(name, path, Sidecar(), fault=f"{name} {error}"))
            continue
        if _entries_of(content) is not None:
            manifests.add(path)
            captures += _of_manifest(listing, path, content)
        elif path in beside_images:
            continue
        elif looks_like_sidecar(content):
            captures.append(_of_entry(listing, path, content, listing.name_of(path)))
        else:
            listing.pass_over(path, "no manifest, and no image has its name")
    taken = {os.path.normpath(capture.path) for capture in captures}
    for image in listing.images:
        sidecar = sidecars.get(image)
        # An image that has its own sidecar is judged with that too, since it may list other errors.
        if sidecar and sidecar not in manifests:
            captures.append(_with_sidecar(listing, image, sidecar))
        elif os.path.normpath(image) not in taken:
            captures.append(CaptureFile(listing.name_of(image), image, Sidecar()))
    return FoundCaptures(
        [_with_digested_bytes(each, sidecars) for each in captures], listing.passed_over
    )


def captures_of_manifest(path: Path) -> FoundCaptures:
    """Return the captures that one manifest lists."""
    listing = Listing(path.parent)
    try:
        return FoundCaptures(_of_manifest(listing, path, read_json(path)), listing.passed_over)
    except UnreadableError as error:
        raise UsageError(f"{path} {error}; give a folder of PNGs, or a JSON manifest") from None


def _entries_of(content: Any) -> tuple[str | None, Any] | None:
    """Return a manifest's entries, with the key that holds them; or None for any other JSON."""
    if isinstance(content, list):
        is_manifest = any(_image_of(e) or looks_like_sidecar(e) for e in content)
        return (None, content) if is_manifest else None
    for key, value in content.items() if isinstance(content, dict) else ():
        # Beside a capture's own fields, another list of images is no list of captures.
        entries = value if isinstance(value, list) and not looks_like_sidecar(content) else []
        if key == "captures" or any(isinstance(e, dict) and _image_of(e) for e in entries):
            return key, value
    return None


def _image_of(entry: Any) -> tuple[str | None, str] | None:
    """Return the image that an entry names, with the key that names it."""
    named = entry.items() if isinstance(entry, dict) else [(None, entry)]
    for key, value in sorted(named, key=lambda pair: pair[0] != "png"):
        if isinstance(value, str) and value.isprintable() and value.strip():
            may_name_it = key is None or plain_key(key) in _IMAGE_KEYS
            if key == "png" or (may_name_it and value.lower().endswith(IMAGE_SUFFIXES)):
                return key, value.replace("\\", "/")
    return None


def _of_manifest(listing: Listing, manifest: Path, content: Any) -> list[CaptureFile]:
    key, entries = _entries_of(content) or (None, None)
    if not isinstance(entries, list):
        raise UsageError(f'{manifest} is no manifest; write {{"captures": [{{"png": "a.png"}}]}}')
    name = listing.name_of(manifest)
    if key is not None and (others := [other for other in content if other != key]):
        try:
            for other in others:
                require_ignorable(other, content[other])
        except UnreadableError as error:
            raise UsageError(f"{name} {error}") from None
        _name_unknown_keys(listing, name, others)
    captures = []
    for number, entry in enumerate(entries, start=1):
        source = f"capture {number} of {name}"
        if not _image_of(entry):
            raise UsageError(f'{source} names no image; add "png": "NAME.png"')
        captures.append(_of_entry(listing, manifest, entry, source))
    return captures


def _of_entry(listing: Listing, file: Path, entry: Any, source: str) -> CaptureFile:
    """Return an entry's capture. One that names no image is a sidecar, named as its image is."""
    key, image = _image_of(entry) or (None, file.with_suffix(".png").name)
    png = posixpath.join(posixpath.dirname(listing.name_of(file)), image)
    capture = CaptureFile(png, file.parent / image, Sidecar())
    fields = {k: value for k, value in entry.items() if k != key} if isinstance(entry, dict) else {}
    try:
        return capture._replace(sidecar=_read(listing, fields, source))
    except UnreadableError as error:
        return capture._replace(fault=f"{source} {error}")


def _with_sidecar(listing: Listing, image: Path, path: Path) -> CaptureFile:
    capture, name = CaptureFile(listing.name_of(image), image, Sidecar()), listing.name_of(path)
    try:
        data = read_bytes(path)
        return capture._replace(
            sidecar=_read(listing, parse(as_text(data)), name), sidecar_bytes=data
        )
    except UnreadableError as error:
        return capture._replace(fault=f"{name} {error}")


def _with_digested_bytes(capture: CaptureFile, sidecars: dict[Path, Path]) -> CaptureFile:
    """Add the bytes of the JSON file of the image's name, which each verdict's digest covers."""
    if not capture.sidecar_bytes and (path := sidecars.get(capture.path)):
        with contextlib.suppress(UnreadableError):
            return capture._replace(sidecar_bytes=read_bytes(path))
    return capture


def _read(listing: Listing, content: Any, source: str) -> Sidecar:
    sidecar, unknown = read_sidecar(content)
    _name_unknown_keys(listing, source, unknown)
    return sidecar


def _name_unknown_keys(listing: Listing, source: str, keys: list[str]) -> None:
    if keys:
        names = listed((f'"{shorten(key, 60)}"' for key in keys), 20)
        listing.passed_over.append(f"{source}: the unknown key{'s' if keys[1:] else ''} {names}")
