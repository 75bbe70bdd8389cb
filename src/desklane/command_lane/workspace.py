"""The private copy of a bundle in which a lane's command works, since it may write secrets.

The files in a bundle that only desklane may write.

The environment of a lane's command.
"""

import contextlib
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from desklane.desktop import PLATFORM, backend_for
from desklane.desktop.protocol import Desktop
from desklane.records.jsonfiles import UnreadableError, read_bytes
from desklane.records.output_guard import files_in, live_path
from desklane.records.recording import RECORDINGS
from desklane.records.run import CASES, ENVIRONMENT, LANE, PREFLIGHT_LOG, RESULTS
from desklane.system.app_setup import toolchains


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


# The first marks the folder as ours, without which the next run would refuse to replace it.
_OURS = (".gitignore", ENVIRONMENT, LANE, PREFLIGHT_LOG)


class Seal:
    def __init__(self, bundle: Path) -> None:
        self._contents = {bundle / name: (bundle / name).read_bytes() for name in _OURS}

    def restore(self) -> list[str]:
        """Once the command has ended. Returns the names of those that it had changed."""
        changed = [path for path in self._contents if not self._is_intact(path)]
        for path in changed:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self._contents[path])
        return [path.name for path in changed]

    def _is_intact(self, path: Path) -> bool:
        with contextlib.suppress(UnreadableError):
            return not path.is_symlink() and read_bytes(path) == self._contents[path]
        return False


if TYPE_CHECKING:
    from desklane.run.lane import Lane


def command_environment(
    lane: "Lane",
    workspace: Path,
    desktop: Desktop,
    home: Path,
    recorder: str | None,
    of_services: dict[str, str],
) -> dict[str, str]:
    bundle, has_records = workspace.absolute(), lane.config.records
    own = {
        "DESKLANE_LANE": lane.name,
        "DESKLANE_SOURCE_SHA": lane.info.source_sha,
        "DESKLANE_PLATFORM": PLATFORM,
        "DESKLANE_DISPLAY_SERVER": backend_for(lane.config).display_server,
        "DESKLANE_BUNDLE": bundle,
        "DESKLANE_CASES": has_records and bundle / CASES,
        "DESKLANE_RESULTS": has_records and bundle / RESULTS,
        "DESKLANE_RECORDINGS": has_records and bundle / RECORDINGS,
        "DESKLANE_RECORDER": recorder,
        "DESKLANE_CELL": lane.options.cell_glob,
        "DESKLANE_CELL_IDS": " ".join(lane.options.cell_ids or []),
    }
    others = toolchains.for_runner(desktop.environment(home), of_services | lane.config.env)
    # One that doesn't apply is unset, even where an outer run has set it.
    inherited = {name: value for name, value in others.items() if name not in own}
    return inherited | {name: str(value) for name, value in own.items() if value}
