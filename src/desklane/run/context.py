"""What the lanes of a run share, and what each lane shares with its runner."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from desklane.config.model import PLATFORM, LaneConfig, Project
from desklane.config.options import LaneOptions
from desklane.errors import UsageError
from desklane.messages import Requirements
from desklane.records.cells import Result
from desklane.records.run import LaneInfo, RunPlan
from desklane.report.terminal import OutputBuffer
from desklane.run.last_failed import FailureMemory
from desklane.run.preparation import Builds
from desklane.run.source import Source
from desklane.run.viewer import Viewer
from desklane.system.process.signals import Cancellation


def plan_of(project: Project) -> RunPlan:
    """Return which lanes a run must hold, and on which systems."""
    named = {name: lane.platforms for name, lane in project.lanes.items() if lane.platforms}
    return RunPlan(name=project.name, lanes=list(project.lanes), platforms=named or None)


def lanes_here(project: Project) -> list[str]:
    """Return the names of the lanes that run on this system. Raises if there are none."""
    if lanes := [name for name, lane in project.lanes.items() if lane.runs_here]:
        return lanes
    raise UsageError(f'no lane runs on {PLATFORM}; add "{PLATFORM}" to the platforms of one')


def require_here(project: Project, name: str) -> None:
    """Raise unless the lane runs on this system."""
    if not (lane := project.lane(name)).runs_here:
        raise UsageError(
            f'lane "{name}" runs on {" and ".join(lane.platforms)}, and this is {PLATFORM}; '
            f"see lanes.{name}.platforms"
        )


@dataclass(frozen=True)
class RunContext:
    """What all lanes of a run share. A diagnostic run proves nothing about its commit."""

    source: Source
    folder: Path
    builds: Builds
    options: LaneOptions
    failures: FailureMemory
    diagnostic: bool = False


@dataclass
class LaneContext:
    """What a lane shares with its runner. `folder` is its bundle, and `info` its lane.json."""

    name: str
    project: Project
    config: LaneConfig
    options: LaneOptions
    folder: Path
    info: LaneInfo
    output: OutputBuffer
    cancellation: Cancellation
    # Decodes a result's evidence while other cells run, so that validation needn't.
    decode_ahead: Callable[[Result], None]
    viewer: Viewer | None = None


class Runner(Protocol):
    """What runs in a lane. The lane calls these in their order, and `close` whatever happens."""

    def plan(self) -> Requirements:
        """Find out what there is to do. The lane's earlier bundle is still in place."""

    def check_desktop(self, requirements: Requirements, variables: dict[str, str]) -> None:
        """Run the preflight's checks of the desktop. `variables` are those of the services."""

    @property
    def desktops(self) -> int:
        """How many desktops it keeps busy from now on."""

    def describe(self) -> str:
        """Return its work in words, as in "3 cells on 1 desktop"."""

    def run(self, check: Callable[[], None]) -> None:
        """Do the work. It calls `check` often, which raises when the lane has to stop."""

    def close(self, bundle: Path | None) -> None:
        """End all that it has started. `bundle` is None if none was opened."""
