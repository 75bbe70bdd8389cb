"""Finding the programs that a run lacks, to report them all at once."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from desklane.config.model import HOME_MARK, AppConfig, LaneConfig, Project, ServiceConfig, locate
from desklane.errors import NotReadyError
from desklane.system.distributions import install_command

KEYRING = "gnome-keyring-daemon"
# Debian's packages whose name isn't their program's.
_PACKAGES = {
    "Xvfb": "xvfb",
    "at-spi-bus-launcher": "at-spi2-core",
    "cc": "gcc",
    "c++": "g++",
    KEYRING: "gnome-keyring",
    "go": "golang-go",
    "java": "default-jre",
    "mvn": "maven",
    "ninja": "ninja-build",
    "node": "nodejs",
    "npx": "npm",
    "python": "python-is-python3",
}


class Missing(NamedTuple):
    """A program that isn't there, and what it is needed for."""

    program: str
    purpose: str
    # For a file of the project, which no package brings.
    fix: str = ""


def how_to_install(*programs: str) -> str:
    """Return the command or the advice that installs these programs here."""
    if sys.platform == "linux":
        return install_command(*(_PACKAGES.get(program, program) for program in programs))
    manager = "winget or choco" if sys.platform == "win32" else "brew"
    return f"install {', '.join(dict.fromkeys(programs))}, as with {manager}, and put it on PATH"


def missing_from_path(purposes: dict[str, str]) -> list[Missing]:
    """Return the programs that aren't on PATH. `purposes` says what each is for."""
    return [Missing(name, purpose) for name, purpose in purposes.items() if not shutil.which(name)]


def missing_for_app(project: Project, name: str, *, built: bool) -> Iterator[Missing]:
    """Yield what an app lacks. Before its build, a file that the build may make isn't missing."""
    app = project.apps[name]
    needed = {"build": app.build} if app.build and not built else {"command": app.command}
    if not built and app.build and "/" not in app.command[0]:
        needed["command"] = app.command
    for key, (program, *_) in needed.items():
        purpose = f'the {key} of app "{name}"'
        yield from _missing(project, app, program, f"apps.{name}.{key}", purpose)
    if app.keyring and sys.platform == "linux":
        yield from missing_from_path({KEYRING: f'the keyring of app "{name}"'})


def require_none_missing(missing: Iterable[Missing]) -> None:
    """Raise one NotReadyError that names every missing program, with the remedies."""
    missing = list(missing)
    if not missing:
        return
    fixes = [entry.fix for entry in missing if entry.fix]
    if programs := [entry.program for entry in missing if not entry.fix]:
        fixes.insert(0, how_to_install(*programs))
    names = ", ".join(f"{entry.program} ({entry.purpose})" for entry in missing)
    raise NotReadyError(f"missing programs: {names}", fix="\n".join(fixes))


def missing_for_services(
    project: Project, names: Iterable[str], *, built: bool
) -> Iterator[Missing]:
    """Yield what the services lack. Before the builds, a file of the project isn't missing."""
    for name in names:
        service = project.services[name]
        for key in ("command", "ready_command"):
            if (command := getattr(service, key)) and (built or "/" not in command[0]):
                yield from _missing(project, service, command[0], f"services.{name}.{key}")


def missing_for_lanes(project: Project, names: Iterable[str], *, built: bool) -> Iterator[Missing]:
    """Yield what the lanes' commands lack, by the same rule as for services."""
    for name in names:
        lane = project.lanes[name]
        if built or "/" not in lane.command[0]:
            yield from _missing(project, lane, lane.command[0], f"lanes.{name}.command")


def _missing(
    project: Project,
    owner: AppConfig | ServiceConfig | LaneConfig,
    program: str,
    key: str,
    purpose: str = "",
) -> Iterator[Missing]:
    """Yield the program if it can't be found, with the remedy for the config's `key`."""
    folder, is_path = project.root / owner.cwd, "/" in program
    if HOME_MARK in program or locate(program, folder, owner.env):
        return
    if (local := folder / program).is_file():
        fix = f"chmod +x {local}" if is_path else f'write "./{program}"'
    elif " " in program and locate(program.split()[0], folder, owner.env):
        fix = f"make each word of {key} an item of its own"
    else:
        fix = f"correct {key}: there is no {local}" if is_path else ""
    yield Missing(program, purpose or key, fix)
