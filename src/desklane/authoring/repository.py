"""What `init` needs to know about the git repository around a folder, if there is one."""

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
