"""Reads a bundle's files without trusting them, and records each fault as a problem.

Paths are strings here, since pathlib would take most of the time of a large bundle.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import TypeVar

from desklane.records.jsonfiles import (
    Record,
    UnreadableError,
    as_text,
    parse,
    read_bytes,
    read_lines,
    read_record,
    require_file,
)
from desklane.records.media import (
    MAX_IMAGE_BYTES,
    MAX_VIDEO_BYTES,
    Span,
    measure_video,
    require_image,
)
from desklane.records.run import Problem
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
        """Return the real path, or None outside the bundle. Raises ValueError for no path."""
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


class DecodeCache:
    """The digests of the files that decoded without an error. Threads may share one.

    A file is hashed anew whenever it is asked about, so no change to it can go unseen.
    """

    def __init__(self) -> None:
        self._spans: dict[bytes, Span] = {}
        self._images: set[bytes] = set()
        self._states: set[bytes] = set()

    def video(self, path: str) -> Span:
        require_file(path, MAX_VIDEO_BYTES)
        digest = _digest_of(path)
        if span := self._spans.get(digest):
            return span
        span = measure_video(path)
        if _digest_of(path) == digest:
            self._spans[digest] = span
        return span

    def image(self, path: str) -> None:
        data = read_bytes(path, MAX_IMAGE_BYTES)
        if (digest := hashlib.sha256(data).digest()) not in self._images:
            require_image(data)
            self._images.add(digest)

    def state(self, path: str) -> None:
        data = read_bytes(path)
        if (digest := hashlib.sha256(data).digest()) not in self._states:
            # Each tool has its own shape of tree.
            if not isinstance(parse(as_text(data)), dict | list):
                raise UnreadableError("holds no state: it is neither an object nor a list")
            self._states.add(digest)


def _digest_of(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise UnreadableError(f"can't be read: {error.strerror}") from None


class BundleFiles(Resolver):
    """A bundle's files, the problems found in them so far, and the cell that owns each."""

    def __init__(self, root: Path, cache: DecodeCache | None = None) -> None:
        super().__init__(root)
        self.cache = cache or DecodeCache()
        self.root = Path(self._root)
        self.problems: list[Problem] = []
        self.cell_ids: set[str] = set()
        # By folder and name, so that a folder's path is kept once.
        self._owners: dict[str, dict[str, str]] = {}

    def report(self, code: str, cell_id: str | None, message: str) -> None:
        self.problems.append(Problem(code, cell_id and shorten(cell_id, 200), message))

    def reporter(self, cell_id: str | None) -> Callable[[str, str], None]:
        return lambda code, message: self.report(code, cell_id, message)

    def exists(self, name: Name) -> bool:
        return os.path.lexists(f"{self._root}/{name}".replace("\\", "/"))

    def locate(self, name: Name, cell_id: str | None) -> str | None:
        """Return the file's real path, or report that it lies outside the bundle."""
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
        """Check that a log exists. It isn't claimed, since cells may share one."""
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
        def valid_lines(path: str) -> Iterator[Record]:
            bad = 0
            for number, line in read_lines(path, kind):
                if not isinstance(line, UnreadableError):
                    yield line
                elif (bad := bad + 1) <= _MAX_BAD_LINES:
                    self.report("unreadable_line", cell_id, f"{name} line {number} {line}")
                else:
                    raise UnreadableError(f"has over {_MAX_BAD_LINES} lines that can't be read")

        return self.read(name, cell_id, lambda path: list(valid_lines(path))) or []
