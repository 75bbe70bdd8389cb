"""The checks of a config that look at several values together, or at the disk."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from desklane.config.model import (
    READY_KEYS,
    AppConfig,
    LaneConfig,
    Project,
    ServiceConfig,
    port_variable,
)
from desklane.text import shorten, suggest

Key = tuple[str, ...]
Faults = Iterator[tuple[Key, str]]

_NOT_WITH_COMMAND = {
    "paths": "a lane runs either cells or a command, so make two lanes",
    "retries": "let the command try its own tests again",
    "shards": "make a lane for each part of the command's tests",
}
_ONLY_WITH_COMMAND = {
    "cwd": "set it in [apps.NAME]",
    "env": "set it in [apps.NAME]",
    "apps": "each cell's mark names its apps",
    "records": "cells always have records",
}
_ONLY_WITH_RECORDS = ("min_cells", "forbid_skips", "fail_on_flaky")


def faults_of(project: Project, written_lanes: Mapping[str, Any]) -> Faults:
    """Yield each mistake with its key. `written_lanes` has the lanes without their defaults."""
    for name, app in project.apps.items():
        yield from _app_faults(project, ("apps", name), app)
    for name, service in project.services.items():
        yield from _service_faults(project, ("services", name), service)
    yield from _service_clashes(project)
    for name, lane in project.lanes.items():
        yield from _misplaced_keys(("lanes", name), lane, written_lanes[name])
        yield from _lane_faults(project, ("lanes", name), lane)


def _app_faults(project: Project, key: Key, app: AppConfig) -> Faults:
    yield from _command_faults(key, command=app.command, build=app.build)
    if app.inputs and not app.build:
        yield (*key, "inputs"), "has no use; add a build, or remove it"
    for pattern in app.inputs:
        if PurePosixPath(pattern).is_absolute() or re.search(r"[^/]\*\*|\*\*[^/]", pattern):
            fault = f'has the bad pattern "{pattern}"; write a relative one, such as "src/**/*.c"'
            yield (*key, "inputs"), fault
    yield from _path_faults(project, (*key, "cwd"), app.cwd, folder_only=True)


def _service_faults(project: Project, key: Key, service: ServiceConfig) -> Faults:
    yield from _command_faults(key, command=service.command, ready_command=service.ready_command)
    checks = [name for name in READY_KEYS if getattr(service, name)]
    if not checks:
        yield key, f"has no readiness check; add one of {', '.join(READY_KEYS)}"
    elif len(checks) > 1:
        yield (*key, checks[1]), f"is a second readiness check, beside {checks[0]}; keep one"
    yield from _path_faults(project, (*key, "cwd"), service.cwd, folder_only=True)


def _service_clashes(project: Project) -> Faults:
    """Yield the clashes between any two services, since `desklane preflight` runs them all."""
    owners: dict[str | int, str] = {}
    for name, service in project.services.items():
        variable, port = port_variable(name), service.fixed_port
        if (other := owners.setdefault(variable, name)) != name:
            yield ("services", name), f'would share {variable} with "{other}"; rename it'
        if port and (other := owners.setdefault(port, name)) != name:
            yield ("services", name), f'has the port of "{other}"; write {{port}} for a free one'


def _misplaced_keys(key: Key, lane: LaneConfig, written: Mapping[str, object]) -> Faults:
    for name in written:
        if lane.command and name in _NOT_WITH_COMMAND:
            yield (*key, name), f"can't go with a command; {_NOT_WITH_COMMAND[name]}"
        elif lane.paths and not lane.command and name in _ONLY_WITH_COMMAND:
            yield (*key, name), f"is only for a lane with a command; {_ONLY_WITH_COMMAND[name]}"
        elif lane.command and not lane.records and name in _ONLY_WITH_RECORDS:
            yield (*key, name), "has no use with records = false; remove it"


def _lane_faults(project: Project, key: Key, lane: LaneConfig) -> Faults:
    if not (lane.paths or lane.command):
        wanted = 'a list of paths, such as ["lanes/native"], or else a command'
        yield (*key, "paths"), f"is missing; add it: {wanted}"
    if lane.paths and not project.apps:
        yield ("apps",), f'is missing; add it: an [apps.NAME] for the cells of lane "{key[1]}"'
    yield from _command_faults(key, command=lane.command)
    for path in lane.paths:
        yield from _path_faults(project, (*key, "paths"), path, folder_only=False)
    yield from _path_faults(project, (*key, "cwd"), lane.cwd, folder_only=True)
    for section in ("apps", "services"):
        known = getattr(project, section)
        for name in getattr(lane, section):
            if name not in known:
                hint = suggest(name, known) if known else f"add [{section}.NAME]"
                yield (*key, section), f'names "{name}", which is not in [{section}]; {hint}'


def _command_faults(key: Key, **commands: list[str]) -> Faults:
    for name, command in commands.items():
        if command and not command[0].strip():
            yield (*key, name), "must start with a program's name"


def _path_faults(project: Project, key: Key, written: str, *, folder_only: bool) -> Faults:
    path = project.root / written
    try:
        if path.is_dir() or (path.exists() and not folder_only):
            return
        names = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        yield key, f'names "{shorten(written, 80)}": {error.strerror}'
        return
    near = suggest(written, {str(PurePosixPath(written).parent / n) for n in names} - {written})
    hint = near if near.startswith("did") else f"paths start from {project.root}"
    hint = "write paths with /" if "\\" in written else hint
    kind = "folder" if folder_only else "file or folder"
    yield key, f'names "{written}", which is no {kind}; {hint}'
