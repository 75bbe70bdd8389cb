"""Build: each app at most once a run, and only when a lane needs it."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from desklane.config.model import Project
from desklane.errors import NotReadyError
from desklane.records.output_guard import protect
from desklane.records.report_files import path_to_write
from desklane.records.run import BUILD_FOLDER
from desklane.report.terminal import say
from desklane.system.app_setup import electron
from desklane.system.build import build_app
from desklane.system.filesystem import is_replaceable, make_folder


class Builds:
    def __init__(self, project: Project, run_folder: Path) -> None:
        self._project = project
        self.log_folder = path_to_write(run_folder / BUILD_FOLDER, is_replaceable)
        self._outcomes: dict[str, NotReadyError | None] = {}

    def ensure(
        self, app: str, bundle: Path | None = None, tell: Callable[[str], None] = say
    ) -> None:
        """Raise if the app's build, or its download, is broken. A bundle gets the log."""
        has_build = bool(self._project.apps[app].build)
        if not (has_build or electron.package_lacking_binary(self._project, app)):
            return
        log = make_folder(self.log_folder) / f"build-{app}.log"
        protect(self.log_folder)
        if app not in self._outcomes:
            self._outcomes[app] = self._prepare(app, log, tell)
        if bundle and log.exists():
            shutil.copyfile(log, bundle / log.name)
        if failure := self._outcomes[app]:
            raise failure

    def _prepare(self, app: str, log: Path, tell: Callable[[str], None]) -> NotReadyError | None:
        try:
            if self._project.apps[app].build:
                self._build(app, log, tell)
            else:
                log.unlink(missing_ok=True)
            # After the build, which may install the npm package.
            electron.ensure_downloaded(self._project, app, log, lambda line: tell(f"  {line}"))
        except NotReadyError as failure:
            return failure
        return None

    def _build(self, app: str, log: Path, tell: Callable[[str], None]) -> None:
        began = time.monotonic()
        ran = build_app(self._project, app, log, lambda line: tell(f"  build {app}: {line}"))
        outcome = f"done in {time.monotonic() - began:.1f} s"
        tell(f"  build {app}: {outcome if ran else 'skipped, nothing has changed'}")
