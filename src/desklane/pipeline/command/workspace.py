"""The private copy of a bundle in which a lane's command works, since it may write secrets."""

import shutil
from pathlib import Path

from desklane.records.output_guard import files_in, live_path


def open_workspace(bundle: Path) -> Path:
    """Copy the bundle's files to its live folder, and return that folder."""
    for path in files_in(bundle):
        live_path(path)
    return live_path(bundle)


def apply_removals(workspace: Path, bundle: Path) -> None:
    """Remove from the bundle what is no longer in the workspace, and add its empty folders."""
    for kept in list(bundle.iterdir()):
        live = workspace / kept.name
        if _is_folder(kept) and _is_folder(live):
            continue
        if _is_folder(kept):
            shutil.rmtree(kept)
        elif _is_folder(live) or not (live.is_symlink() or live.exists()):
            kept.unlink(missing_ok=True)
    for live in filter(_is_folder, workspace.iterdir()):
        (bundle / live.name).mkdir(exist_ok=True)
        apply_removals(live, bundle / live.name)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
