"""Getting a machine ready for a lane, and recording whether it is."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from desklane.config.model import DesktopConfig
from desklane.config.secret_variables import unset_warnings
from desklane.desktop import PLATFORM, backend_for
from desklane.errors import DesklaneError, GaveUpError, Interrupted
from desklane.preflight.needs import Needs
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
    needs: Needs,
    folder: Path,
    services: Services,
    lane: str = "",
    tell: Callable[[str], None] = say,
) -> None:
    from desklane.preflight.checks import Preflight

    protect(folder)
    for warning in unset_warnings(context.source.project):
        tell(f"  warning: {warning}")
    preflight = Preflight(context.source.project, needs, folder, lane)
    try:
        with preflight.step("source"):
            context.source.require_healthy()
        preflight.check_programs()
        for app in needs.apps:
            context.builds.ensure(app, folder, tell)
        preflight.start_services(services)
        preflight.check_desktop()
        if needs.services:
            with preflight.step("services still run"):
                services.require_alive()
    finally:
        save_now(live_path(preflight.log))


def while_alive(services: Services, steps: Generator[None]) -> Generator[None]:
    """A service's death is raised in the steps, where they wait, as a signal is."""
    trouble: BaseException | None = None
    with closing(steps):
        while True:
            try:
                steps.throw(trouble) if trouble else next(steps)
            except StopIteration:
                break
            try:
                yield
                services.require_alive()
            except (GaveUpError, Interrupted) as raised:
                trouble = raised
    services.require_alive()


def write_environment(
    source: Source,
    appearance: DesktopConfig,
    folder: Path,
    began: float,
    error: DesklaneError | None,
) -> Environment:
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
