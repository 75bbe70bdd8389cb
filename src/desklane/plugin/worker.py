"""One pytest process's desktop, and the place where its cells leave their evidence."""

import contextlib
import itertools
import os
from pathlib import Path

from desklane import desktop
from desklane.config.model import DesktopConfig, Project
from desklane.config.options import Switches
from desklane.desktop.protocol import Desktop
from desklane.errors import NotReadyError
from desklane.evidence.scrubbing import guarding_output
from desklane.messages import PAUSE_GATE, News, NewsFile, Paused, Shown, Watch, wait_at
from desklane.records.output_guard import live_path, protect
from desklane.records.recording import RECORDINGS, recording_name
from desklane.records.run import worker_log_name
from desklane.system.build import build_app
from desklane.system.programs import missing_for_services, require_none_missing
from desklane.system.services import Services


class Worker:
    """In a lane, apps and services are ready, `folder` is the bundle, and `handover` is set."""

    def __init__(
        self,
        folder: Path,
        handover: Path | None = None,
        watch: Watch | None = None,
        switches: Switches | None = None,
    ) -> None:
        self.folder, self.in_lane = folder, handover is not None
        self.switches = switches or Switches()
        self._guarding: contextlib.ExitStack | None = None
        self._handover, self._watch = handover, watch
        self.pauses_on_failure = bool(watch and watch.pauses_on_failure)
        self._numbers = itertools.count(1)
        self._desktop: Desktop | None = None
        self._built: set[tuple[Path, str]] = set()
        self._project: Project | None = None
        self._services: dict[Path, Services] = {}
        self._service_faults: dict[Path, NotReadyError] = {}

    @property
    def log(self) -> Path:
        """The live file that the desktop's programs write to."""
        self._guard_folder()
        return live_path(self.folder / worker_log_name(os.getpid()))

    def _guard_folder(self) -> None:
        if not self._guarding:
            self._guarding = contextlib.ExitStack()
            if not self.in_lane:
                self._guarding.enter_context(guarding_output())
            protect(self.folder)

    def next_recording_folder(self, cell_id: str) -> Path:
        self._guard_folder()
        return self.folder / RECORDINGS / recording_name(cell_id, os.getpid(), next(self._numbers))

    def tell(self, news: News) -> None:
        if self._handover:
            NewsFile(self._handover).tell(news)

    def pause(self, cell_id: str, message: str) -> None:
        if self._handover:
            self.tell(Paused(cell_id, message))
            wait_at(self._handover / PAUSE_GATE)

    def ensure_built(self, project: Project, app: str) -> None:
        self._project = project
        if not self.in_lane and project.apps[app].build and (project.root, app) not in self._built:
            build_app(project, app, self.folder / f"build-{app}.log")
            self._built.add((project.root, app))

    def _ensure_services(self, project: Project) -> None:
        """Those of every lane of cells. One that didn't start isn't waited for again."""
        if fault := self._service_faults.get(project.root):
            raise fault
        if project.root not in self._services:
            lanes = [lane for lane in project.lanes.values() if lane.paths]
            names = [n for n in project.services if any(n in lane.services for lane in lanes)]
            services = self._services[project.root] = Services(project, self.folder)
            try:
                require_none_missing(missing_for_services(project, names, built=True))
                for name in names:
                    services.start(name)
            except NotReadyError as error:
                self._service_faults[project.root] = error
                raise
        self._services[project.root].require_alive()

    def warm_up(self, appearance: DesktopConfig) -> None:
        """While the preflight runs. What is wrong with the machine is for that to say."""
        with contextlib.suppress(NotReadyError, OSError):
            self.sound_desktop(appearance)
            import desklane.evidence.encoder  # noqa: F401

    def sound_desktop(self, appearance: DesktopConfig) -> Desktop:
        """The desktop of the last cell, or a new one if that has died or looks different."""
        if self._project and not self.in_lane:
            self._ensure_services(self._project)
        if self._desktop and self._desktop.appearance == appearance:
            with contextlib.suppress(NotReadyError):
                self._desktop.require_alive()
                return self._desktop
        self._close_desktop()
        require_none_missing(desktop.missing_programs(appearance))
        self._desktop = desktop.start_desktop(appearance, self.log)
        if self._watch:
            self._desktop.share(self._watch.port, Path(self._watch.password_file))
            self.tell(Shown())
        return self._desktop

    def close(self) -> None:
        try:
            self._close_desktop()
        finally:
            while self._services:
                self._services.popitem()[1].close()
            if self._guarding:
                guarding, self._guarding = self._guarding, None
                guarding.close()

    def _close_desktop(self) -> None:
        if self._desktop:
            closing, self._desktop = self._desktop, None
            closing.close()
