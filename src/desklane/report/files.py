"""A bundle's files, read without trust. What is wrong with them becomes a problem."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import TypeVar

from desklane.records.jsonfiles import Record, UnreadableError, read_lines, read_record
from desklane.records.verdict import Problem
from desklane.text import shorten

Value = TypeVar("Value")


def normal_path(written: str) -> PurePosixPath:
    return PurePosixPath(written.replace("\\", "/"))


class BundleFiles:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.problems: list[Problem] = []
        self.cell_ids: set[str] = set()
        self._owners: dict[str, str] = {}

    def report(self, code: str, cell_id: str | None, message: str) -> None:
        self.problems.append(Problem(code, cell_id and shorten(cell_id, 200), message))

    def exists(self, name: PurePosixPath) -> bool:
        return os.path.lexists(self.root / name)

    def locate(self, name: PurePosixPath, cell_id: str | None) -> Path | None:
        """The file's real place, if that is inside the bundle."""
        try:
            real = Path(os.path.realpath(self.root / name))
        except (ValueError, OSError, RecursionError):
            self.report("unreadable_file", cell_id, f"{shorten(str(name), 200)!r} is no path")
            return None
        is_anchored = name.is_absolute() or PureWindowsPath(name).drive
        if is_anchored or ".." in name.parts or not real.is_relative_to(self.root):
            self.report("evidence_outside_bundle", cell_id, f"{name} leads out of the bundle")
            return None
        return real

    def claim(self, name: PurePosixPath, cell_id: str) -> Path | None:
        """Locate evidence that only one cell may have."""
        real = self.locate(name, cell_id)
        if real and (owner := self._owners.setdefault(str(real), cell_id)) != cell_id:
            self.report("evidence_shared", cell_id, f"{name} is also the evidence of {owner}")
            return None
        return real

    def is_claimed(self, path: Path) -> bool:
        return os.path.realpath(path) in self._owners

    def read(
        self, name: PurePosixPath, cell_id: str | None, reader: Callable[[Path], Value]
    ) -> Value | None:
        path = self.claim(name, cell_id) if cell_id else self.locate(name, None)
        try:
            return reader(path) if path else None
        except UnreadableError as error:
            code = "unreadable_file" if self.exists(name) else "missing_file"
            self.report(code, cell_id, f"{name} {error}")
            return None

    def record(self, name: PurePosixPath, cell_id: str | None, kind: type[Record]) -> Record | None:
        return self.read(name, cell_id, lambda path: read_record(path, kind))

    def lines(self, name: PurePosixPath, cell_id: str | None, kind: type[Record]) -> list[Record]:
        def sound_lines(path: Path) -> Iterator[Record]:
            for number, line in read_lines(path, kind):
                if isinstance(line, UnreadableError):
                    self.report("unreadable_line", cell_id, f"{name} line {number} {line}")
                else:
                    yield line

        return self.read(name, cell_id, lambda path: list(sound_lines(path))) or []
