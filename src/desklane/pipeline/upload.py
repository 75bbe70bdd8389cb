"""Upload: a copy of a run in a folder of its own, with its manifest written last."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from desklane.errors import NotReadyError, UsageError, describe_os_error
from desklane.records.jsonfiles import write_json
from desklane.records.run import MANIFEST, SUMMARY, Manifest, UploadedFile
from desklane.report.merge import Run
from desklane.system.folders import as_typed, make_folder


def default_destination(home: Path) -> Path:
    return make_folder(home / ".desklane" / "uploads")


def destination_of(to: str) -> Path:
    if re.match("file://(localhost)?/", to):
        return Path(unquote(urlsplit(to).path))
    if "://" in to:
        raise UsageError(f'--to "{to}" is no place on this machine; give a folder, or file:///PATH')
    return as_typed(to).resolve()


def upload(run: Run, top: Path, destination: Path) -> Path:
    """Copy the bundles and the summary, and nothing else that lies in top."""
    if any(destination.resolve().is_relative_to(bundle.folder) for bundle in run.bundles):
        raise UsageError(f"--to {destination} is inside a bundle; choose a folder outside")
    try:
        target = _new_folder(destination, run.sha)
        files = [_copy(path, top, target) for path in dict.fromkeys(_files_of(run, top))]
        manifest = Manifest(
            source_sha=run.sha,
            verdict=run.verdict,
            dirty=run.dirty,
            diagnostic=run.diagnostic,
            files=files,
        )
        write_json(target / MANIFEST, manifest)
    except OSError as error:
        raise NotReadyError(
            f"the upload failed: {describe_os_error(error)}",
            fix=f"make room or choose another folder, then: desklane upload {top} --to FOLDER",
        ) from None
    return target


def _new_folder(destination: Path, sha: str | None) -> Path:
    commit = re.sub(r"[^0-9a-f]", "", sha or "")[:12] or "unknown"
    when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    target = destination / f"{when}-{commit}-{os.urandom(2).hex()}"
    target.mkdir(parents=True)
    return target


def _files_of(run: Run, top: Path) -> Iterator[Path]:
    for bundle in run.bundles:
        for path in sorted(bundle.folder.rglob("*")):
            # A link out of the bundle would publish some other file of this machine.
            is_inside = path.is_file() and path.resolve().is_relative_to(bundle.folder)
            if is_inside and not path.name.startswith(".") and path != top / MANIFEST:
                yield path
    yield top / SUMMARY


def _copy(path: Path, top: Path, target: Path) -> UploadedFile:
    name = path.relative_to(top)
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    with shutil.copyfile(path, target / name).open("rb") as copy:
        digest = hashlib.file_digest(copy, "sha256").hexdigest()
    return UploadedFile(path=name.as_posix(), size=(target / name).stat().st_size, sha256=digest)
