"""One pytest process's desktop, and the place where its cells leave their evidence."""

import itertools
import os
from pathlib import Path

from desklane import desktop
from desklane.config.model import Project
from desklane.errors import NotReadyError
from desklane.evidence import video
from desklane.records.recording import RECORDINGS, recording_name
from desklane.records.run import worker_log_name
from desklane.system.build import build_app
from desklane.system.programs import require_none_missing


class Worker:
    """In a lane, the apps are built already and `folder` is the bundle."""

    def __init__(self, folder: Path, *, in_lane: bool) -> None:
        self.folder, self.in_lane = folder, in_lane
        self.log = folder / worker_log_name(os.getpid())
        self._numbers = itertools.count(1)
        self._desktop: desktop.Desktop | None = None
        self._built: set[tuple[Path, str]] = set()

    def next_recording_folder(self, cell_id: str) -> Path:
        return self.folder / RECORDINGS / recording_name(cell_id, os.getpid(), next(self._numbers))

    def ensure_built(self, project: Project, app: str) -> None:
        if not self.in_lane and project.apps[app].build and (project.root, app) not in self._built:
            build_app(project, app, self.folder / f"build-{app}.log")
            self._built.add((project.root, app))

    def sound_desktop(self, size: tuple[int, int]) -> desktop.Desktop:
        """The desktop of the last cell, or a new one if that has died."""
        try:
            if self._desktop and self._desktop.size == size:
                self._desktop.require_alive()
                self._desktop.accessibility.tree(())
                return self._desktop
        except NotReadyError:
            pass
        self.close()
        require_none_missing([*desktop.missing_programs(), *video.missing_programs()])
        self._desktop = desktop.start_desktop(size, self.log)
        return self._desktop

    def close(self) -> None:
        if self._desktop:
            closing, self._desktop = self._desktop, None
            closing.close()
