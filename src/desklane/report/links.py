"""Where a report's links lead: to files beside it, or to each lane's archive."""

import os
import stat
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from desklane.records.cells import Evidence, Result
from desklane.records.recording import PARTIAL_VIDEO
from desklane.report.markdown import markup
from desklane.text import counted
from desklane.validation.bundle import Bundle
from desklane.validation.bundle_files import Resolver, normal_path


class Archive(NamedTuple):
    name: str
    url: str


class Links(NamedTuple):
    """`base` is the report's folder. `archives`, by bundle's name, replace the links to files.

    `base_url` is where `base` is served. `omitted` names, by lane and id, the cells whose
    recordings aren't there.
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


class Found(NamedTuple):
    """`real` is the place on this disk, and `path` the way there from the report."""

    real: str
    path: str
    size: int

    @property
    def url(self) -> str:
        return as_url(self.path)


class EvidenceFinder(Resolver):
    def __init__(self, bundle: Bundle, links: Links) -> None:
        super().__init__(bundle.folder)
        place = str(links.folder_of(bundle))
        self._prefix = "" if place == "." else f"{place}/"

    def file(self, written: str | None) -> Found | None:
        try:
            if not (written and (real := self.real(written))):
                return None
            status = os.lstat(real)
        except (OSError, ValueError):
            return None
        path = self._prefix + written.replace("\\", "/")
        return Found(real, path, status.st_size) if stat.S_ISREG(status.st_mode) else None


def recording_folder(evidence: Evidence) -> PurePosixPath | None:
    anchor = evidence.video or evidence.trajectory
    return normal_path(anchor).parent if anchor else None


def partial_video(bundle: Bundle, evidence: Evidence) -> str | None:
    """What a recorder that broke had written, as a path in the bundle."""
    if evidence.video or not (folder := recording_folder(evidence)):
        return None
    written = str(folder / PARTIAL_VIDEO)
    return written if EvidenceFinder(bundle, Links(bundle.folder)).file(written) else None
