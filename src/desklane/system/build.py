"""Running an app's build command, unless its inputs and its outputs are as it left them."""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from desklane.config.model import Project
from desklane.errors import NotReadyError
from desklane.records.jsonfiles import UnreadableError, read_record, write_json, write_masked
from desklane.system.app_setup import toolchains
from desklane.system.build_outputs import (
    CHANGING_FOLDERS,
    Output,
    backdated,
    changed_files,
    digest_files,
    named_files,
    program_of,
    project_files,
)
from desklane.system.environment import without_desktop
from desklane.system.filesystem import locked, state_folder
from desklane.system.process.managed import ManagedProcess
from desklane.system.programs import missing_for_app, require_none_missing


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
        outputs = digest_files(stamp.written | named_files(project, name), stamp.outputs)
        changed = changed_files(stamp.outputs, outputs)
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
        made = (stamp.written | {program_of(project, name)}) - set(map(os.path.realpath, sources))
        written = _run_watched_build(project, name, log, changed & stamp.outputs.keys() & made)
        written |= stamp.written & outputs.keys()
        outputs = digest_files(written | named_files(project, name), outputs)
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
    with backdated(path for path in replaced if Path(path).is_relative_to(root)):
        before = project_files(project, name)
        _run_build(project, name, log)
        after = project_files(project, name)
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
        if (status := build.wait(app.build_timeout)) is None:
            raise NotReadyError(
                f'the build of app "{name}" didn\'t end in {app.build_timeout:g} s',
                output=build.last_output(),
                fix=f"if it is only slow, raise apps.{name}.build_timeout",
                log=str(log),
            )
        if status:
            raise NotReadyError(
                f'the build of app "{name}" {build.describe_exit()}',
                output=build.last_output(),
                fix=f"make `{shlex.join(app.build)}` succeed",
                log=str(log),
            )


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
            if CHANGING_FOLDERS.isdisjoint(path.relative_to(root).parts)
        }
    )


def _files_through_links(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the file, or those below the folder. A link back to a folder above is not followed."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.name not in CHANGING_FOLDERS:
        real = path.resolve()
        if not any(folder.is_relative_to(real) for folder in above):
            for entry in path.glob("*"):
                yield from _files_through_links(entry, (*above, real))
