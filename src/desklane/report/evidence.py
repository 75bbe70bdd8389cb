"""Finding the files that a report may read or link: those that really lie in the bundle."""

import os
import stat
from pathlib import PurePosixPath, PureWindowsPath
from typing import NamedTuple

from desklane.records.cells import Evidence
from desklane.report.bundle import Bundle
from desklane.report.files import normal_path
from desklane.report.links import Links, as_url


class Found(NamedTuple):
    """`real` is the place on this disk, and `path` the way there from the report."""

    real: str
    path: str
    size: int

    @property
    def url(self) -> str:
        return as_url(self.path)


class EvidenceFinder:
    """It works on strings, since pathlib would take most of the time of a large report."""

    def __init__(self, bundle: Bundle, links: Links) -> None:
        self._root = os.path.realpath(bundle.folder)
        place = str(links.folder_of(bundle))
        self._prefix = "" if place == "." else f"{place}/"
        self._folders: dict[str, str | None] = {}

    def file(self, written: str | None) -> Found | None:
        parent, slash, name = (written or "").replace("\\", "/").rpartition("/")
        folder = self._real_folder(parent + slash)
        if folder is None:
            return None
        real = f"{folder}/{name}"
        try:
            status = os.lstat(real)
            if stat.S_ISLNK(status.st_mode):
                real = os.path.realpath(real)
                status = os.lstat(real)
        except (OSError, ValueError):
            return None
        if not (stat.S_ISREG(status.st_mode) and self._is_inside(real)):
            return None
        return Found(real, f"{self._prefix}{parent}{slash}{name}", status.st_size)

    def names_in(self, folder: str) -> list[str]:
        real = self._real_folder(folder)
        try:
            return sorted(os.listdir(real)) if real else []  # noqa: PTH208
        except OSError:
            return []

    def _real_folder(self, written: str) -> str | None:
        if written not in self._folders:
            self._folders[written] = self._resolve(written)
        return self._folders[written]

    def _resolve(self, written: str) -> str | None:
        if written.startswith("/") or ".." in written.split("/") or PureWindowsPath(written).drive:
            return None
        try:
            real = os.path.realpath(f"{self._root}/{written}")
        except (OSError, ValueError, RecursionError):
            return None
        return real if self._is_inside(real) else None

    def _is_inside(self, real: str) -> bool:
        return f"{real}/".startswith(f"{self._root}/")


def recording_folder(evidence: Evidence) -> PurePosixPath | None:
    anchor = evidence.video or evidence.trajectory
    return normal_path(anchor).parent if anchor else None
