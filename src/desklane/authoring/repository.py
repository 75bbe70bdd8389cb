"""What `init` needs to know about the git repository around a folder, if there is one."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from desklane.errors import UsageError
from desklane.system.environment import without_desktop
from desklane.system.git import Checkout

_COMMIT = 'git add --all && git commit --message "Test with desklane"'


class Repository(NamedTuple):
    """A repository's top and main branch, and the commands to run before a first run."""

    top: Path
    branch: str
    first_steps: list[str]


def find_repository(folder: Path) -> Repository:
    """Return the repository around a folder, or the one that `git init` would make there."""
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
    def git(*arguments: str) -> str:
        command = ["git", *arguments]
        done = subprocess.run(command, cwd=folder, env=without_desktop(), capture_output=True)
        return done.stdout.decode(errors="replace").strip()

    return (
        git("symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
        or git("branch", "--list", "--format=%(refname:short)", "main", "master").partition("\n")[0]
        or git("symbolic-ref", "--short", "HEAD")
        or "main"
    )
