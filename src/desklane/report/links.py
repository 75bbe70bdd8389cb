"""Where a report's links lead: to files beside it, or to each lane's archive."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from desklane.report import markup
from desklane.report.bundle import Bundle
from desklane.report.files import normal_path


class Archive(NamedTuple):
    name: str
    url: str


class Links(NamedTuple):
    """`base` is the report's folder. `archives`, by lane, replace the links to files."""

    base: Path
    archives: dict[str, Archive] | None = None

    def to(self, bundle: Bundle, written: str) -> str:
        inner = normal_path(written)
        if inner.is_absolute() or PureWindowsPath(inner).drive or ".." in inner.parts:
            return markup.code(written)
        if self.archives:
            return markup.link(str(bundle.lane / inner), self.archives[bundle.lane].url)
        path = str(PurePosixPath(os.path.relpath(bundle.folder, self.base.resolve())) / inner)
        return markup.link(path, quote(path, errors="replace"))
