"""Where a report's links lead: to files beside it, or to each lane's archive."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from desklane.records.cells import Result
from desklane.report import markup
from desklane.report.bundle import Bundle
from desklane.report.files import normal_path
from desklane.text import counted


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
