"""What `init` needs to know about the git repository around a folder, if there is one."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from desklane.errors import UsageError
from desklane.system.git import Checkout, GitError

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
    return Repository(checkout.top, _main_branch(checkout), [f"{_COMMIT}   # {reason}"])


def _main_branch(checkout: Checkout) -> str:
    git = checkout.repo.git
    with suppress(GitError):
        return str(git.symbolic_ref("refs/remotes/origin/HEAD", short=True)).removeprefix("origin/")
    usual: list[str] = git.branch("main", "master", list=True, format="%(refname:short)").split()
    return usual[0] if usual else git.branch(show_current=True) or "main"
