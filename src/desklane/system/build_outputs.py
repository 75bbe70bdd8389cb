"""Finding the files that an app's build makes, and telling whether their contents have changed."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from desklane.config.model import Project
from desklane.system.filesystem import is_ours

# Git, desklane and Python keep changing these, whatever is built.
CHANGING_FOLDERS = frozenset({".git", ".desklane", "__pycache__"})
# In 1985, which every file system and archive can hold.
_LONG_AGO = 500_000_000

# A file's inode, size and times. Writing to the file or replacing it changes one of them.
Status = tuple[int, int, int, int]


class Output(Struct, array_like=True):
    """A file's digest, and the status under which that needn't be computed again."""

    status: Status
    digest: str


def project_files(project: Project, app: str) -> dict[str, Status]:
    """Return the status of each file in the project, and in the app's `cwd` if that is outside."""
    root, cwd = project.root.resolve(), project.folder_of(app).resolve()
    folders = [root] if cwd.is_relative_to(root) else [root, cwd]
    paths = (path for folder in folders for path in _files_below(str(folder)))
    return {path: status for path in paths if (status := _status(path))}


def program_of(project: Project, app: str) -> str | None:
    """Return the real path of the program that the app's command starts, if it exists."""
    program = project.locate(app, project.apps[app].command[0])
    return program and os.path.realpath(program)


def named_files(project: Project, app: str) -> set[str]:
    """Return the files that the app's command and `env` name, and those in the folders named."""
    config, root, cwd = project.apps[app], project.root.resolve(), project.folder_of(app).resolve()
    words = [*config.command, *config.env.values()]
    # A path may be part of a word, as in --app=dist or in a script for `sh -c`.
    pieces = {*words, *(piece for word in words for piece in re.split(r"""[\s=:;,"']""", word))}
    found = set(filter(None, [program_of(project, app)]))
    for piece in pieces:
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # Most words are no path.
            path = (cwd / piece).resolve()
            if Path(piece).is_absolute() and not path.is_relative_to(root):
                continue
            if path.is_file():
                found.add(str(path))
            elif not (root.is_relative_to(path) or cwd.is_relative_to(path)):
                found.update(_files_below(str(path)))
    return found


def digest_files(paths: Iterable[str], known: dict[str, Output]) -> dict[str, Output]:
    """Describe the files that exist. One whose status is as `known` has it isn't read again."""
    found = {}
    for path in paths:
        if status := _status(path):
            is_known = path in known and known[path].status == status
            found[path] = known[path] if is_known else Output(status, _digest(path))
    return found


def changed_files(before: dict[str, Output], now: dict[str, Output]) -> set[str]:
    """Return the files that were added or removed, or have other contents."""
    altered = {path for path in before.keys() & now if before[path].digest != now[path].digest}
    return altered | (before.keys() ^ now.keys())


@contextlib.contextmanager
def backdated(paths: Iterable[str]) -> Iterator[None]:
    """Backdate files for the block, since make takes a replaced file for new, and keeps it."""
    times = {}
    try:
        for path in paths:
            with contextlib.suppress(OSError):
                status = Path(path).lstat()
                if stat.S_ISREG(status.st_mode):
                    times[path] = status.st_atime_ns, status.st_mtime_ns
                    os.utime(path, (_LONG_AGO, _LONG_AGO))
        yield
    finally:
        for path, earlier in times.items():
            with contextlib.suppress(OSError):
                if Path(path).stat().st_mtime == _LONG_AGO:
                    os.utime(path, ns=earlier)


def _files_below(folder: str) -> Iterator[str]:
    """Yield files and links. The paths are strings, since node_modules has very many."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    if any(entry.name == ".gitignore" for entry in entries) and is_ours(Path(folder)):
        return
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield entry.path
        elif entry.name not in CHANGING_FOLDERS:
            yield from _files_below(entry.path)


def _status(path: str) -> Status | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(name: str) -> str:
    path = Path(name)
    # A link to a folder counts by where it leads, and a socket or a pipe must not be opened.
    if not path.is_file():
        return os.path.realpath(path)
    try:
        with path.open("rb") as file:
            contents = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return f"unreadable, with the status {_status(name)}"
    return f"{contents} {os.access(path, os.X_OK)}"
