"""The git checkout that holds a project."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from desklane.errors import NotReadyError, UsageError
from desklane.records.report_files import is_our_report
from desklane.records.run import is_upload
from desklane.system.filesystem import scratch_folder
from desklane.system.process.managed import ManagedProcess
from desklane.system.programs import how_to_install
from desklane.text import one_line, suggest

# A git hook sets these, and they would point our worktree's commands at the user's index.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


class GitError(NotReadyError):
    pass


class Checkout:
    def __init__(self, folder: Path) -> None:
        if not shutil.which("git"):
            raise NotReadyError("git is not installed", fix=how_to_install("git"))
        # Not at the top: GitPython fails at import when git is missing.
        import git

        self._git = git.Git(folder)
        self._git.update_environment(GIT_OPTIONAL_LOCKS="0", GIT_TERMINAL_PROMPT="0")
        try:
            self.top = Path(self._run("rev-parse", "--show-toplevel"))
        except GitError as error:
            if "not a git repository" not in error.cause:
                raise
            raise UsageError(
                f"{folder} is not in a git repository, so there is no commit to pin; "
                "run `git init`, and commit the project"
            ) from None
        self.subfolder = Path(self._run("rev-parse", "--show-prefix"))

    def _run(self, *arguments: str) -> str:
        # GitPython can add variables, but not take any away. Git's hooks have `env` everywhere.
        unset = [word for name in HOOK_VARIABLES if name in os.environ for word in ("-u", name)]
        status, output, complaint = self._git.execute(
            [*(["env", *unset] if unset else []), "git", *arguments],
            with_extended_output=True,
            with_exceptions=False,
        )
        if status:
            raise GitError(f"git {' '.join(arguments)} failed: {one_line(complaint)}")
        return str(output)

    def head(self) -> str:
        try:
            return self._commit("HEAD")
        except GitError:
            raise UsageError(f"{self.top} has no commit to pin; commit the project") from None

    def resolve(self, ref: str) -> str:
        try:
            return self._commit(ref)
        except GitError:
            names = self._run("for-each-ref", "--format=%(refname:short)").split()
        hint = f"origin/{ref}" if f"origin/{ref}" in names else ref
        shallow = self._run("rev-parse", "--is-shallow-repository") == "true"
        note = "this clone is shallow, so you may have to fetch it, or " if shallow else ""
        raise UsageError(
            f'--ref "{ref}" is no commit in {self.top}; {note}{suggest(hint, ["HEAD", *names])}'
        )

    def _commit(self, ref: str) -> str:
        found = self._run("rev-parse", "--verify", "--end-of-options", ref)
        if found.startswith("^"):
            raise GitError(f"{ref} excludes a commit")
        return self._run("rev-parse", "--verify", f"{found}^{{commit}}")

    def committed_text(self, name: str) -> str:
        """That of a file in HEAD, by its path from the project's folder; empty if it has none."""
        try:
            return self._run("cat-file", "blob", f"HEAD:./{name}")
        except GitError:
            return ""

    def dirty_paths(self, untracked: str = "all") -> list[str]:
        """What differs from HEAD, our own output aside. untracked is as for `git status`."""
        status = self._run(
            "status", "--porcelain", "-z", "--no-renames", f"--untracked-files={untracked}"
        ).split("\0")
        return [
            entry[3:]
            for entry in status
            if entry and not (entry.startswith("??") and self._is_our_output(entry[3:]))
        ]

    def _is_our_output(self, name: str) -> bool:
        path = Path(name)
        # Importing noxfile.py, tasks.py and the cells leaves bytecode behind.
        if "__pycache__" in path.parts or is_our_report(self.top / path):
            return True
        return any(is_upload(self.top / parent) for parent in path.parents[:-1])

    @contextmanager
    def worktree(self, sha: str) -> Iterator[Path]:
        """The project's folder in a detached worktree, which leaves no trace in the repository."""
        no_hooks = ("-c", "core.hooksPath=/dev/null")
        with scratch_folder() as scratch:
            top = scratch / scratch.name
            self._run(*no_hooks, "worktree", "add", "--detach", str(top), sha)
            registration = Path(self._run("-C", str(top), "rev-parse", "--absolute-git-dir"))
            # `git worktree prune` would also drop the user's worktrees on unmounted disks.
            ours = [registration] if registration.name == scratch.name else []
            with ManagedProcess(remove=ours):
                if (top / ".gitmodules").exists():
                    # Unlike --init, this leaves the repository's config alone.
                    active = ("-C", str(top), "-c", "submodule.active=.")
                    self._run(*active, *no_hooks, "submodule", "update", "--recursive")
                yield top / self.subfolder
