"""What `init` must know of the git repository around a folder, if there is one.

Adding lines to a .gitignore, in the spelling that it has.
"""

import codecs
import subprocess
from pathlib import Path
from typing import NamedTuple

from desklane.errors import UsageError
from desklane.system.environment import without_desktop
from desklane.system.git import Checkout

_COMMIT = 'git add --all && git commit --message "Test with desklane"'


class Repository(NamedTuple):
    """`first_steps` are the commands that come before a first run."""

    top: Path
    branch: str
    first_steps: list[str]


def find_repository(folder: Path) -> Repository:
    try:
        checkout = Checkout(folder)
    except UsageError:
        return Repository(folder, "main", ["git init --initial-branch=main", _COMMIT])
    try:
        checkout.head()
    except UsageError:
        reason = "a run needs a commit to pin"
    else:
        reason = "until then, a run is labelled dirty"
    return Repository(checkout.top, _main_branch(folder), [f"{_COMMIT}   # {reason}"])


def _main_branch(folder: Path) -> str:
    def ask(*arguments: str) -> str:
        command = ["git", *arguments]
        done = subprocess.run(command, cwd=folder, env=without_desktop(), capture_output=True)
        return done.stdout.decode(errors="replace").strip()

    return (
        ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
        or ask("branch", "--list", "--format=%(refname:short)", "main", "master").partition("\n")[0]
        or ask("symbolic-ref", "--short", "HEAD")
        or "main"
    )


_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def wanted_lines(root: Path, project: str) -> list[str]:
    ours = (project, "inspect", "repro")
    # Ignoring a folder of the user's own would hide the files that they add to it.
    is_shared = any(entry.name not in ours for entry in root.glob("artifacts/*"))
    output = f"/artifacts/{project}/" if is_shared else "/artifacts/"
    # Not all of .desklane, whose cache is for committing.
    return [output, "/.desklane/state/", "/.desklane/uploads/", "/.nox/", "/.venv/", "__pycache__/"]


def is_utf16(content: bytes) -> bool:
    return content[:2] in _MARKS


def addition(content: bytes, wanted: list[str]) -> bytes:
    """What to append to a file with that content; nothing, if it has every line."""
    # Latin-1 reads any bytes, and spells our ASCII lines as every such encoding does.
    encoding = _MARKS.get(content[:2], "latin-1")
    text = content.removeprefix(codecs.BOM_UTF8).decode(encoding, "replace").lstrip("\ufeff")
    present = {line.strip().strip("/") for line in text.splitlines()}
    missing = [line for line in wanted if line.strip("/") not in present]
    ending = "\r\n" if "\r\n" in text else "\n"
    lead = [""] if missing and text and not text.endswith("\n") else []
    return "".join(line + ending for line in [*lead, *missing]).encode(encoding)
