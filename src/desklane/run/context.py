"""What the lanes of a run share, and what a lane offers to whatever runs in it.

Which lanes a run must hold, and on which systems.
"""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from desklane.config.model import PLATFORM, Project
from desklane.config.options import LaneOptions
from desklane.errors import UsageError
from desklane.preflight.needs import Needs
from desklane.records.run import RunPlan
from desklane.run.builds import Builds
from desklane.run.last_failed import FailureMemory
from desklane.run.source import Source


def plan_of(project: Project) -> RunPlan:
    named = {name: lane.platforms for name, lane in project.lanes.items() if lane.platforms}
    return RunPlan(name=project.name, lanes=list(project.lanes), platforms=named or None)


def lanes_here(project: Project) -> list[str]:
    if lanes := [name for name, lane in project.lanes.items() if lane.runs_here]:
        return lanes
    raise UsageError(f'no lane runs on {PLATFORM}; add "{PLATFORM}" to the platforms of one')


def require_here(project: Project, name: str) -> None:
    if not (lane := project.lane(name)).runs_here:
        raise UsageError(
            f'lane "{name}" runs on {" and ".join(lane.platforms)}, and this is {PLATFORM}; '
            f"see lanes.{name}.platforms"
        )


@dataclass(frozen=True)
class RunContext:
    source: Source
    folder: Path
    builds: Builds
    options: LaneOptions
    failures: FailureMemory
    diagnostic: bool = False

    @property
    def plan(self) -> RunPlan:
        return plan_of(self.source.project)


class Runner(Protocol):
    """A lane's work. The lane calls these in their order, and `close` whatever has happened."""

    def plan(self) -> None:
        """Find out what there is to do. The lane's earlier bundle is still in place."""

    def prepare(self) -> Needs:
        """The new bundle is open. Work that this starts overlaps the preflight."""

    @property
    def desktops(self) -> int:
        """How many it keeps busy from now on."""

    def describe(self) -> str:
        """As in: 3 cells on 1 desktop."""

    def run(self, variables: dict[str, str]) -> Generator[None]:
        """Yields wherever it would wait, so that other lanes go on. A signal is raised in it."""

    def interrupt(self) -> None:
        """Begin to stop, without waiting."""

    def close(self, bundle: Path | None) -> None:
        """`bundle` is None if none was opened."""
