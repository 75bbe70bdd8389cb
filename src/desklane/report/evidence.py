"""Finding the files that a report may read or link: those that really lie in the bundle."""

import os
import stat
from pathlib import PurePosixPath
from typing import NamedTuple

from desklane.records.cells import Evidence
from desklane.records.recording import PARTIAL_VIDEO
from desklane.report.bundle import Bundle
from desklane.report.files import Resolver, normal_path
from desklane.report.links import Links, as_url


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
