"""A bundle's files, read without trust. What is wrong with them becomes a problem.

Paths are strings here, since pathlib would take most of the time of a large bundle.
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import TypeVar

from desklane.records.jsonfiles import (
    Record,
    UnreadableError,
    read_lines,
    read_record,
    require_file,
)
from desklane.records.verdict import Problem
from desklane.text import shorten

Value = TypeVar("Value")
# A path from the bundle's folder, with either kind of slash.
Name = str | PurePosixPath

_MAX_BAD_LINES = 1000


def normal_path(written: str) -> PurePosixPath:
    return PurePosixPath(written.replace("\\", "/"))


def _real_path(path: Path | str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")


class Resolver:
    """Finds where a name leads, and looks each folder up once."""

    def __init__(self, root: Path) -> None:
        self._root = _real_path(root)
        self._folders: dict[str, str] = {}

    def real(self, name: Name) -> str | None:
        """None if it leads out of the bundle. Raises ValueError for what is no path at all."""
        written = str(name).replace("\\", "/")
        if written.startswith("/") or written[1:2] == ":" or ".." in written.split("/"):
            return None
        if b"\0" in os.fsencode(written):
            raise ValueError("a path holds no NUL")
        parent, _, last = written.rpartition("/")
        try:
            if parent not in self._folders:
                self._folders[parent] = _real_path(f"{self._root}/{parent}")
            real = f"{self._folders[parent]}/{last}"
            if last in ("", ".") or os.path.islink(real):  # noqa: PTH114
                real = _real_path(real)
        except (OSError, RecursionError) as error:
            raise ValueError(error) from None
        return real if f"{real}/".startswith(f"{self._root.rstrip('/')}/") else None

    def names_in(self, folder: Name, start: str = "") -> list[str]:
        try:
            real = self.real(folder)
            names = os.listdir(real) if real else []  # noqa: PTH208
        except (OSError, ValueError):
            return []
        return sorted(name for name in names if name.startswith(start))


class BundleFiles(Resolver):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.root = Path(self._root)
        self.problems: list[Problem] = []
        self.cell_ids: set[str] = set()
        # By folder and name, so that a folder's path is kept once.
        self._owners: dict[str, dict[str, str]] = {}

    def report(self, code: str, cell_id: str | None, message: str) -> None:
        self.problems.append(Problem(code, cell_id and shorten(cell_id, 200), message))

    def exists(self, name: Name) -> bool:
        return os.path.lexists(f"{self._root}/{name}".replace("\\", "/"))

    def locate(self, name: Name, cell_id: str | None) -> str | None:
        """The file's real place, if that is inside the bundle."""
        try:
            real = self.real(name)
        except ValueError:
            self.report("unreadable_file", cell_id, f"{shorten(str(name), 200)!r} is no path")
            return None
        if not real:
            self.report("evidence_outside_bundle", cell_id, f"{name} leads out of the bundle")
        return real

    def claim(self, name: Name, cell_id: str | None) -> str | None:
        """Locate evidence that only one cell may have. Without a cell, it is the lane's."""
        if not (real := self.locate(name, cell_id)):
            return None
        folder, _, last = real.rpartition("/")
        claimant = cell_id or "the lane"
        owner = self._owners.setdefault(folder, {}).setdefault(sys.intern(last), claimant)
        if owner != claimant:
            self.report("evidence_shared", cell_id, f"{name} is also the evidence of {owner}")
            return None
        return real

    def is_claimed(self, name: Name) -> bool:
        try:
            folder, _, last = (self.real(name) or "").rpartition("/")
        except ValueError:
            return False
        return last in self._owners.get(folder, ())

    def require(self, name: Name, cell_id: str | None) -> None:
        """For a log, which isn't claimed: the cells of one runner may share it."""
        if path := self.locate(name, cell_id):
            try:
                require_file(path)
            except UnreadableError as error:
                self.report("missing_file", cell_id, f"{name} {error}")

    def read(self, name: Name, cell_id: str | None, reader: Callable[[str], Value]) -> Value | None:
        path = self.claim(name, cell_id)
        try:
            return reader(path) if path else None
        except UnreadableError as error:
            code = "unreadable_file" if self.exists(name) else "missing_file"
            self.report(code, cell_id, f"{name} {error}")
            return None

    def record(self, name: Name, cell_id: str | None, kind: type[Record]) -> Record | None:
        return self.read(name, cell_id, lambda path: read_record(path, kind))

    def lines(self, name: Name, cell_id: str | None, kind: type[Record]) -> list[Record]:
        def sound_lines(path: str) -> Iterator[Record]:
            bad = 0
            for number, line in read_lines(path, kind):
                if not isinstance(line, UnreadableError):
                    yield line
                elif (bad := bad + 1) <= _MAX_BAD_LINES:
                    self.report("unreadable_line", cell_id, f"{name} line {number} {line}")
                else:
                    raise UnreadableError(f"has over {_MAX_BAD_LINES} lines that can't be read")

        return self.read(name, cell_id, lambda path: list(sound_lines(path))) or []
