"""Finds the captures of a folder or a manifest, whichever tool wrote them."""

import contextlib
import difflib
import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from desklane.errors import UsageError, describe_os_error
from desklane.records import jsonfiles
from desklane.records.jsonfiles import UnreadableError, read_bytes, read_json
from desklane.records.report_files import is_our_markdown
from desklane.records.run import EARLIER_FOLDER, ENVIRONMENT, RERUNS_FOLDER
from desklane.records.vision import CAPTURES, MARKED, Sidecar, is_our_vision_report
from desklane.text import listed, shorten

# Those that can't be decoded are here too, so that they get an ERROR and not a pass.
_IMAGE_SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".gif", ".bmp"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".pnm", ".heic", ".heif", ".jxl", ".xwd"),
)
_NO_SCREENSHOTS = ("node_modules", "__pycache__", EARLIER_FOLDER, RERUNS_FOLDER)
_LISTS = ("consoleErrors", "networkFailures")
# These decide a verdict, so one that is misspelt must not be taken for absent.
_DECISIVE = (*_LISTS, "expectation")
_ERROR_KEY = re.compile("(?!ignore|expect|allow)(.*(error|exception|failure)|failed.*)")
_IMAGE_KEYS = ("png", "image", "screenshot", "file", "path")


@dataclass
class Listing:
    """The files below `top`. `passed_over` has a line for each of the others, with the reason."""

    top: Path
    images: list[Path] = field(default_factory=list)
    json_files: list[Path] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.top).as_posix()

    def sidecars(self) -> dict[Path, Path]:
        """Return NAME.json, or else NAME.png.json, for each image that has one."""
        by_stem = {path.with_suffix(""): path for path in self.json_files}
        pairs = ((i, by_stem.get(i.with_suffix("")) or by_stem.get(i)) for i in self.images)
        return {image: sidecar for image, sidecar in pairs if sidecar}

    def pass_over(self, path: Path, reason: str) -> None:
        self.passed_over.append(f"{self.name_of(path)}: {reason}")


def list_folder(top: Path) -> Listing:
    """List a folder and its subfolders. Raises OSError if one of them can't be read."""
    listing = Listing(top)
    _add_folder(listing, top)
    return listing


def _add_folder(listing: Listing, folder: Path) -> None:
    entries = sorted(folder.iterdir())
    # A recording's images show an app between two actions, so nobody expects them to be right.
    if (folder / ENVIRONMENT).is_file() and (folder / "recordings").is_dir():
        listing.pass_over(folder, f"of a bundle, only {CAPTURES}/ is judged")
        entries = [entry for entry in entries if entry.name == CAPTURES]
    for entry in entries:
        if not entry.is_dir():
            _add_file(listing, entry)
        elif entry.is_symlink():
            listing.pass_over(entry, "a link to a folder; judge that folder on its own")
        elif entry.name.startswith(".") or entry.name in _NO_SCREENSHOTS:
            listing.pass_over(entry, "a hidden folder or a tool's; judge it on its own")
        else:
            _add_folder(listing, entry)


def _add_file(listing: Listing, path: Path) -> None:
    suffix = path.suffix.lower()
    if _is_our_output(path):
        return
    if path.name.startswith("."):
        if suffix in (*_IMAGE_SUFFIXES, ".json"):
            listing.pass_over(path, "a hidden file")
    elif suffix in _IMAGE_SUFFIXES:
        listing.images.append(path)
    elif suffix == ".json":
        listing.json_files.append(path)
    else:
        listing.pass_over(path, "no screenshot or JSON file, by its name")


def _is_our_output(path: Path) -> bool:
    if path.parent.name == MARKED and ".marked" in path.name:
        return True
    return is_our_vision_report(path) or (path.suffix == ".md" and is_our_markdown(path))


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
        elif _looks_like_sidecar(content):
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
    captures = [_with_digested_bytes(each, sidecars) for each in captures]
    return FoundCaptures(captures, listing.passed_over)


def captures_of_manifest(path: Path) -> FoundCaptures:
    listing = Listing(path.parent)
    try:
        return FoundCaptures(_of_manifest(listing, path, read_json(path)), listing.passed_over)
    except UnreadableError as error:
        raise UsageError(f"{path} {error}; give a folder of PNGs, or a JSON manifest") from None


