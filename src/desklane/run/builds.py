"""Building each app at most once a run, and only when a lane needs it."""

import shutil
import threading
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
from desklane.system.process.signals import check_cancellation


class Builds:
    """The builds of a run. They run one at a time, since two may write the same files."""

    def __init__(self, project: Project, run_folder: Path) -> None:
        self._project = project
        self.log_folder = path_to_write(run_folder / BUILD_FOLDER, is_replaceable)
        self._outcomes: dict[str, NotReadyError | None] = {}
        self._lock = threading.Lock()

    def is_due(self, app: str) -> bool:
        """Return whether the app has a build or a download that has yet to finish."""
        has_build = self._project.apps[app].build
        has_work = has_build or electron.package_lacking_binary(self._project, app)
        return bool(has_work) and app not in self._outcomes

    def ensure(
        self, app: str, bundle: Path | None = None, show: Callable[[str], None] = say
    ) -> None:
        """Build or download the app if that is due, and raise if it fails. A bundle gets a log."""
        log = self.log_folder / f"build-{app}.log"
        while self.is_due(app):
            check_cancellation()
            if self._lock.acquire(timeout=0.05):
                try:
                    if self.is_due(app):
                        protect(make_folder(self.log_folder))
                        self._outcomes[app] = self._prepare(app, log, show)
                finally:
                    self._lock.release()
        if app not in self._outcomes:
            return
        if bundle and log.exists():
            shutil.copyfile(log, bundle / log.name)
        if failure := self._outcomes[app]:
            raise failure

    def _prepare(self, app: str, log: Path, show: Callable[[str], None]) -> NotReadyError | None:
        try:
            if self._project.apps[app].build:
                self._build(app, log, show)
            else:
                log.unlink(missing_ok=True)
            # After the build, which may install the npm package.
            electron.ensure_downloaded(self._project, app, log, lambda line: show(f"  {line}"))
        except NotReadyError as failure:
            return failure
        return None

    def _build(self, app: str, log: Path, show: Callable[[str], None]) -> None:
        began = time.monotonic()
        ran = build_app(self._project, app, log, lambda line: show(f"  build {app}: {line}"))
        outcome = f"done in {time.monotonic() - began:.1f} s"
        show(f"  build {app}: {outcome if ran else 'skipped, nothing has changed'}")
