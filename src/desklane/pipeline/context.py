"""What the lanes of a run share, and what a lane offers to whatever runs in it."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from desklane.pipeline.builds import Builds
from desklane.pipeline.failures import FailureMemory
from desklane.pipeline.options import LaneOptions
from desklane.pipeline.plans import plan_of
from desklane.pipeline.source import Source
from desklane.preflight.needs import Needs
from desklane.records.run import RunPlan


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
