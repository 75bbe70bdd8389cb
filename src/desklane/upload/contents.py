"""Decides which files an upload holds, and names its folder after them."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from desklane.errors import NotReadyError, describe_os_error
from desklane.records.cells import Result
from desklane.records.jsonfiles import encode
from desklane.records.report_files import PAGE, our_reports, summary_path
from desklane.records.run import MANIFEST, SUMMARY, Manifest, OmittedRecording, UploadedFile
from desklane.report.links import Links, as_url
from desklane.report.markdown import summary
from desklane.report.render import write_reports
from desklane.validation.bundle import Bundle, recording_folder
from desklane.validation.bundle_files import normal_path
from desklane.validation.merge import Run, lone_lane

# The summaries link into the folder, whose name depends on them. This is its placeholder.
_UNNAMED = "desklane-upload-without-a-name"
# A file has changed if one of these has.
_version = attrgetter("st_ino", "st_size", "st_mtime_ns")


class Item(NamedTuple):
    """A file of the upload: bytes made for it, or a path with its status when it was hashed."""

    entry: UploadedFile
    source: bytes | tuple[str, os.stat_result]

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Item":
        digest = hashlib.sha256(data).hexdigest()
        return cls(UploadedFile(path=name, size=len(data), sha256=digest), data)

    @classmethod
    def of_file(cls, name: str, path: str) -> "Item":
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            status = os.fstat(file.fileno())
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(UploadedFile(path=name, size=status.st_size, sha256=digest), (path, status))

    def read(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        path, hashed = self.source
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                data = file.read()
                if _version(os.fstat(file.fileno())) == _version(hashed):
                    return data
            cause = f"{path} changed meanwhile"
        except OSError as error:
            cause = describe_os_error(error)
        raise NotReadyError(
            f"the upload failed: {cause}", fix="upload again once nothing writes to the run"
        )


class Contents:
    """The files of an upload: the bundles and the reports, and nothing else that lies in `top`.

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
        paths = dict(self._files(with_reports=reports_are_fresh))
        rendered = {} if reports_are_fresh else self._render_all()
        # Another tool's junit.xml in a bundle is evidence, and ours gives way to it.
        self._reports = {name: data for name, data in rendered.items() if name not in paths}
        self.front_page = PAGE if PAGE in self._reports else summary_path(top).name
        self._evidence = [Item.of_file(name, path) for name, path in sorted(paths.items())]

    def folder_name(self) -> str:
        statuses = [item.source[1] for item in self._evidence if isinstance(item.source, tuple)]
        ended = max((status.st_mtime_ns for status in statuses), default=0) // 10**9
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

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self._top).as_posix()

    def _prefix_of(self, folder: Path) -> str:
        """Return the prefix that a folder's files have in the upload."""
        return "".join(f"{part}/" for part in folder.relative_to(self._top).parts)

    def _files(self, *, with_reports: bool) -> Iterator[tuple[str, str]]:
        excluded = {MANIFEST, *(each.path for each in self._omitted)}
        for folder in (bundle.folder for bundle in self._run.bundles):
            if not with_reports:
                excluded.update(map(self._name_of, our_reports(folder)))
            yield from _walk(folder, str(folder), self._prefix_of(folder), excluded)
        if with_reports:
            yield from ((self._name_of(path), str(path)) for path in our_reports(self._top))

    def _render_all(self) -> dict[str, bytes]:
        """Render the run's reports and each lane's own anew, with links that fit the upload."""
        reports = self._render(self._run, self._top, with_page=True)
        for bundle in self._run.bundles:
            if bundle.folder != self._top and (own := our_reports(bundle.folder)):
                has_page = bundle.folder / PAGE in own
                reports |= self._render(lone_lane(bundle), bundle.folder, with_page=has_page)
        return reports

    def _render(self, run: Run, folder: Path, *, with_page: bool) -> dict[str, bytes]:
        prefix = self._prefix_of(folder)
        omitted = frozenset((e.lane, e.cell_id) for e in self._omitted if e.path.startswith(prefix))
        base_url = self._public_url and f"{self._public_url}/{_UNNAMED}/{as_url(prefix)}"
        summary_name = summary_path(folder).name
        if not with_page:
            text = summary.render(run, Links(folder, base_url=base_url, omitted=omitted))
            return {prefix + summary_name: text.encode(errors="backslashreplace")}
        with tempfile.TemporaryDirectory(prefix="desklane-") as scratch:
            into = Path(scratch)
            paths = write_reports(run, folder, into=into, omitted=omitted, base_url=base_url)
            names = {path: path.relative_to(into).as_posix() for path in paths}
            names[into / SUMMARY] = summary_name
            return {prefix + name: path.read_bytes() for path, name in names.items()}


def _walk(root: Path, folder: str, prefix: str, excluded: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each file's name in the upload, and its local path."""
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        if name in excluded:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(root, entry.path, f"{name}/", excluded)
        elif not entry.name.startswith(".") and _is_file_within(entry, root):
            yield name, entry.path


def _is_file_within(entry: os.DirEntry[str], root: Path) -> bool:
    if not entry.is_symlink():
        return entry.is_file()
    # A link out of the bundle would publish some other file of this machine.
    return Path(entry).is_file() and Path(entry).resolve().is_relative_to(root)


def omitted_recordings(run: Run, top: Path, *, only_failed: bool) -> list[OmittedRecording]:
    """List the recordings to leave out, with those that a partial upload lacks already."""
    found, kept = [], set()
    for bundle in run.bundles:
        clean = set(_clean_passes(bundle)) if only_failed else set()
        for result in bundle.results:
            folder = recording_folder(result.evidence)
            if folder and (result.cell_id in clean or result.cell_id in bundle.omitted):
                path = (bundle.folder.relative_to(top) / folder).as_posix()
                found.append(OmittedRecording(lane=bundle.lane, cell_id=result.cell_id, path=path))
            else:
                kept.add((bundle.lane, result.cell_id))
    # Reports know a cell by lane and id, which two platforms may share.
    return [each for each in found if (each.lane, each.cell_id) not in kept]


def _clean_passes(bundle: Bundle) -> Iterator[str]:
    # If the command failed though no cell did, any recording may show why.
    is_unexplained = bundle.job and bundle.job.exit_status != 0 and not bundle.counts["failed"]
    if bundle.problems or is_unexplained or bundle.updates_baselines:
        return
    # Another tool's bundle may keep other evidence in the folder of a pass.
    kept = [
        path for result in bundle.results if not _is_clean(result) for path in _paths_of(result)
    ]
    if bundle.job:
        kept += filter(None, (bundle.job.log, bundle.job.video, bundle.job.trajectory))
    needed = {PurePosixPath()} | {folder for path in kept for folder in normal_path(path).parents}
    flagged = {capture.cell_id for capture in bundle.captures if capture.verdict != "PASS"}
    for result in filter(_is_clean, bundle.results):
        if result.cell_id not in flagged and recording_folder(result.evidence) not in needed:
            yield result.cell_id


def _is_clean(result: Result) -> bool:
    return result.test_status == "pass" and not result.attempts


def _paths_of(result: Result) -> Iterator[str]:
    for each in (result.evidence, *(attempt.evidence for attempt in result.attempts or [])):
        yield from filter(None, (each.video, each.trajectory, each.screenshot, each.log))