def _entries_of(content: Any) -> tuple[str | None, Any] | None:
    """Return a manifest's entries, with the key that holds them; or None for any other JSON."""
    if isinstance(content, list):
        is_manifest = any(_image_of(e) or _looks_like_sidecar(e) for e in content)
        return (None, content) if is_manifest else None
    for key, value in content.items() if isinstance(content, dict) else ():
        # Beside a capture's own fields, another list of images is no list of captures.
        entries = value if isinstance(value, list) and not _looks_like_sidecar(content) else []
        if key == "captures" or any(isinstance(e, dict) and _image_of(e) for e in entries):
            return key, value
    return None


def _image_of(entry: Any) -> tuple[str | None, str] | None:
    """Return the image that an entry names, with the key that names it."""
    named = entry.items() if isinstance(entry, dict) else [(None, entry)]
    for key, value in sorted(named, key=lambda pair: pair[0] != "png"):
        if isinstance(value, str) and value.isprintable() and value.strip():
            may_name_it = key is None or _plain_key(key) in _IMAGE_KEYS
            if key == "png" or (may_name_it and value.lower().endswith(_IMAGE_SUFFIXES)):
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
                _require_ignorable(other, content[other])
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
        return capture._replace(sidecar=_read_sidecar(listing, fields, source))
    except UnreadableError as error:
        return capture._replace(fault=f"{source} {error}")


def _with_sidecar(listing: Listing, image: Path, path: Path) -> CaptureFile:
    capture, name = CaptureFile(listing.name_of(image), image, Sidecar()), listing.name_of(path)
    try:
        data = read_bytes(path)
        sidecar = _read_sidecar(listing, jsonfiles.parse(jsonfiles.as_text(data)), name)
        return capture._replace(sidecar=sidecar, sidecar_bytes=data)
    except UnreadableError as error:
        return capture._replace(fault=f"{name} {error}")


def _with_digested_bytes(capture: CaptureFile, sidecars: dict[Path, Path]) -> CaptureFile:
    """Add the bytes of the JSON file of the image's name, which each verdict's digest covers."""
    if not capture.sidecar_bytes and (path := sidecars.get(capture.path)):
        with contextlib.suppress(UnreadableError):
            return capture._replace(sidecar_bytes=read_bytes(path))
    return capture


def _read_sidecar(listing: Listing, content: Any, source: str) -> Sidecar:
    """Read a sidecar, however its keys are spelt. Raises UnreadableError."""
    if not isinstance(content, dict):
        raise UnreadableError("is not a JSON object")
    names = {_plain_key(name): name for name in Sidecar.__struct_encode_fields__}
    fields: dict[str, Any] = {}
    unknown = []
    for key, value in content.items():
        name = names.get(_plain_key(key), "")
        if name in _LISTS:
            # PowerShell writes a list of one as the item alone.
            items = [value] if isinstance(value, str | dict) else value
            if not isinstance(items, list):
                raise UnreadableError(f'has no list in "{shorten(key, 100)}"')
            fields[name] = [*fields.get(name, []), *items]
        elif name and (name == key or not (name in fields or name in content)):
            fields[name] = value
        else:
            _require_ignorable(key, value)
            unknown.append(key)
    sidecar = jsonfiles.as_record({"schema": Sidecar().schema} | fields, Sidecar)
    _name_unknown_keys(listing, source, unknown)
    return sidecar


def _name_unknown_keys(listing: Listing, source: str, keys: list[str]) -> None:
    if keys:
        names = listed((f'"{shorten(key, 60)}"' for key in keys), 20)
        listing.passed_over.append(f"{source}: the unknown key{'s' if keys[1:] else ''} {names}")


def _require_ignorable(key: str, value: Any) -> None:
    """Raise UnreadableError if a key that isn't read may hold what would fail its capture."""
    if not (value and isinstance(value, str | list | dict)):
        return
    unread = f'has the key "{shorten(key, 100)}", which is not read'
    if meant := _decisive_key_like(key):
        raise UnreadableError(f'{unread}; give a capture its "{meant}" under that name')
    if _ERROR_KEY.fullmatch(_plain_key(key)):
        raise UnreadableError(f'{unread}; list errors in "{_LISTS[0]}" or "{_LISTS[1]}"')


def _looks_like_sidecar(content: Any) -> bool:
    """Return whether JSON has a key like one that decides a verdict."""
    return isinstance(content, dict) and any(map(_decisive_key_like, content))


def _decisive_key_like(key: str) -> str | None:
    choices = {_plain_key(name): name for name in _DECISIVE}
    near = difflib.get_close_matches(_plain_key(key), choices, n=1, cutoff=0.82)
    return choices[near[0]] if near else None


def _plain_key(key: str) -> str:
    """Return a key without its case, its separators and a plural's s."""
    return re.sub(r"[\W_]", "", key).lower().removesuffix("s")
