"""One lane: collect, build, preflight, run the cells, validate, and write its summary."""

import fnmatch
import itertools
import os
import platform
import shutil
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from desklane.desktop import DISPLAY_SERVER, PLATFORM
from desklane.errors import (
    DesklaneError,
    Interrupted,
    NotReadyError,
    UsageError,
    describe_os_error,
)
from desklane.evidence.scrubbing import scrub
from desklane.pipeline import actions_log, output
from desklane.pipeline.builds import Builds
from desklane.pipeline.pytest_runs import PYTEST_LOG, LanePytest
from desklane.pipeline.source import Source
from desklane.pipeline.terminal import say, say_result
from desklane.plugin.job import PlannedCell
from desklane.preflight.checks import Needs, Preflight
from desklane.records.cells import Environment
from desklane.records.jsonfiles import append_lines, write_json
from desklane.records.run import CASES, ENVIRONMENT, LANE, Filters, LaneInfo, RunPlan
from desklane.records.verdict import EXIT_CODES
from desklane.redaction import redact
from desklane.report.bundle import Bundle, validate_bundle
from desklane.report.merge import lone_lane
from desklane.report.summary import write_summary
from desklane.system.folders import replace_folder, scratch_folder
from desklane.system.processes import usable_workers
from desklane.text import counted, suggest

# A worker costs about as much to start as this many short cells take.
_CELLS_A_WORKER = 3
_MAX_DIRTY_PATHS = 100


@dataclass(frozen=True)
class RunContext:
    """What the lanes of a run share."""

    source: Source
    folder: Path
    builds: Builds
    workers: int | None = None
    diagnostic: bool = False
    cell_glob: str | None = None

    @property
    def plan(self) -> RunPlan:
        return RunPlan(name=self.source.project.name, lanes=list(self.source.project.lanes))


class LaneOutcome(NamedTuple):
    bundle: Bundle
    exit_code: int
    was_interrupted: bool


def run_preflight(context: RunContext, needs: Needs, folder: Path, lane: str = "") -> None:
    preflight = Preflight(context.source.project, needs, folder, lane)
    with preflight.step("source"):
        context.source.require_sound()
    preflight.check_programs()
    for app in needs.apps:
        context.builds.ensure(app, folder)
    preflight.check_desktop()


def write_environment(
    source: Source, folder: Path, began: float, error: DesklaneError | None
) -> Environment:
    record = Environment(
        platform=PLATFORM,
        display_server=DISPLAY_SERVER,
        source_sha=source.sha,
        status="error" if error else "ready",
        duration_ms=int((time.monotonic() - began) * 1000),
        message=redact(str(error or "")),
    )
    append_lines(folder / ENVIRONMENT, record)
    return record


