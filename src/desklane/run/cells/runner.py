"""The runner of a lane whose cells are pytest tests: it chooses the cells and the workers."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from desklane.config.model import LaneConfig
from desklane.desktop import backend_for
from desklane.errors import UsageError
from desklane.messages import PlannedCell, Requirements, WorkerConfig
from desklane.records.files import read_log
from desklane.records.jsonfiles import append_lines, write_masked
from desklane.records.output_guard import live_path
from desklane.records.run import CASES, RESULTS
from desklane.run.cells.dispatcher import Dispatcher
from desklane.run.cells.pytest_process import PYTEST_LOG
from desklane.run.cells.result_collector import ResultCollector
from desklane.run.cells.selection import choose_cells
from desklane.run.cells.worker_pool import WorkerPool
from desklane.run.context import LaneContext
from desklane.system.machine import usable_workers
from desklane.text import counted

# A worker and its desktop cost about as much to start as this many short cells take.
_CELLS_A_WORKER = 3
# A cell waits for half of its time, which a second worker on its core can use.
_CELLS_A_SHARING_WORKER = 10


class PytestRunner:
    """The `Runner` of a lane with `paths`. Its pytest begins to collect at once."""

    _results: ResultCollector
    _dispatcher: Dispatcher

    def __init__(self, lane: LaneContext, scratch: Path) -> None:
        self._lane, self._options = lane, lane.options
        if lane.options.watch and (lane.options.workers or 1) > 1:
            raise UsageError("--watch shows one desktop; leave --workers out")
        self._pool = WorkerPool(lane.project, lane.config, scratch, lane.options.pytest_arguments)
        self._cells: list[PlannedCell] = []
        self._max_failures = 0

    def plan(self) -> Requirements:
        lane, options, collected = self._lane, self._options, self._pool.collect()
        self._max_failures = collected.max_failures
        self._cells, of_all_shards = choose_cells(collected.cells, lane.project, lane.name, options)
        if lane.info.shard:
            lane.info.shard.planned = of_all_shards
        retries = lane.config.retries if options.retries is None else options.retries
        self._results = ResultCollector(self._cells, lane.folder, retries, lane.output)
        self._size = min(self._wanted_workers(), len({cell.node_id for cell in self._cells}))
        return _requirements_of(self._cells, lane.config)

    def _wanted_workers(self) -> int:
        if backend_for(self._lane.config).is_attached:
            return 1
        if self._options.watch or self._options.pytest_arguments:
            return self._options.workers or 1
        tests = len({cell.node_id for cell in self._cells})
        one_a_core = min(usable_workers(), tests // _CELLS_A_WORKER)
        two_a_core = min(usable_workers(per_core=2), tests // _CELLS_A_SHARING_WORKER)
        return self._options.workers or max(1, one_a_core, two_a_core)

    @property
    def desktops(self) -> int:
        return min(self._size, len(self._results.pending))

    def describe(self) -> str:
        return f"{counted(len(self._cells), 'cell')} on {counted(self.desktops, 'desktop')}"

    def check_desktop(self, requirements: Requirements, variables: dict[str, str]) -> None:
        lane = self._lane
        # The log began before there was a bundle. With this link, even a killed run keeps it.
        if (live := live_path(saved := lane.folder / PYTEST_LOG)) != saved:
            with suppress(OSError):
                live.hardlink_to(self._pool.log)
        config = WorkerConfig(
            index=0,
            bundle=str(lane.folder),
            appearance=lane.config.appearance,
            variables=variables,
            watch=lane.viewer.config if lane.viewer else None,
            cell_options=self._options.cell_options,
        )
        size, max_failures = max(self._size, 1), self._max_failures
        self._dispatcher = Dispatcher(
            lane, self._pool, self._results, config, size=size, max_failures=max_failures
        )
        self._dispatcher.run_preflight(requirements)

    def run(self, check: Callable[[], None]) -> None:
        append_lines(self._lane.folder / CASES, *(cell.case for cell in self._cells))
        (self._lane.folder / RESULTS).touch()
        if self._lane.viewer:
            self._lane.viewer.invite(check)
        self._dispatcher.run(check)

    def close(self, bundle: Path | None) -> None:
        self._pool.stop()
        if bundle:
            write_masked(bundle / PYTEST_LOG, read_log(self._pool.log))


def _requirements_of(cells: list[PlannedCell], lane: LaneConfig) -> Requirements:
    by_page = {cell.apps[0] for cell in cells if cell.case.targeting == "page"}
    by_tree = {app for cell in cells if cell.case.targeting != "page" for app in cell.apps}
    return Requirements(
        apps=list(dict.fromkeys(app for cell in cells for app in cell.apps)),
        appearances=list(dict.fromkeys([lane.appearance, *(cell.appearance for cell in cells)])),
        guards=any(cell.case.delivery == "background" for cell in cells),
        pages=bool(by_page),
        only_by_page=frozenset(by_page - by_tree),
    )
