"""Running an app's build command, unless its inputs and its outputs are as it left them."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from desklane.config.model import Project
from desklane.errors import NotReadyError
from desklane.records.jsonfiles import UnreadableError, read_record, write_json, write_masked
from desklane.system.app_setup import toolchains
from desklane.system.environment import without_desktop
from desklane.system.filesystem import is_ours, locked, state_folder
from desklane.system.process.managed import ManagedProcess
from desklane.system.programs import missing_for_app, require_none_missing

# Git, desklane and Python keep changing these, whatever is built.
_CHANGING_FOLDERS = frozenset({".git", ".desklane", "__pycache__"})
# In 1985, which every file system and archive can hold.
_LONG_AGO = 500_000_000

# A file's inode, size and times. Writing to the file or replacing it changes one of them.
Status = tuple[int, int, int, int]


class Output(Struct, array_like=True):
    """A file's digest, and the status under which that needn't be computed again."""

    status: Status
    digest: str


class _Stamp(Struct):
    """What is known of an app's last build. `inputs` is empty unless that build succeeded."""

    inputs: str = ""
    # The files that any build so far was seen to write. An incremental one rewrites only some.
    written: set[str] = set()
    outputs: dict[str, Output] = {}


def build_app(
    project: Project, name: str, log: Path, announce: Callable[[str], None] = lambda _: None
) -> bool:
    """Build the app, unless its inputs and outputs are unchanged. Returns whether it was built."""
    app = project.apps[name]
    state = state_folder(project.root)
    stamp_file = state / f"build-{name}.stamp"
    with locked(state / f"build-{name}.lock"):
        sources = _input_files(project, name)
        inputs = _digest_inputs(project, name, sources)
        stamp = _read_stamp(stamp_file)
        outputs = _digest_files(stamp.written | _named_files(project, name), stamp.outputs)
        changed = _changed_files(stamp.outputs, outputs)
        # Without a written file, nothing shows that the app is still the one that was built.
        if app.inputs and stamp.inputs == inputs and stamp.written and not changed:
            with log.open("a", encoding="utf-8") as file:
                file.write("skipped: the inputs and outputs are unchanged since the last build\n")
            return False
        write_json(stamp_file, _Stamp("", stamp.written, stamp.outputs))
        announce(shlex.join(app.build))
        write_masked(log, f"$ {shlex.join(app.build)}\n")
        if not app.inputs:
            _run_build(project, name, log)
            return True
        made = (stamp.written | {_program_of(project, name)}) - set(map(os.path.realpath, sources))
        written = _run_watched_build(project, name, log, changed & stamp.outputs.keys() & made)
        written |= stamp.written & outputs.keys()
        outputs = _digest_files(written | _named_files(project, name), outputs)
        # The digest from before the build, so an edit made meanwhile is built next time.
        write_json(stamp_file, _Stamp(inputs, written, outputs))
    return True


def _read_stamp(path: Path) -> _Stamp:
    try:
        return read_record(path, _Stamp)
    except UnreadableError:
        return _Stamp()


def _run_watched_build(project: Project, name: str, log: Path, replaced: set[str]) -> set[str]:
    """Run the build so that it makes the replaced files anew. Returns the files that it wrote."""
    root = project.root.resolve()
    with _backdated(path for path in replaced if Path(path).is_relative_to(root)):
        before = _project_files(project, name)
        _run_build(project, name, log)
        after = _project_files(project, name)
    return {path for path, status in after.items() if status != before.get(path)}


def _run_build(project: Project, name: str, log: Path) -> None:
    app = project.apps[name]
    require_none_missing(missing_for_app(project, name, built=False))
    with ManagedProcess(
        [project.locate(name, app.build[0]) or app.build[0], *app.build[1:]],
        cwd=project.folder_of(name),
        env=without_desktop() | toolchains.xdg_toolchain_variables() | app.env,
        log=log,
    ) as build:
        if (status := build.wait(app.build_timeout)) == 0:
            return
        if status is None:
            outcome = f"didn't end in {app.build_timeout:g} s"
            fix = f"if it is only slow, raise apps.{name}.build_timeout"
        else:
            outcome, fix = build.describe_exit(), f"make `{shlex.join(app.build)}` succeed"
        cause = f'the build of app "{name}" {outcome}'
        raise NotReadyError(cause, output=build.last_output(), fix=fix, log=str(log))


def _input_files(project: Project, name: str) -> list[Path]:
    found = []
    for pattern in project.apps[name].inputs:
        files = _files_matching(project.root, pattern)
        if not files:
            raise NotReadyError(
                f'apps.{name}.inputs: "{pattern}" matches no file, so no change would be noticed',
                fix=f"correct the pattern; it starts from {project.root}",
            )
        found += files
    return found


def _digest_inputs(project: Project, name: str, files: list[Path]) -> str:
    app = project.apps[name]
    digest = hashlib.sha256(json.dumps([app.build, app.env, app.cwd, str(project.root)]).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(bytes(path) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _files_matching(root: Path, pattern: str) -> list[Path]:
    """A folder stands for every file below it, but for those that git and we keep changing."""
    matches = [root / pattern] if (root / pattern).exists() else root.glob(pattern)
    return sorted(
        {
            path
            for match in matches
            for path in _files_through_links(match, ())
            if _CHANGING_FOLDERS.isdisjoint(path.relative_to(root).parts)
        }
    )


def _files_through_links(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the file, or those below the folder. A link back to a folder above is not followed."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.name not in _CHANGING_FOLDERS:
        real = path.resolve()
        if not any(folder.is_relative_to(real) for folder in above):
            for entry in path.glob("*"):
                yield from _files_through_links(entry, (*above, real))


def _project_files(project: Project, app: str) -> dict[str, Status]:
    """Return the status of each file in the project, and in the app's `cwd` if that is outside."""
    root, cwd = project.root.resolve(), project.folder_of(app).resolve()
    folders = [root] if cwd.is_relative_to(root) else [root, cwd]
    paths = (path for folder in folders for path in _files_below(str(folder)))
    return {path: status for path in paths if (status := _status(path))}


def _program_of(project: Project, app: str) -> str | None:
    """Return the real path of the program that the app's command starts, if it exists."""
    program = project.locate(app, project.apps[app].command[0])
    return program and os.path.realpath(program)


def _named_files(project: Project, app: str) -> set[str]:
    """Return the files that the app's command and `env` name, and those in the folders named."""
    config, root, cwd = project.apps[app], project.root.resolve(), project.folder_of(app).resolve()
    words = [*config.command, *config.env.values()]
    # A path may be part of a word, as in --app=dist or in a script for `sh -c`.
    pieces = {*words, *(piece for word in words for piece in re.split(r"""[\s=:;,"']""", word))}
    found = set(filter(None, [_program_of(project, app)]))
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


def _digest_files(paths: Iterable[str], known: dict[str, Output]) -> dict[str, Output]:
    """Describe the files that exist. One whose status is as `known` has it isn't read again."""
    found = {}
    for path in paths:
        if status := _status(path):
            is_known = path in known and known[path].status == status
            found[path] = known[path] if is_known else Output(status, _digest(path))
    return found


def _changed_files(before: dict[str, Output], now: dict[str, Output]) -> set[str]:
    altered = {path for path in before.keys() & now if before[path].digest != now[path].digest}
    return altered | (before.keys() ^ now.keys())


@contextlib.contextmanager
def _backdated(paths: Iterable[str]) -> Iterator[None]:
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
        elif entry.name not in _CHANGING_FOLDERS:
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
