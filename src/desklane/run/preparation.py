"""Getting a machine ready for a lane: the builds, the preflight, and the record of both."""

import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from desklane.config.model import DesktopConfig, Project
from desklane.config.secret_variables import unset_warnings
from desklane.desktop import PLATFORM, backend_for
from desklane.errors import DesklaneError, NotReadyError
from desklane.messages import Requirements
from desklane.records.cells import Environment
from desklane.records.jsonfiles import append_lines
from desklane.records.output_guard import live_path, protect, save_now
from desklane.records.report_files import path_to_write
from desklane.records.run import BUILD_FOLDER, ENVIRONMENT
from desklane.redaction import redact
from desklane.report.terminal import say
from desklane.run.source import Source
from desklane.system.app_setup import electron
from desklane.system.build import build_app
from desklane.system.filesystem import is_replaceable, make_folder
from desklane.system.process.signals import check_cancellation
from desklane.system.services import Services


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


def run_preflight(
    source: Source,
    builds: Builds,
    requirements: Requirements,
    folder: Path,
    services: Services,
    *,
    show: Callable[[str], None] = say,
    check_desktop: Callable[[], None] | None = None,
) -> None:
    """Check the source and the programs, build the apps, start the services, check the desktop.

    A lane gives its own `check_desktop`. Without one, desktops are started just for the check.
    """
    from desklane.preflight.checks import Preflight

    protect(folder)
    for warning in unset_warnings(source.project):
        show(f"  warning: {warning}")
    preflight = Preflight(source.project, requirements, folder)
    try:
        with preflight.step("source"):
            source.require_pinned()
        preflight.check_programs()
        for app in requirements.apps:
            builds.ensure(app, folder, show)
        preflight.start_services(services)
        (check_desktop or preflight.check_new_desktops)()
        if requirements.services:
            with preflight.step("services still run"):
                services.require_alive()
    finally:
        save_now(live_path(preflight.log))


def write_environment(
    source: Source,
    appearance: DesktopConfig,
    folder: Path,
    began: float,
    error: DesklaneError | None,
) -> Environment:
    """Write the record of a preflight that began at this monotonic time, and return it."""
    record = Environment(
        platform=PLATFORM,
        display_server=backend_for(appearance).display_server,
        source_sha=source.sha,
        status="error" if error else "ready",
        duration_ms=int((time.monotonic() - began) * 1000),
        message=redact(str(error or "")),
    )
    append_lines(folder / ENVIRONMENT, record)
    return record
