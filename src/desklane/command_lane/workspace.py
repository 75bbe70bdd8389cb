"""The private copy of a bundle in which a lane's command works, since it may write secrets."""

import contextlib
import shutil
from pathlib import Path

from desklane.records.jsonfiles import UnreadableError, read_bytes
from desklane.records.output_guard import files_in, live_path
from desklane.records.run import ENVIRONMENT, LANE, PREFLIGHT_LOG


def open_workspace(bundle: Path) -> Path:
    """Copy the bundle's files to its live folder, and return that folder."""
    for path in files_in(bundle):
        live_path(path)
    return live_path(bundle)


def apply_removals(workspace: Path, bundle: Path) -> None:
    """Remove from the bundle what is no longer in the workspace, and add its empty folders."""
    for saved in list(bundle.iterdir()):
        live = workspace / saved.name
        if _is_folder(saved) and _is_folder(live):
            continue
        if _is_folder(saved):
            shutil.rmtree(saved)
        elif _is_folder(live) or not (live.is_symlink() or live.exists()):
            saved.unlink(missing_ok=True)
    for live in filter(_is_folder, workspace.iterdir()):
        (bundle / live.name).mkdir(exist_ok=True)
        apply_removals(live, bundle / live.name)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


# The first marks the folder as ours, without which the next run would refuse to replace it.
_OURS = (".gitignore", ENVIRONMENT, LANE, PREFLIGHT_LOG)


class ProtectedFiles:
    """The files of a bundle that only desklane may write, as they were before the command."""

    def __init__(self, bundle: Path) -> None:
        self._contents = {bundle / name: (bundle / name).read_bytes() for name in _OURS}

    def restore(self) -> list[str]:
        """Put back those that the command has changed, and return their names."""
        changed = [path for path in self._contents if not self._is_intact(path)]
        for path in changed:
            if _is_folder(path):
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self._contents[path])
        return [path.name for path in changed]

    def _is_intact(self, path: Path) -> bool:
        with contextlib.suppress(UnreadableError):
            return not path.is_symlink() and read_bytes(path) == self._contents[path]
        return False
