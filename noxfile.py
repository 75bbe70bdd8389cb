import shutil
import sys
from pathlib import Path

import nox

from desklane.sessions import *  # noqa: F403

BIN = Path(sys.executable).parent
ACTIONLINT = "actionlint=1.7.12"


@nox.session(python=False)
def tests(session: nox.Session) -> None:
    """Test the toolkit itself."""
    session.run(BIN / "pytest", "--numprocesses=auto", "--dist=loadfile", *session.posargs)


@nox.session(python=False)
def lint(session: nox.Session) -> None:
    """Check style, types and the import rules."""
    session.run(BIN / "ruff", "check", ".")
    session.run(BIN / "ruff", "format", "--check", ".")
    session.run(BIN / "mypy", "--strict", "src")
    session.run(BIN / "lint-imports")


@nox.session(python=False, default=False)
def workflows(session: nox.Session) -> None:
    """Check the GitHub workflows."""
    session.run(BIN / "zizmor", "--offline", ".github/workflows")
    session.run(shutil.which("actionlint") or install_actionlint(session))


def install_actionlint(session: nox.Session) -> str:
    """Its makers publish no wheel, so it comes from conda-forge."""
    prefix = Path(".nox/actionlint").resolve()
    if not (prefix / "bin/actionlint").exists():
        conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
        if conda is None:
            session.error("put actionlint on PATH, or micromamba or conda to install it with")
        channel = ("--override-channels", "--channel", "conda-forge")
        session.run(conda, "create", "--yes", "--quiet", "-p", prefix, *channel, ACTIONLINT)
    return str(prefix / "bin/actionlint")


@nox.session(python=False, default=False)
def schemas(session: nox.Session) -> None:
    """Write docs/schemas anew from the record types."""
    session.run(BIN / "python", "-m", "desklane.records.schemas", "docs/schemas")


@nox.session(python=False, default=False)
def supported(session: nox.Session) -> None:
    """Write docs/supported-actions.md anew from the last run of the matrix."""
    session.run(BIN / "python", "lanes/tabulate.py", *session.posargs)
