"""Running the cells of our fixture apps on a toolkit other than the system's."""

import json
import shutil
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tomlkit

from compat.commands import CheckError, run
from compat.part import Part
from compat.venvs import Venv
from compat.workspace import commit_all

# Each lane, with the pattern of one app's cells in it. Those by pixel add nothing about a toolkit.
LANES = {"native": "{app}-*-ax-*", "wayland": "{app}-*-foreground", "capture": "*-{app}"}


class Toolkit(NamedTuple):
    """A toolkit in a folder, with the variables that build and start an app on it.

    `apps` gives, for each fixture app, how the names of the libraries that it must load begin.
    """

    folder: Path
    variables: dict[str, str]
    apps: dict[str, list[str]]


def check_cells(part: Part, venv: Venv, toolkit: Toolkit, lanes: Collection[str]) -> None:
    """Build the toolkit's apps in a copy of the project, and run their cells in these lanes."""
    project = shutil.copytree(part.workspace.source, part.folder / "project")
    _configure(project / "desklane.toml", toolkit)
    shutil.copy(Path(__file__).with_name("library_recorder.py"), project / "conftest.py")
    commit_all(project)
    for app in toolkit.apps:
        for lane in lanes:
            record = part.folder / f"libraries-{app}-{lane}.jsonl"
            env = venv.variables(LOADED_LIBRARIES=str(record))
            command = (venv.bin / "desklane", "lane", lane, "--cell", LANES[lane].format(app=app))
            reports = ("--artifact-dir", part.reports / f"{app}-{lane}")
            cells = partial(run, *command, *reports, cwd=project, env=env)
            part.attempt(f"{app} in lane {lane}", cells)
            loaded = partial(require_loaded, record, toolkit.apps[app], toolkit.folder)
            part.attempt(f"the libraries of {app} in lane {lane}", loaded)


def require_loaded(record: Path, libraries: list[str], folder: Path) -> None:
    """Raise an error unless every recorded app had each library from the folder, and no other."""
    if not (record.exists() and record.read_text()):
        raise CheckError("no app was started, so none is known to have loaded them")
    for line in record.read_text().splitlines():
        for library in libraries:
            paths = [path for path in map(Path, json.loads(line)) if path.name.startswith(library)]
            if not paths:
                raise CheckError(f"the app didn't load {library}")
            if others := [path for path in paths if not path.is_relative_to(folder)]:
                raise CheckError(f"the app loaded {others[0]}, which is not in {folder}")


def _configure(path: Path, toolkit: Toolkit) -> None:
    config = tomlkit.parse(path.read_text()).unwrap()
    # These cells take no captures, and the judge's packages are slow to reach a new Python.
    config["vision"]["gate"] = False
    # An app that the config lacks fails later, when its pattern matches no cell.
    for app in toolkit.apps.keys() & config["apps"].keys():
        config["apps"][app].setdefault("env", {}).update(toolkit.variables)
    path.write_text(tomlkit.dumps(config))
