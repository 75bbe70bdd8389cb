"""The records of a lane and its verdict, of an uploaded run, and of a project's durations."""

import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from desklane.errors import ExitCode
from desklane.records.cells import Milliseconds, Platform

ENVIRONMENT = "environment.jsonl"
CASES = "cases.jsonl"
RESULTS = "results.jsonl"
LANE = "lane.json"
SUMMARY = "summary.md"
MANIFEST = "manifest.json"
PREFLIGHT_LOG = "environment-preflight.log"
# In a run's folder, beside the lanes. A lane's name can't start with "_".
BUILD_FOLDER = "_build"
PREFLIGHT_FOLDER = "_preflight"
# These two hold whole runs, each in a folder that is named by its number.
EARLIER_FOLDER = "_earlier"
RERUNS_FOLDER = "_reruns"
# The bundles in these are no lanes of the run.
ASIDE_FOLDERS = (PREFLIGHT_FOLDER, EARLIER_FOLDER, RERUNS_FOLDER)

# As many jobs as a matrix of GitHub's may have.
MAX_SHARDS = 256

SUMMARY_MARK = "<!-- Written by desklane, which replaces this file. -->"

DURATIONS = "desklane-durations.json"

Verdict = Literal["pass", "fail", "environment_error", "invalid"]
EXIT_CODES: dict[Verdict, ExitCode] = {
    "pass": ExitCode.GREEN,
    "fail": ExitCode.FAILED,
    "environment_error": ExitCode.NOT_READY,
    "invalid": ExitCode.INVALID,
}


def worker_log_name(pid: int) -> str:
    return f"worker-{pid}.log"


class RunPlan(Struct, kw_only=True):
    """The lanes of a run. `platforms` has those that name theirs, and the others run anywhere."""

    name: str
    lanes: list[str]
    platforms: dict[str, list[Platform]] | None = None


class Filters(Struct, kw_only=True):
    """What made a diagnostic run differ from its lane."""

    cell: str | None = None
    cell_ids: list[str] | None = None
    repeat: int | None = None
    pytest_arguments: list[str] | None = None
    prove: bool | None = None


class Shard(Struct, kw_only=True):
    """Part `index` of `count` of a lane, from 1. `planned` has the ids of all the lane's cells."""

    index: int
    count: int
    planned: list[str] = []

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class Job(Struct, kw_only=True):
    """The run of a lane's `command`. Paths are relative to the bundle.

    `exit_status` is absent if the command timed out or never ended.
    """

    command: list[str]
    has_records: bool = False
    exit_status: int | None = None
    duration_ms: Milliseconds = 0
    message: str = ""
    log: str | None = None
    video: str | None = None
    trajectory: str | None = None


class LaneInfo(Struct, kw_only=True):
    """How a lane was run.

    It is the content of lane.json. It is written when the lane starts, and again with `finished`
    when it ends.
    """

    schema: Literal["desklane-lane/v1"] = "desklane-lane/v1"
    lane: str
    platform: Platform
    source_sha: str
    plan: RunPlan
    ref: str | None = None
    dirty: bool = False
    dirty_paths: list[str] = []
    diagnostic: bool = False
    # The run wrote the baselines that were missing or differed, instead of failing on them.
    updates_baselines: bool | None = None
    filters: Filters = field(default_factory=Filters)
    shard: Shard | None = None
    min_cells: int = 1
    fail_on_flaky: bool = False
    forbid_skips: bool = False
    refusal_codes: list[str] = []
    screen: str | None = None
    locale: str | None = None
    theme: str | None = None
    scale: int | None = None
    versions: dict[str, str] = {}
    # What `repro` compares: the system, the processor, and the versions of programs.
    machine: dict[str, str] = {}
    job: Job | None = None
    # How many captures the vision gate was given. It is absent if the gate is off.
    gated_captures: int | None = None
    # Why the lane stopped before its last cell, such as desktops that kept dying.
    gave_up: str | None = None
    finished: bool = False
    errors: list[str] = []


class Problem(Struct, frozen=True):
    """One reason why the evidence is invalid. The message names the file."""

    code: str
    cell_id: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.cell_id}: {self.message}" if self.cell_id else self.message


class Validation(Struct, kw_only=True):
    """What `validate --format json` prints. A flaky cell is delivered or refused as well."""

    verdict: Verdict
    delivered: int
    refused: int
    failed: int
    skipped: int
    problems: list[Problem]
    dirty: bool = False
    diagnostic: bool = False
    flaky: int = 0
    # The cells that were left when the lane gave up.
    not_run: int = 0
    job: Literal["pass", "fail"] | None = None
    # Such as "1/2", if the bundle is only a part of its lane.
    shard: str | None = None
    # The worst verdict of any capture.
    vision: Literal["FAIL", "ERROR", "WARN", "PASS"] | None = None


class UploadedFile(Struct, kw_only=True):
    """A file of an upload, with its size in bytes and its digest."""

    path: str
    size: int
    sha256: str


class OmittedRecording(Struct, kw_only=True):
    """The recording of a clean pass. `path` is where its folder would lie in the upload."""

    lane: str
    cell_id: str
    path: str


class Manifest(Struct, kw_only=True):
    """The verdict and the files of an upload.

    It is the content of manifest.json. It is written last, so an upload without one is incomplete.
    """

    schema: Literal["desklane-manifest/v1"] = "desklane-manifest/v1"
    source_sha: str | None = None
    verdict: Verdict
    dirty: bool = False
    diagnostic: bool = False
    omitted: list[OmittedRecording] | None = None
    files: list[UploadedFile]


class Durations(Struct, kw_only=True):
    """Each cell's duration in milliseconds, by lane and cell id.

    The file is committed, so that every clone works out the same shards.
    """

    schema: Literal["desklane-durations/v1"] = "desklane-durations/v1"
    lanes: dict[str, dict[str, Annotated[int, Meta(ge=0, le=2**53)]]] = {}


def numbered_runs(folder: Path) -> list[Path]:
    """Return the runs in _earlier or _reruns, the oldest first."""
    runs = [path for path in folder.glob("*") if path.name.isdecimal()]
    return sorted(runs, key=lambda path: int(path.name))


def later_reruns(bundle: Path) -> list[Path]:
    """Return the bundles of this lane's reruns that came after this bundle, the oldest first."""
    own = bundle / LANE
    reruns = [run / bundle.name for run in numbered_runs(bundle.parent / RERUNS_FOLDER)]
    since = own.stat().st_mtime_ns if own.exists() else 0
    return [r for r in reruns if (r / LANE).exists() and (r / LANE).stat().st_mtime_ns > since]


def is_upload(folder: Path) -> bool:
    """Return whether a folder is an upload. One that broke off is known only by its name."""
    if re.fullmatch(r"\d{8}T\d{6}Z-([0-9a-f]+|unknown)-[0-9a-f]{16}(-\d+)?", folder.name):
        return True
    manifest = folder / MANIFEST
    if not manifest.is_file():
        return False
    with manifest.open("rb") as file:
        return b"desklane-manifest/" in file.read(200)
