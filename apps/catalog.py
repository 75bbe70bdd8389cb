"""The apps of the suite, as their folders describe them, and how each is installed."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Annotated

import msgspec
from packaging.requirements import Requirement

from compat.commands import CheckError, output_of, run, user_variables
from desklane.text import suggest

FOLDER = Path(__file__).parent
CHECKOUT = FOLDER.parent
Words = Annotated[list[str], msgspec.Meta(min_length=1)]


class App(msgspec.Struct, forbid_unknown_fields=True):
    """The content of an app.toml. The first of `pip`, or else of `packages`, gives the version."""

    title: str
    packages: Words
    command: Words
    pip: list[str] = []

    @property
    def venv(self) -> Path:
        """The environment for `pip`, which apps with the same requirements share."""
        digest = hashlib.sha256(" ".join(self.pip).encode()).hexdigest()
        return CHECKOUT / ".nox" / f"apps-{digest[:8]}"

    def variables(self) -> dict[str, str]:
        """Return the variables of a user who has installed the app."""
        if not self.pip:
            return user_variables()
        return user_variables(PATH=f"{self.venv / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def version(self) -> str:
        if self.pip:
            name = Requirement(self.pip[0]).name
            code = "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))"
            return output_of(self.venv / "bin/python", "-c", code, name).strip()
        return output_of("dpkg-query", "-Wf", "${source:Upstream-Version}", self.packages[0])


def load(names: list[str], folder: Path = FOLDER) -> dict[str, App]:
    """Return the apps of these names, or all if none is named. Raises CheckError."""
    files = {file.parent.name: file for file in sorted(folder.glob("*/app.toml"))}
    apps = {}
    for name in names or files:
        if name not in files:
            raise CheckError(f'there is no app "{name}"; {suggest(name, list(files))}')
        try:
            apps[name] = msgspec.toml.decode(files[name].read_bytes(), type=App)
        except msgspec.DecodeError as error:
            raise CheckError(f"{files[name]}: {error}; docs/apps.md lists the keys") from None
    return apps


def install(apps: list[App]) -> None:
    """Install what the apps need and this machine lacks. Raises CheckError."""
    run(CHECKOUT / "bootstrap", "install", *sorted({p for app in apps for p in app.packages}))
    for app in apps:
        if app.pip and not (done := app.venv / "installed").exists():
            run(sys.executable, "-m", "venv", app.venv)
            run(app.venv / "bin/python", "-m", "pip", "install", "--quiet", *app.pip)
            done.touch()
