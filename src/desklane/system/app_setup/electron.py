"""Telling whether an app's command starts Electron, and downloading its binary.

Since version 42, Electron's npm package leaves that download to the first start.
"""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from desklane.config.model import Project
from desklane.errors import NotReadyError, describe_os_error
from desklane.system.environment import without_desktop
from desklane.system.filesystem import locked
from desklane.system.process.managed import ManagedProcess, last_lines
from desklane.system.programs import Missing, require_none_missing

_MAX_SCRIPT_BYTES = 64 * 2**10

DOWNLOAD_TIMEOUT = 600
_LAUNCHER = re.compile(r"\b(electron|node|np[mx]|pnpm|yarn|bunx?)\b")


def command_text(command: list[str], folder: Path) -> str:
    """Return the command's words, and the start of each text file among them, from `folder`."""
    texts = list(command)
    for word in command:
        # A long argument is too long for a file name.
        with contextlib.suppress(OSError, ValueError):
            if (path := folder / word).is_file():
                with path.open("rb") as file:
                    start = file.read(_MAX_SCRIPT_BYTES)
                texts += [] if b"\0" in start else [start.decode(errors="replace")]
    return "\n".join(texts)


def is_packaged(program: Path) -> bool:
    """Return whether the program is a copy of Electron's binary, with its resources beside it."""
    return any(
        os.access(program.parent / folder / name, os.F_OK)
        for folder in ("resources", "../Resources")
        for name in ("app.asar", "default_app.asar", "app/package.json")
    )


def package_lacking_binary(project: Project, name: str) -> Path | None:
    """Return the folder of the npm package that would download Electron when the app starts."""
    app, folder = project.apps[name], project.folder_of(name)
    may_be_electron = app.known_toolkit == "electron" or app.toolkit == "unknown"
    if not may_be_electron or "ELECTRON_OVERRIDE_DIST_PATH" in app.env:
        return None
    package = _find_package(project, name)
    if not package or _has_binary(package):
        return None
    text = command_text(app.command, folder)
    paths = [folder / word for word in re.findall(r"[^\s\"']*/[^\s\"']+", text)]
    if program := project.locate(name, app.command[0]):
        paths.append(Path(program).resolve())
    if any(map(is_packaged, paths)):
        return None
    return package if app.known_toolkit == "electron" or _LAUNCHER.search(text) else None


def _find_package(project: Project, name: str) -> Path | None:
    """Look where the app's program lies, in folders that its command names, and as Node does."""
    folder, (program, *arguments) = project.folder_of(name).absolute(), project.apps[name].command
    starts = [*(folder / word.rpartition("=")[2] for word in arguments), folder, *folder.parents]
    candidates = [start / "node_modules" / "electron" for start in starts]
    if (found := project.locate(name, program)) and Path(program).stem == "electron":
        candidates.insert(0, Path(found).resolve().parent)
    return next((path for path in candidates if os.access(path / "install.js", os.F_OK)), None)


def _has_binary(package: Path) -> bool:
    # The package's own test. It writes that file last.
    try:
        return (package / "dist" / (package / "path.txt").read_text("utf-8")).is_file()
    except (OSError, ValueError):
        return False


def ensure_downloaded(
    project: Project, name: str, log: Path, announce: Callable[[str], None] = lambda _: None
) -> None:
    """Download Electron if the app would do so itself. It runs in the real home, with its cache."""
    if not (package := package_lacking_binary(project, name)):
        return
    try:
        with locked(package / ".desklane.lock"):
            if not _has_binary(package):
                announce(f'downloading Electron for app "{name}"')
                _download(project, name, package, log)
    except OSError as error:
        raise NotReadyError(
            f'Electron can\'t be downloaded for app "{name}": {describe_os_error(error)}',
            fix=f"run `node {package / 'install.js'}` as a user who may write there",
        ) from None


def _download(project: Project, name: str, package: Path, log: Path) -> None:
    if not (node := project.locate(name, "node")):
        require_none_missing([Missing("node", f'downloading Electron for app "{name}"')])
    command, folder = [str(node), str(package / "install.js")], project.folder_of(name)
    if (npm := project.locate(name, "npm")) and (package.parent / ".bin/install-electron").exists():
        # npm hands on a mirror that an .npmrc names. With --no it installs nothing.
        command, folder = [npm, "exec", "--no", "--", "install-electron"], package.parents[1]
    mirror = {key: value for key, value in os.environ.items() if key.startswith("ELECTRON_")}
    mirror.pop("ELECTRON_OVERRIDE_DIST_PATH", None)
    env = without_desktop() | mirror | project.apps[name].env
    with ManagedProcess(command, cwd=folder, env=env, log=log) as download:
        status = download.wait(DOWNLOAD_TIMEOUT)
        if status == 0 and _has_binary(package):
            return
        outcome = "left no binary" if status == 0 else download.describe_exit()
        if status is None:
            outcome = f"didn't end in {DOWNLOAD_TIMEOUT} s"
        raise NotReadyError(
            f'the download of Electron for app "{name}" {outcome}',
            output=_without_stack(log),
            fix=f"make `node {package / 'install.js'}` succeed; it needs a Node.js that this "
            "Electron supports, and GitHub or the mirror in ELECTRON_MIRROR",
        )


def _without_stack(log: Path) -> str:
    """Return the log's last lines, less the frames that would crowd the cause out."""
    lines = last_lines(log, 60).splitlines()
    return "\n".join([line for line in lines if not re.match(r"\s+at ", line)][-8:])
