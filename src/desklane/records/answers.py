"""The records that `desklane results` prints and `desklane serve` sends.

A new field, here or in a record that these hold, also needs a number in docs/schemas/results.proto.
"""

from msgspec import Struct

from desklane.records.cells import Step
from desklane.records.failure import FailureContext, SourcePlace
from desklane.records.tree import Node


class Log(Struct, kw_only=True):
    """A log's path and its text."""

    path: str
    text: str | None = None


class Logs(Struct, kw_only=True):
    """The logs of the test, the driver and the app."""

    test: Log | None = None
    driver: Log | None = None
    app: Log | None = None


class TestSummary(Struct, kw_only=True):
    """A cell in the list. `status` is its result's test_status, or "missing" if it has none."""

    __test__ = False

    test_id: str
    status: str
    execution_time_ms: int | None = None
    lane: str
    message: str = ""
    flaky: bool = False
    is_job: bool = False
    # It left a step without its recording, and needs another run.
    evicted: bool = False


class AttemptSummary(Struct, kw_only=True):
    """One attempt of a cell that ran more than once."""

    status: str | None = None
    execution_time_ms: int | None = None
    message: str = ""
    video_path: str | None = None
    screenshot_path: str | None = None
    steps: list[Step] = []


class TestList(Struct, kw_only=True):
    """A run's cells. `problems` names unreadable records, and lanes that ran no cell or gave up."""

    __test__ = False

    tests: list[TestSummary]
    problems: list[str] = []


class TestResults(Struct, kw_only=True):
    """Everything that is known of one cell.

    Paths are absolute, except the one in `source`. `problems` lists the faults of its evidence.
    """

    __test__ = False

    test_id: str
    status: str
    execution_time_ms: int | None = None
    lane: str
    message: str = ""
    screenshot_path: str | None = None
    screenshot_size_bytes: int | None = None
    failure_context: FailureContext | None = None
    widget_state: Node | None = None
    logs: Logs
    widget_state_path: str | None = None
    video_path: str | None = None
    source: SourcePlace | None = None
    expected: str | None = None
    actual: str | None = None
    observed_behavior: str | None = None
    refusal_code: str | None = None
    rerun: str | None = None
    unavailable: dict[str, str] = {}
    problems: list[str] = []
    flaky: bool = False
    is_job: bool = False
    # All attempts in order, if there were several.
    attempts: list[AttemptSummary] = []
    exit_status: int | None = None
    evicted: bool = False
    steps: list[Step] = []
    app_errors: list[str] = []


class ErrorDetail(Struct, kw_only=True):
    """An error's code for programs, its cause and its remedy."""

    code: str
    message: str
    remedy: str


class ErrorEnvelope(Struct, kw_only=True):
    """What a program gets in the place of an answer when its request fails."""

    error: ErrorDetail
