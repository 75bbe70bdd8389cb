"""The environment of a lane's command."""

from pathlib import Path
from typing import TYPE_CHECKING

from desklane.desktop import PLATFORM, backend_for
from desklane.desktop.protocol import Desktop
from desklane.records.recording import RECORDINGS
from desklane.records.run import CASES, RESULTS
from desklane.system import toolchains

if TYPE_CHECKING:
    from desklane.pipeline.lane import Lane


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
