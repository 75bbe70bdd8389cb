"""Unpacking an untrusted zip safely."""

import re
import stat
import zipfile
import zlib
from pathlib import Path

from desklane.errors import UsageError
from desklane.text import one_line, shorten

MAX_ENTRIES = 200_000
MAX_DEPTH = 24
MAX_BYTES = 8 * 2**30
# Evidence is mostly video and PNG, which hardly shrink. A log may, and the allowance is for it.
ALLOWANCE, MAX_RATIO = 256 * 2**20, 20
_CHUNK = 2**20


class _RefusedError(Exception):
    pass


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a zip into an empty folder of our own, making only plain files and folders."""
    try:
        with zipfile.ZipFile(archive) as opened:
            _unpack(opened, folder, min(ALLOWANCE + MAX_RATIO * archive.stat().st_size, MAX_BYTES))
    except _RefusedError as refusal:
        raise UsageError(
            f"{archive} is refused: {refusal}; if you trust it, unpack it yourself"
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise UsageError(
            f"{archive} is no folder and no valid zip ({shorten(one_line(str(error)), 200)}); "
            "download it again"
        ) from None


def _unpack(archive: zipfile.ZipFile, folder: Path, limit: int) -> None:
    too_many = _RefusedError(f"it has over {MAX_ENTRIES} files and folders")
    too_large = _RefusedError(f"it is too large: it unpacks to over {limit // 2**20} MiB")
    if len(archive.infolist()) > MAX_ENTRIES:
        raise too_many
    entries = [(entry, _checked_parts(entry)) for entry in archive.infolist()]
    places: set[tuple[str, ...]] = set()
    for _, parts in entries:
        places.update(parts[:depth] for depth in range(1, len(parts) + 1))
        if len(places) > MAX_ENTRIES:
            raise too_many
    if sum(entry.file_size for entry, _ in entries) > limit:
        raise too_large
    written = 0
    for entry, parts in entries:
        if not parts or entry.filename.endswith(("/", "\\")):
            continue
        path = folder.joinpath(*parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, path.open("xb") as target:
                # The sizes above are only what the archive claims.
                while chunk := source.read(_CHUNK):
                    if (written := written + len(chunk)) > limit:
                        raise too_large
                    target.write(chunk)
        except (FileExistsError, NotADirectoryError):
            raise _RefusedError(f"{_named(entry)} clashes with another entry") from None


def _checked_parts(entry: zipfile.ZipInfo) -> tuple[str, ...]:
    # PowerShell writes backslashes.
    name = entry.filename.replace("\\", "/")
    parts = tuple(part for part in name.split("/") if part not in ("", "."))
    if ".." in parts or name.startswith("/") or any(re.match("[A-Za-z]:", p) for p in parts):
        raise _RefusedError(f"{_named(entry)} would lie outside its folder")
    if len(parts) > MAX_DEPTH or len(name) > 900 or any(len(p.encode()) > 255 for p in parts):
        raise _RefusedError(f"{_named(entry)} is too long a name")
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise _RefusedError(f"{_named(entry)} is a link or a device")
    # Python inflates the other methods all at once, to whatever size.
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _RefusedError(f"{_named(entry)} is encrypted, or packed in an unusual way")
    return parts


def _named(entry: zipfile.ZipInfo) -> str:
    return shorten(repr(entry.filename), 120)
