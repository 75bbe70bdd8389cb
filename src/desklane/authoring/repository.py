"""The git repository around a new project: what `init` must know of it, and its .gitignore."""

import codecs
import os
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


def update_gitignore(root: Path, project: str) -> str:
    """Append the missing lines where that is safe, and return a line that tells the user."""
    path, wanted = root / ".gitignore", wanted_lines(root, project)
    remedy = f"have git ignore {' '.join(wanted)}"
    if path.is_symlink() or (path.exists() and not (path.is_file() and os.access(path, os.W_OK))):
        return f"kept .gitignore, which is no file to write to; {remedy}"
    # As bytes, as git handles it, so that its encoding doesn't matter.
    content = path.read_bytes() if path.exists() else b""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content:
        cause = "is UTF-16 or has NUL bytes, which git can't read"
        return f"kept .gitignore, but it {cause}; save it as UTF-8, and {remedy}"
    if not (addition := _missing_lines(content.removeprefix(codecs.BOM_UTF8), wanted)):
        return "kept .gitignore, which has every line"
    with path.open("ab") as stream:
        stream.write(addition)
    return "added lines to .gitignore" if content else "wrote .gitignore"


def wanted_lines(root: Path, project: str) -> list[str]:
    """Return the patterns for desklane's output and for the folders of its tools."""
    ours = (project, "inspect", "repro")
    # Ignoring a folder of the user's own would hide the files that they add to it.
    is_shared = any(entry.name not in ours for entry in root.glob("artifacts/*"))
    output = f"/artifacts/{project}/" if is_shared else "/artifacts/"
    # Not all of .desklane, whose cache is for committing.
    return [output, "/.desklane/state/", "/.desklane/uploads/", "/.nox/", "/.venv/", "__pycache__/"]


def _missing_lines(content: bytes, wanted: list[str]) -> bytes:
    # To git, only a line feed ends a line, and a space at its start is part of the pattern.
    present = {line.rstrip(b" \r").strip(b"/") for line in content.split(b"\n")}
    missing = [line for line in map(str.encode, wanted) if line.strip(b"/") not in present]
    if missing and content and not content.endswith(b"\n"):
        missing.insert(0, b"")
    ending = b"\r\n" if b"\r\n" in content else b"\n"
    return b"".join(line + ending for line in missing)
