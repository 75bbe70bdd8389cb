"""Getting a machine ready for a lane, and recording whether it is."""

import time
from collections.abc import Callable
from pathlib import Path

from desklane.config.model import DesktopConfig
from desklane.config.secret_variables import unset_warnings
from desklane.desktop import PLATFORM, backend_for
from desklane.errors import DesklaneError
from desklane.messages import Requirements
from desklane.records.cells import Environment
from desklane.records.jsonfiles import append_lines
from desklane.records.output_guard import live_path, protect, save_now
from desklane.records.run import ENVIRONMENT
from desklane.redaction import redact
from desklane.report.terminal import say
from desklane.run.context import RunContext
from desklane.run.source import Source
from desklane.system.services import Services


def run_preflight(
    context: RunContext,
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
    for warning in unset_warnings(context.source.project):
        show(f"  warning: {warning}")
    preflight = Preflight(context.source.project, requirements, folder)
    try:
        with preflight.step("source"):
            context.source.require_healthy()
        preflight.check_programs()
        for app in requirements.apps:
            context.builds.ensure(app, folder, show)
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
