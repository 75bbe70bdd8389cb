"""Follows each cell through pytest's set-up, call and teardown, and writes its result."""

import functools
import os
from collections.abc import Generator
from pathlib import Path
from typing import Self

import msgspec
import pytest

from desklane.config.load import load_project
from desklane.config.model import LaneConfig, Project
from desklane.driver.action_log import ActionLog
from desklane.messages import Began, Ended, Paused, PlannedCell
from desklane.plugin.assertion_checks import note_passed_assert
from desklane.plugin.body_checks import has_unittest_outcome, watching_body
from desklane.plugin.cell import CellRun
from desklane.plugin.contracts import declare
from desklane.plugin.deadline import Deadline
from desklane.plugin.failure_info import Comparison, FailureInfo, blame
from desklane.plugin.worker import Worker
from desklane.redaction import redact

__tracebackhide__ = True


class CellRunner:
    def __init__(
        self, cells: dict[str, tuple[PlannedCell, Project, float]], worker: Worker | None
    ) -> None:
        self._cells, self._worker = cells, worker
        self._running: CellRun | None = None
        self._deadline = Deadline()
        self._comparison: Comparison | None = None

    @classmethod
    def for_plain_pytest(cls, items: list[pytest.Item]) -> Self:
        project_at = functools.cache(load_project)
        projects = [project_at(item.path.parent) for item in items]
        lanes = [_lane_of(item.path, p) for item, p in zip(items, projects, strict=True)]
        planned = declare(
            list(zip(items, projects, (lane.appearance for lane in lanes), strict=True))
        )
        cells = {
            cell.node_id: (cell, project, lane.timeout)
            for cell, project, lane in zip(planned, projects, lanes, strict=True)
        }
        return cls(cells, None)

    def run_of(self, item: pytest.Item) -> CellRun | None:
        return self._running if item.nodeid in self._cells else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if item.nodeid not in self._cells:
            return (yield)
        planned, project, timeout = self._cells[item.nodeid]
        if not self._worker:
            # pytest keeps the last few of these, and removes the older ones. Its public way to them
            # is a fixture, but a cell needs its folder before any fixture is set up.
            folders: pytest.TempPathFactory = item.config._tmp_path_factory  # type: ignore[attr-defined]
            self._worker = Worker(folders.mktemp("desklane"))
        folder = self._worker.next_recording_folder(planned.case.cell_id)
        self._worker.tell(Began(planned.case.cell_id, os.getpid(), folder.name))
        self._running = CellRun(planned, project, self._worker, self._deadline, folder)
        self._deadline.start(timeout, self._worker.log if self._worker.in_lane else None)
        with self._deadline.enforced():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if not (cell := self.run_of(item)):
            return (yield)
        with self._deadline.enforced():
            cell.start()
            with watching_body(item, cell.scene.action_log):
                yield
            if not has_unittest_outcome(item):
                cell.require_proof()
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        ActionLog.current = None
        if not (cell := self.run_of(item)):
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
        if self._running:
            self._running.worker.tell(Paused(self._running.planned.case.cell_id, ""))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if cell := self.run_of(item):
            self._note_outcome(cell, item, call, report)
            if cell.planned.experiment and call.when == "call" and report.failed:
                # This failure is wanted, so it must set off neither -x nor --pdb.
                report.outcome, report.longrepr, call.excinfo = "passed", None, None
            _make_safe(report)
            if report.failed and not cell.worker.in_lane:
                report.sections.append(("desklane evidence", str(cell.recording.folder)))
            if call.when == "teardown":
                self._conclude(cell)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        try:
            if cell := self._running:
                cell.note_interruption()
                try:
                    cell.stop()
                finally:
                    self._conclude(cell)
        finally:
            if self._worker:
                self._worker.close()

    def _note_outcome(
        self,
        cell: CellRun,
        item: pytest.Item,
        call: pytest.CallInfo[None],
        report: pytest.TestReport,
    ) -> None:
        comparison, self._comparison = self._comparison, None
        cell.failure_capture.output = list(report.sections)
        # An xfail is a failure here: the contract has no row for a failure that was expected.
        if report.failed or (report.skipped and hasattr(report, "wasxfail")):
            root = self._cells[item.nodeid][1].root
            found = call.excinfo and blame(item, call.excinfo, comparison, root)
            cell.note_failure(
                found or FailureInfo(report.longreprtext), report.longreprtext or "failed"
            )
        elif report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
            cell.note_skip(reason.removeprefix("Skipped").removeprefix(":"))

    def _conclude(self, cell: CellRun) -> None:
        self._running = None
        self._deadline.cancel()
        result = cell.result()
        cell.worker.tell(
            Ended(
                result,
                cell.recording.is_whole,
                cell.desktop_fault,
                cell.was_interrupted,
                cell.next_experiment,
            )
        )
        if cell.desktop_fault:
            cell.worker.close()


def _lane_of(path: Path, project: Project) -> LaneConfig:
    for lane in project.lanes.values():
        if any(path.is_relative_to(project.root / folder) for folder in lane.paths):
            return lane
    return LaneConfig(**msgspec.structs.asdict(project.desktop))


def _make_safe(report: pytest.TestReport) -> None:
    """Without secrets, and without lone surrogates, on which xdist's worker would die."""

    def safe(text: str) -> str:
        return redact(text).encode(errors="backslashreplace").decode()

    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], safe(report.longrepr[2]))
    elif report.longrepr and (text := safe(report.longreprtext)) != report.longreprtext:
        report.longrepr = text
    report.sections = [(title, safe(text)) for title, text in report.sections]
