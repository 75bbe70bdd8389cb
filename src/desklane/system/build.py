"""Running an app's build command, unless nothing that it depends on has changed."""

import hashlib
import json
import shlex
from collections.abc import Callable
from pathlib import Path

from desklane.config.model import Project
from desklane.errors import NotReadyError
from desklane.records.jsonfiles import write_masked
from desklane.system import toolchains
from desklane.system.environment import without_desktop
from desklane.system.folders import locked, state_folder
from desklane.system.processes import Kept
from desklane.system.programs import missing_for_app, require_none_missing


def build_app(
    project: Project, name: str, log: Path, announce: Callable[[str], None] = lambda _: None
) -> bool:
    """Returns whether the command had to run."""
    app = project.apps[name]
    state = state_folder(project.root)
    stamp = state / f"build-{name}.stamp"
    with locked(state / f"build-{name}.lock"):
        inputs = _digest_inputs(project, name)
        if app.inputs and stamp.exists() and stamp.read_text() == inputs + _outputs(project, name):
            with log.open("a", encoding="utf-8") as file:
                file.write("skipped: the inputs are unchanged since the last build\n")
            return False
        stamp.unlink(missing_ok=True)
        announce(shlex.join(app.build))
        write_masked(log, f"$ {shlex.join(app.build)}\n")
        _run_build(project, name, log)
        # The digest from before the build, so an edit made meanwhile is built next time.
        stamp.write_text(inputs + _outputs(project, name))
    return True


def _run_build(project: Project, name: str, log: Path) -> None:
    app = project.apps[name]
    require_none_missing(missing_for_app(project, name, built=False))
    with Kept(
        [project.locate(name, app.build[0]) or app.build[0], *app.build[1:]],
        cwd=project.folder_of(name),
        env=without_desktop() | toolchains.outside_home() | app.env,
        log=log,
    ) as build:
        if build.wait(None):
            raise NotReadyError(
                f'the build of app "{name}" {build.ending()}',
                output=build.last_output(),
                fix=f"make `{shlex.join(app.build)}` succeed",
                log=str(log),
            )


def _digest_inputs(project: Project, name: str) -> str:
    app = project.apps[name]
    digest = hashlib.sha256(json.dumps([app.build, app.env, app.cwd, str(project.root)]).encode())
    for pattern in app.inputs:
        files = _files_matching(project.root, pattern)
        if not files:
            raise NotReadyError(
                f'apps.{name}.inputs: "{pattern}" matches no file, so no change would be noticed',
                fix=f"correct the pattern; it starts from {project.root}",
            )
        for path in files:
            with path.open("rb") as file:
                digest.update(bytes(path) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _files_matching(root: Path, pattern: str) -> list[Path]:
    """A folder stands for every file below it, but for those that git and we keep changing."""
    matches = [root / pattern] if (root / pattern).exists() else root.glob(pattern)
    changing = {".git", ".desklane", "__pycache__"}
    return sorted(
        {
            path
            for match in matches
            for path in (match.rglob("*") if match.is_dir() else [match])
            if path.is_file() and changing.isdisjoint(path.relative_to(root).parts)
        }
    )


def _outputs(project: Project, name: str) -> str:
    """Which of the command's words are files, so that a deleted program is built again."""
    folder = project.folder_of(name)
    return "".join(f"\n{_exists(folder / word)}" for word in project.apps[name].command)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # A long argument is too long for a file name.
        return False
