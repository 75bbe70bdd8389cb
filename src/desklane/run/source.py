"""Resolving the one commit that every lane runs, and the folder that holds it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from desklane.config.find import configs_in, find_config
from desklane.config.load import load_project
from desklane.config.model import Project
from desklane.errors import DesklaneError, NotReadyError, UsageError
from desklane.records.flows import is_in_cache
from desklane.records.rules import is_object_id
from desklane.system.environment import in_ci
from desklane.system.git import Checkout
from desklane.text import listed


@dataclass(frozen=True)
class Source:
    """The pinned commit. Under --ref, `project` is in a worktree, and `home` is the user's own."""

    project: Project
    home: Path
    checkout: Checkout
    sha: str
    ref: str | None
    dirty_paths: list[str]

    def head_fault(self) -> str | None:
        """Return how HEAD differs from the pinned commit, or None if it doesn't."""
        try:
            head = self.checkout.head()
        except DesklaneError as error:
            return f"HEAD can't be read: {error.cause}"
        return None if head == self.sha else f"HEAD is {head}, not the pinned {self.sha}"

    def require_pinned(self) -> None:
        """Raise unless HEAD is the pinned commit and, in CI, the tree is clean."""
        if fault := self.head_fault():
            raise NotReadyError(fault, fix=f"git checkout {self.sha}, and leave it for the run")
        # A second pass follows one that changed recordings. It is labelled dirty all the same.
        if (refused := [path for path in self.dirty_paths if not is_in_cache(path)]) and in_ci():
            raise NotReadyError(
                f"the tree is dirty, which CI refuses: {listed(refused)}",
                fix="commit these files, or add them to .gitignore",
            )


def home_folder() -> Path:
    """Return the folder of the nearest config, or else the current one."""
    config = find_config(Path.cwd())
    return config.parent if config else Path.cwd()


def checked_sha(sha: str | None) -> str | None:
    """Return the value of --sha in lower case. Raises unless it is a full commit id."""
    if sha is not None and not is_object_id(sha):
        raise UsageError(f'--sha "{sha}" is not a full commit id; `desklane resolve` prints one')
    return sha and sha.lower()


@contextmanager
def open_source(ref: str | None = None, pinned: str | None = None) -> Iterator[Source]:
    """Yield the checkout as it is, or with `ref` a temporary worktree of that commit."""
    pinned = checked_sha(pinned)
    if ref is None:
        project = load_project(Path.cwd())
        checkout = Checkout(project.root)
        head = checkout.head()
        yield Source(project, project.root, checkout, pinned or head, None, checkout.dirty_paths())
        return
    # The commit's own config counts, so the user's may be broken or absent.
    config, home = find_config(Path.cwd()), home_folder()
    origin = Checkout(home)
    sha = origin.resolve(ref)
    with origin.worktree(sha) as folder:
        if not (configs_in(folder) if config else find_config(folder)):
            raise UsageError(f'--ref "{ref}" has no desklane config here; choose a later commit')
        project = load_project(folder)
        yield Source(project, home, Checkout(project.root), pinned or sha, ref, [])