class Lane:
    def __init__(self, context: RunContext, name: str) -> None:
        self._context, self._name = context, name
        self._source = context.source
        self._config = context.source.project.lane(name)
        self._folder = context.folder / name
        self._info = self._describe()
        self._has_bundle = False
        self._exit_code: int | None = None

    def run(self) -> LaneOutcome:
        with actions_log.folded(f"lane {self._name}"):
            say(f"lane {self._name}", "bold")
            outcome = self._run_and_judge()
        in_repository = os.path.relpath(
            self._source.project.root.resolve(), self._source.checkout.top
        )
        actions_log.annotate(outcome.bundle, PurePosixPath(in_repository))
        return outcome

    def _run_and_judge(self) -> LaneOutcome:
        was_interrupted = False
        try:
            with scratch_folder() as scratch:
                pytest = LanePytest(self._source.project, self._config, scratch)
                try:
                    self._run(pytest)
                finally:
                    pytest.learn_secrets()
            self._info.finished = True
        except Interrupted as interruption:
            if not self._has_bundle:
                raise
            was_interrupted, self._exit_code = True, interruption.exit_code
            self._info.errors.append(str(interruption))
        except OSError as error:
            if not self._has_bundle:
                raise
            self._info.errors.append(describe_os_error(error))
        write_json(self._folder / LANE, self._info)
        scrub(self._folder)
        bundle = validate_bundle(self._folder)
        write_summary(lone_lane(bundle), self._folder)
        return LaneOutcome(bundle, self._exit_code or EXIT_CODES[bundle.verdict], was_interrupted)

    def _run(self, pytest: LanePytest) -> None:
        began = time.monotonic()
        try:
            cells = self._collect(pytest)
            run_preflight(self._context, _needs_of(cells), self._folder, self._name)
        except DesklaneError as error:
            if not self._has_bundle:
                raise
            say(f"  not ready: {error.cause}", "red")
            self._exit_code = error.exit_code if isinstance(error, UsageError) else None
            write_environment(self._source, self._folder, began, error)
            return
        ready = write_environment(self._source, self._folder, began, None)
        append_lines(self._folder / CASES, *(cell.case for cell in cells))
        automatic = min(usable_workers(), max(len(cells) // _CELLS_A_WORKER, 1))
        workers = min(self._context.workers or automatic, len(cells))
        work = f"{counted(len(cells), 'cell')} on {counted(workers, 'desktop')}"
        say(f"  preflight passed in {ready.duration_ms / 1000:.1f} s; {work}")
        done = itertools.count(1)
        try:
            pytest.run(
                cells, self._folder, workers, lambda r: say_result(r, next(done), len(cells))
            )
        except DesklaneError as error:
            self._info.errors.append(str(error))
        if fault := self._source.head_fault():
            self._info.errors.append(f"at the lane's end, {fault}")
        else:
            # Tracked files only: builds and cells may well leave new ones.
            changed = [*self._info.dirty_paths, *self._source.checkout.dirty_paths(untracked="no")]
            self._info.dirty_paths = list(dict.fromkeys(changed))[:_MAX_DIRTY_PATHS]
            self._info.dirty = bool(changed)

    def _collect(self, pytest: LanePytest) -> list[PlannedCell]:
        """At a desk, a wrong mark or filter leaves the earlier bundle as it is."""
        try:
            cells = pytest.collect()
        except (NotReadyError, UsageError) as error:
            if isinstance(error, UsageError) and self._context.diagnostic:
                raise
            self._open_bundle()
            shutil.copyfile(pytest.collection_log, self._folder / PYTEST_LOG)
            raise
        cells = _select(cells, self._context.cell_glob, self._name)
        self._open_bundle()
        return cells

    def _open_bundle(self) -> None:
        replace_folder(self._folder)
        output.drop_merged_reports(self._context.folder)
        write_json(self._folder / LANE, self._info)
        self._has_bundle = True

    def _describe(self) -> LaneInfo:
        context, source = self._context, self._source
        width, height = source.project.desktop.pixels
        return LaneInfo(
            lane=self._name,
            platform=PLATFORM,
            source_sha=source.sha,
            plan=context.plan,
            ref=source.ref,
            dirty=bool(source.dirty_paths),
            dirty_paths=source.dirty_paths[:_MAX_DIRTY_PATHS],
            diagnostic=context.diagnostic,
            filters=Filters(cell=context.cell_glob),
            # A filter asks for fewer cells.
            min_cells=self._config.min_cells if context.cell_glob is None else 1,
            forbid_skips=self._config.forbid_skips,
            refusal_codes=source.project.refusal_codes,
            screen=f"{width}x{height}",
            versions={
                "desklane": version("desklane"),
                "pytest": version("pytest"),
                "python": platform.python_version(),
            },
        )


def _needs_of(cells: list[PlannedCell]) -> Needs:
    by_page = {cell.apps[0] for cell in cells if cell.case.targeting == "page"}
    by_tree = {app for cell in cells if cell.case.targeting != "page" for app in cell.apps}
    return Needs(
        apps=list(dict.fromkeys(app for cell in cells for app in cell.apps)),
        guards=any(cell.case.delivery == "background" for cell in cells),
        pages=bool(by_page),
        only_by_page=frozenset(by_page - by_tree),
    )


def _select(cells: list[PlannedCell], glob: str | None, lane: str) -> list[PlannedCell]:
    """A glob is tried on the cell's id, then on its test's name and pytest id."""
    if glob is None:
        return cells
    if by_id := [cell for cell in cells if fnmatch.fnmatchcase(cell.case.cell_id, glob)]:
        return by_id

    def matches(node_id: str) -> bool:
        name = node_id.partition("[")[0].rpartition("::")[2]
        return glob == node_id or any(fnmatch.fnmatchcase(text, glob) for text in (name, node_id))

    if by_test := [cell for cell in cells if matches(cell.node_id)]:
        return by_test
    hint = suggest(glob, [cell.case.cell_id for cell in cells])
    raise UsageError(f'--cell "{glob}" matches no cell of lane "{lane}"; {hint}')
