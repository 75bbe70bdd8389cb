"""What an upload holds, and the name of its folder, which follows from that."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from desklane.errors import NotReadyError, describe_os_error
from desklane.records.jsonfiles import encode
from desklane.records.run import MANIFEST, SUMMARY, Manifest, OmittedRecording, UploadedFile
from desklane.report.links import as_url
from desklane.report.merge import Run, lone_lane
from desklane.report.render import write_reports

REPORT_PAGE = "report.html"
_REPORT_NAMES = (SUMMARY, REPORT_PAGE, "junit.xml", "_report")
# The summaries link into the folder, whose name depends on them. This stands in until then.
_UNNAMED = "desklane-upload-without-a-name"


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int

    @classmethod
    def of(cls, descriptor: int) -> "_Stamp":
        status = os.fstat(descriptor)
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Item(NamedTuple):
    """A file of the upload: bytes made for it, or a path with its stamp when it was hashed."""

    entry: UploadedFile
    source: bytes | tuple[str, _Stamp]

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Item":
        digest = hashlib.sha256(data).hexdigest()
        return cls(UploadedFile(path=name, size=len(data), sha256=digest), data)

    @classmethod
    def of_file(cls, name: str, path: str) -> "Item":
        digest = hashlib.sha256()
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            stamp = _Stamp.of(file.fileno())
            while chunk := file.read(2**16):
                digest.update(chunk)
        entry = UploadedFile(path=name, size=stamp.size, sha256=digest.hexdigest())
        return cls(entry, (path, stamp))

    def read(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        path, stamp = self.source
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                data = file.read()
                if _Stamp.of(file.fileno()) == stamp:
                    return data
            cause = f"{path} changed meanwhile"
        except OSError as error:
            cause = describe_os_error(error)
        raise NotReadyError(
            f"the upload failed: {cause}", fix="upload again once nothing writes to the run"
        )


class Contents:
    """The bundles and the reports, and nothing else that lies in `top`.

    The same contents get the same name and no others do. So a second try finds the folder of
    the first, and two uploads that meet in one folder write the same bytes.
    """

    def __init__(
        self,
        run: Run,
        top: Path,
        omitted: list[OmittedRecording],
        public_url: str | None,
        *,
        reports_are_fresh: bool,
    ) -> None:
        self._run, self._top, self._omitted = run, top, omitted
        self._public_url = public_url
        as_they_are = reports_are_fresh and not omitted and not public_url
        self._reports = {} if as_they_are else self._render_all()
        paths = dict(self._files(with_reports=as_they_are))
        self._evidence = [Item.of_file(name, path) for name, path in sorted(paths.items())]

    def folder_name(self) -> str:
        stamps = [item.source[1] for item in self._evidence if isinstance(item.source, tuple)]
        ended = max((stamp.modified_ns for stamp in stamps), default=0) // 10**9
        when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(ended))
        commit = re.sub(r"[^0-9a-f]", "", self._run.sha or "")[:12] or "unknown"
        return f"{when}-{commit}-{self.manifest(self.items(_UNNAMED)).entry.sha256[:16]}"

    def items(self, folder_name: str) -> list[Item]:
        return self._evidence + [
            Item.of_bytes(name, data.replace(_UNNAMED.encode(), folder_name.encode()))
            for name, data in sorted(self._reports.items())
        ]

    def manifest(self, items: list[Item]) -> Item:
        manifest = Manifest(
            source_sha=self._run.sha,
            verdict=self._run.verdict,
            dirty=self._run.dirty,
            diagnostic=self._run.diagnostic,
            omitted=self._omitted or None,
            files=[item.entry for item in items],
        )
        return Item.of_bytes(MANIFEST, f"{encode(manifest)}\n".encode())

    def _start_of(self, folder: Path) -> str:
        """What the names of a folder's files start with."""
        return "".join(f"{part}/" for part in folder.relative_to(self._top).parts)

    def _files(self, *, with_reports: bool) -> Iterator[tuple[str, str]]:
        starts = {b.folder: self._start_of(b.folder) for b in self._run.bundles}
        passed_over = {MANIFEST, *(each.path for each in self._omitted)}
        if not with_reports:
            passed_over |= {start + name for start in starts.values() for name in _REPORT_NAMES}
        for folder, start in starts.items():
            yield from _walk(folder, str(folder), start, passed_over)
        if with_reports:
            others = {entry.name for entry in self._top.iterdir()} - set(_REPORT_NAMES)
            yield from _walk(self._top, str(self._top), "", others)

    def _render_all(self) -> dict[str, bytes]:
        reports = self._render(self._run, self._top, _REPORT_NAMES)
        for bundle in self._run.bundles:
            present = [name for name in _REPORT_NAMES if (bundle.folder / name).exists()]
            if present and bundle.folder != self._top:
                reports |= self._render(lone_lane(bundle), bundle.folder, present)
        return reports

    def _render(self, run: Run, folder: Path, wanted: Collection[str]) -> dict[str, bytes]:
        start = self._start_of(folder)
        omitted = [(e.lane, e.cell_id) for e in self._omitted if e.path.startswith(start)]
        base_url = self._public_url and f"{self._public_url}/{_UNNAMED}/{as_url(start)}"
        with tempfile.TemporaryDirectory(prefix="desklane-") as scratch:
            paths = write_reports(
                run, folder, into=Path(scratch), omitted=omitted, base_url=base_url
            )
            return {
                start + name.as_posix(): path.read_bytes()
                for path in paths
                if (name := path.relative_to(scratch)).parts[0] in wanted
            }


def _walk(root: Path, folder: str, start: str, passed_over: set[str]) -> Iterator[tuple[str, str]]:
    """Each file's name in the upload, and its path here."""
    for entry in list(os.scandir(folder)):
        name = start + entry.name
        if name in passed_over:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(root, entry.path, f"{name}/", passed_over)
        elif not entry.name.startswith(".") and _is_file_within(entry, root):
            yield name, entry.path


def _is_file_within(entry: os.DirEntry[str], root: Path) -> bool:
    if not entry.is_symlink():
        return entry.is_file()
    # A link out of the bundle would publish some other file of this machine.
    return Path(entry).is_file() and Path(entry).resolve().is_relative_to(root)
