"""What the pipeline and a lane's pytest tell each other, through files in a private folder.

pytest starts early, and waits at two gates: for its orders, and for the end of the preflight.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from desklane.config.model import DesktopConfig
from desklane.config.options import Switches
from desklane.records.cells import Case, Proof, Result
from desklane.records.failure import SourcePlace
from desklane.records.jsonfiles import append_lines
from desklane.system.waiting import Gate as Gate
from desklane.system.waiting import wait_at as wait_at

# Time to gather the evidence of a cell that timed out, before its process is given up.
GRACE_SECONDS = 20
INTERRUPTED = "the run was interrupted during this cell"
JOB, COLLECTION, ORDERS, VARIABLES = "job.json", "collection.json", "orders.json", "variables.json"
ORDERS_GATE, START_GATE, PAUSE_GATE = "orders.gate", "start.gate", "pause.gate"


class Job(Struct, kw_only=True):
    """With `may_select`, pytest's own arguments may leave cells out."""

    project_root: str
    paths: list[str]
    appearance: DesktopConfig
    timeout: float
    collects: bool
    may_select: bool


class Experiment(Struct, kw_only=True):
    """The action that `lane --prove` withholds, and how many checks followed it the first time."""

    call_site: str
    occurrence: int
    checks_after: int
    description: str
    source: SourcePlace | None

    def proved(self) -> Proof:
        message = f"it fails without {self.description}"
        return Proof(verdict="proved", message=message, source=self.source)

    def vacuous(self) -> Proof:
        message = f"its checks still hold without {self.description}"
        return Proof(verdict="vacuous", message=message, source=self.source)

    def inconclusive(self, why: str) -> Proof:
        message = f"the run without {self.description} showed nothing, as {why}"
        return Proof(verdict="inconclusive", message=message, source=self.source)


class PlannedCell(Struct, kw_only=True):
    node_id: str
    apps: list[str]
    appearance: DesktopConfig
    case: Case
    is_retry: bool = False
    # Whether its file calls app.capture(), which needs the console of its pages.
    captures: bool = False
    # Its mark says that its last action is meant to change nothing.
    no_change: bool = False
    experiment: Experiment | None = None


class Collection(Struct, kw_only=True):
    """What pytest found. A mistake is the author's wrong usage; a failure is anything else."""

    cells: list[PlannedCell] = []
    mistakes: list[str] = []
    failures: list[str] = []


class Watch(Struct, kw_only=True):
    port: int
    password_file: str
    pauses_on_failure: bool


class Orders(Struct, kw_only=True):
    bundle: str
    cells: list[PlannedCell]
    watch: Watch | None = None
    switches: Switches = Switches()


class Shown(Struct, tag=True):
    """A viewer can connect now."""


class Began(Struct, tag=True):
    cell_id: str
    pid: int
    recording: str


class Paused(Struct, tag=True):
    cell_id: str
    message: str


class Ended(Struct, tag=True):
    """`desktop_fault` says which part of the desktop died or froze under the cell."""

    result: Result
    has_whole_recording: bool
    desktop_fault: str
    was_interrupted: bool
    # Under --prove, what to try next on a cell that has passed.
    experiment: Experiment | None = None


News = Shown | Began | Paused | Ended


class NewsFile:
    """Every pytest process appends to it, and the pipeline follows it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "news.jsonl"
        self._path.touch(0o600)
        self._offset = 0

    def tell(self, news: News) -> None:
        append_lines(self._path, news)

    def unread(self) -> Iterator[News]:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            *lines, _unfinished = file.read().split(b"\n")
        for line in lines:
            self._offset += len(line) + 1
            try:
                news: Any = msgspec.convert(json.loads(line), News)
            except ValueError:
                continue  # A full disk cut it. Its cell then counts as unfinished.
            yield news
