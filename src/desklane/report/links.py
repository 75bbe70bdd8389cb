"""Finds the evidence that reports link to, beside the report or in each lane's archive."""

import os
import stat
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from desklane.records.cells import Evidence, Result
from desklane.records.recording import PARTIAL_VIDEO
from desklane.records.vision import COMPARISONS
from desklane.report import markup
from desklane.text import counted
from desklane.validation.bundle import Bundle, recording_folder
from desklane.validation.bundle_files import Resolver, normal_path


class Archive(NamedTuple):
    """The download of one lane's bundle in CI."""

    name: str
    url: str


class Links(NamedTuple):
    """Says where a report's links lead.

    `base` is the report's folder, and `base_url` is where it is served. `archives`, by bundle's
    name, replace the links to files. `omitted` has the lane and id of each recording left out.
    """

    base: Path
    archives: dict[str, Archive] | None = None
    base_url: str | None = None
    omitted: frozenset[tuple[str, str]] = frozenset()

    def omits(self, bundle: Bundle, result: Result) -> bool:
        return (bundle.lane, result.cell_id) in self.omitted

    def folder_of(self, bundle: Bundle) -> PurePosixPath:
        return PurePosixPath(Path(os.path.relpath(bundle.folder, self.base.resolve())).as_posix())

    def to(self, bundle: Bundle, written: str) -> str:
        """Return a Markdown link to a file of the bundle."""
        inner = normal_path(written)
        if inner.is_absolute() or PureWindowsPath(inner).drive or ".." in inner.parts:
            return markup.code(written)
        if self.archives:
            return markup.link(str(bundle.lane / inner), self.archives[bundle.name].url)
        path = str(self.folder_of(bundle) / inner)
        # What would end a Markdown link is escaped, and what is escaped already stays so.
        start = quote(self.base_url.rstrip("/"), "%/:@[]+=,~") + "/" if self.base_url else ""
        return markup.link(path, start + as_url(path))


def as_url(path: str) -> str:
    try:
        return quote(os.fsencode(path))
    except UnicodeError:
        return quote(path, errors="replace")


def omission_note(count: int) -> str:
    return f"This upload leaves out the recordings of clean passes ({counted(count, 'cell')})."


class EvidenceFile(NamedTuple):
    """A file of a bundle. `real` is its path on this disk, and `path` is that from the report."""

    real: str
    path: str
    size: int

    @property
    def url(self) -> str:
        return as_url(self.path)


class EvidenceFinder(Resolver):
    """Finds the regular files that lie inside a bundle, for a report to link to."""

    def __init__(self, bundle: Bundle, links: Links) -> None:
        super().__init__(bundle.folder)
        place = str(links.folder_of(bundle))
        self._prefix = "" if place == "." else f"{place}/"

    def file(self, written: str | None) -> EvidenceFile | None:
        try:
            if not (written and (real := self.real(written))):
                return None
            status = os.lstat(real)
        except (OSError, ValueError):
            return None
        path = self._prefix + written.replace("\\", "/")
        return EvidenceFile(real, path, status.st_size) if stat.S_ISREG(status.st_mode) else None

    def link(self, written: str | None, why: str) -> dict[str, str]:
        """Return a file's URL for the page, or `why` if there is no such file."""
        return {"url": found.url} if (found := self.file(written)) else {"why": why}

    def comparisons(self, evidence: Evidence) -> dict[str, str]:
        """Return the folder of each screenshot that didn't match its baseline, by name."""
        top = (recording := recording_folder(evidence)) and f"{recording}/{COMPARISONS}"
        return {name: f"{top}/{name}" for name in self.names_in(top)} if top else {}


def partial_video(bundle: Bundle, evidence: Evidence) -> str | None:
    """Return the path in the bundle of what a recorder wrote before it broke."""
    if evidence.video or not (folder := recording_folder(evidence)):
        return None
    written = str(folder / PARTIAL_VIDEO)
    return written if EvidenceFinder(bundle, Links(bundle.folder)).file(written) else None


def diff_images(bundle: Bundle, evidence: Evidence) -> list[str]:
    """Return the paths in the bundle of the differences from baselines."""
    finder = EvidenceFinder(bundle, Links(bundle.folder))
    paths = [f"{folder}/diff.png" for folder in finder.comparisons(evidence).values()]
    return [path for path in paths if finder.file(path)]
