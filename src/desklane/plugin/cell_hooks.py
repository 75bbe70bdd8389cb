"""The hooks that follow each cell through pytest's setup, call and teardown to its result."""

import functools
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest

from desklane.config.load import load_project
from desklane.config.model import LaneConfig, Project
from desklane.driver.action_log import ActionLog
from desklane.messages import Finished, PlannedCell
from desklane.plugin.body_checks import has_unittest_outcome, note_passed_assert, watching_body
from desklane.plugin.cell import CellAttempt
from desklane.plugin.contracts import declare
from desklane.plugin.deadline import Deadline
from desklane.plugin.failure import Comparison, FailureInfo, describe_failure
from desklane.plugin.resources import PlainPytestResources, Resources
from desklane.redaction import redact

__tracebackhide__ = True


class CellSetup(NamedTuple):
    """A cell, with its project and its time limit."""

    planned: PlannedCell
    project: Project
    timeout: float


class CellHooks:
    """Runs the tests in `cells` as cells. A lane's worker extends it to report on each attempt."""

    def __init__(self, cells: dict[str, CellSetup], resources: Resources | None = None) -> None:
        self.cells, self._resources = cells, resources
        self._running: CellAttempt | None = None
        self._deadline = Deadline()
        self._comparison: Comparison | None = None

    def attempt_at(self, item: pytest.Item) -> CellAttempt | None:
        """Return the running attempt at this test, or None if the test is no cell."""
        return self._running if item.nodeid in self.cells else None

    def before_attempt(self, item: pytest.Item) -> None:
        """Called before anything is made for an attempt."""

    def on_start(self, cell: CellAttempt) -> None:
        """Called when an attempt has its recording's folder."""

    def on_finish(self, finished: Finished) -> None:
        """Called with the result of each attempt."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if item.nodeid not in self.cells:
            return (yield)
        self.before_attempt(item)
        planned, project, timeout = self.cells[item.nodeid]
        if not self._resources:
            # pytest keeps the last few of these, and removes the older ones. Its public way to them
            # is a fixture, but a cell needs its folder before any fixture is set up.
            folders: pytest.TempPathFactory = item.config._tmp_path_factory  # type: ignore[attr-defined]
            self._resources = PlainPytestResources(folders.mktemp("desklane"))
        resources = self._resources
        self._running = CellAttempt(planned, project, resources, self._deadline)
        self.on_start(self._running)
        self._deadline.start(timeout, resources.log if resources.in_lane else None)
        with self._deadline.enforced():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if not (cell := self.attempt_at(item)):
            return (yield)
        with self._deadline.enforced():
            cell.start_unless_test_does()
            with watching_body(item, cell.session.action_log):
                yield
            if not has_unittest_outcome(item):
                cell.require_proof()
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        ActionLog.current = None
        if not (cell := self.attempt_at(item)):
            return (yield)
        try:
            # Fixtures get a moment to clean up even after a timeout.
            with self._deadline.enforced(at_least=5):
                return (yield)
        finally:
            cell.stop()

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._comparison = Comparison(op, left, right)

    def pytest_assertion_pass(self, lineno: int) -> None:
        self._comparison = None
        note_passed_assert(lineno)

    def pytest_enter_pdb(self) -> None:
        self._deadline.cancel()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if cell := self.attempt_at(item):
            self._note_outcome(cell, item, call, report)
            if cell.planned.experiment and call.when == "call" and report.failed:
                # This failure is wanted, so it must set off neither -x nor --pdb.
                report.outcome, report.longrepr, call.excinfo = "passed", None, None
            _make_safe(report)
            if report.failed and not cell.resources.in_lane:
                report.sections.append(("desklane evidence", str(cell.recording.folder)))
            if call.when == "teardown":
                self._conclude(cell)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.close()

    def close(self) -> None:
        """Conclude the cell that an interruption has cut off, and end the desktop."""
        try:
            if cell := self._running:
                cell.note_interruption()
                try:
                    cell.stop()
                finally:
                    self._conclude(cell)
        finally:
            if self._resources:
                self._resources.close()

    def _note_outcome(
        self,
        cell: CellAttempt,
        item: pytest.Item,
        call: pytest.CallInfo[None],
        report: pytest.TestReport,
    ) -> None:
        comparison, self._comparison = self._comparison, None
        cell.failure_capture.output = list(report.sections)
        # An xfail is a failure here: the contract has no row for a failure that was expected.
        if report.failed or (report.skipped and hasattr(report, "wasxfail")):
            root = cell.project.root
            found = call.excinfo and describe_failure(item, call.excinfo, comparison, root)
            cell.note_failure(
                found or FailureInfo(report.longreprtext), report.longreprtext or "failed"
            )
        elif report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
            cell.note_skip(reason.removeprefix("Skipped").removeprefix(":"))

    def _conclude(self, cell: CellAttempt) -> None:
        self._running = None
        self._deadline.cancel()
        self.on_finish(
            Finished(
                result=cell.result(),
                has_whole_recording=cell.recording.is_whole,
                desktop_fault=cell.desktop_fault,
                was_interrupted=cell.was_interrupted,
                experiment=cell.next_experiment,
            )
        )
        if cell.desktop_fault:
            cell.resources.close_desktop()


def hooks_for_plain_pytest(items: list[pytest.Item]) -> CellHooks:
    """Return the hooks for cells that may belong to any projects and lanes."""
    project_at = functools.cache(load_project)
    projects = [project_at(item.path.parent) for item in items]
    lanes = [_lane_of(item.path, project) for item, project in zip(items, projects, strict=True)]
    cells = declare(list(zip(items, projects, (lane.appearance for lane in lanes), strict=True)))
    return CellHooks(
        {
            cell.node_id: CellSetup(cell, project, lane.timeout)
            for cell, project, lane in zip(cells, projects, lanes, strict=True)
        }
    )


def _lane_of(path: Path, project: Project) -> LaneConfig:
    for lane in project.lanes.values():
        if any(path.is_relative_to(project.root / folder) for folder in lane.paths):
            return lane
    return LaneConfig(**msgspec.structs.asdict(project.desktop))


def _make_safe(report: pytest.TestReport) -> None:
    """Take the secrets out of a report, and the lone surrogates on which xdist's worker dies."""

    def safe(text: str) -> str:
        return redact(text).encode(errors="backslashreplace").decode()

    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], safe(report.longrepr[2]))
    elif report.longrepr and (text := safe(report.longreprtext)) != report.longreprtext:
        report.longrepr = text
    report.sections = [(title, safe(text)) for title, text in report.sections]
