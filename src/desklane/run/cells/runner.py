"""The work of a lane whose cells are pytest tests."""

from collections.abc import Generator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from desklane.config.model import LaneConfig, Project
from desklane.config.options import LaneOptions
from desklane.desktop import backend_for, missing_programs
from desklane.errors import UsageError
from desklane.messages import PlannedCell
from desklane.preflight.needs import Needs
from desklane.records.jsonfiles import append_lines
from desklane.records.run import CASES, RESULTS
from desklane.run.cells.pytest_process import LanePytest
from desklane.run.cells.result_collector import Tally
from desklane.run.cells.selection import select
from desklane.run.shards import share_of
from desklane.run.viewer import Watching
from desklane.system.machine import usable_workers
from desklane.text import counted

if TYPE_CHECKING:
    from desklane.preflight.trial import PreflightDesktop
    from desklane.run.cells.worker_pool import Rounds
    from desklane.run.lane import Lane

# A worker costs about as much to start as this many short cells take.
_CELLS_A_WORKER = 3
# A cell waits for half of its time, which a second worker on its core can use.
_CELLS_A_SHARING_WORKER = 10
_NEEDED_SOON = (
    "desklane.run.cells.worker_pool",
    "desklane.preflight.checks",
    "desklane.evidence.encoder",
)


def choose_cells(
    pytest: LanePytest, project: Project, lane: str, options: LaneOptions
) -> tuple[list[PlannedCell], list[str]]:
    """Those to run, and the ids of those that all shards together run."""
    cells = select(pytest.collect(), options, lane)
    ids = [cell.case.cell_id for cell in cells]
    ours = set(share_of(project, lane, ids, options.shard) if options.shard else ids)
    return [cell for cell in cells if cell.case.cell_id in ours], ids


class CellsRunner:
    def __init__(self, lane: "Lane", scratch: Path) -> None:
        self._lane, self._scratch, self._options = lane, scratch, lane.options
        if lane.options.watch and (lane.options.workers or 1) > 1:
            raise UsageError("--watch shows one desktop; leave --workers out")
        self._pytest = LanePytest(lane.project, lane.config, scratch, lane.options.pytest_arguments)
        self._cells: list[PlannedCell] = []
        self._rounds: Rounds | None = None
        self._watching: Watching | None = None
        self._trial: PreflightDesktop | None = None

    def plan(self) -> None:
        lane = self._lane
        with suppress(ImportError):  # The preflight says what is missing.
            self._get_ahead(lane.config)
        self._cells, planned = choose_cells(self._pytest, lane.project, lane.name, self._options)
        if lane.info.shard:
            lane.info.shard.planned = planned

    def _get_ahead(self, config: LaneConfig) -> None:
        """While pytest collects, this process has nothing better to do."""
        from desklane.preflight.trial import PreflightDesktop

        for module in _NEEDED_SOON:
            import_module(module)
        if not (missing_programs(config.appearance) or backend_for(config).is_attached):
            self._trial = PreflightDesktop(config.appearance)
            self._trial.start()

    def prepare(self) -> Needs:
        from desklane.run.cells.worker_pool import Rounds

        lane, options = self._lane, self._options
        if options.watch:
            self._watching = Watching(self._scratch, pauses_on_failure=options.pause_on_failure)
        if self._cells:
            retries = lane.config.retries if options.retries is None else options.retries
            self._rounds = Rounds(
                self._pytest,
                lane.config,
                Tally(self._cells, lane.folder, retries, lane.voice),
                lane.folder,
                self._workers(),
                self._watching,
                options.switches,
                is_by_hand=bool(options.pytest_arguments),
            )
        return _needs_of(self._cells, lane.config)._replace(watch=options.watch, trial=self._trial)

    def _workers(self) -> int:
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
        return self._rounds.desktops if self._rounds else 0

    def describe(self) -> str:
        return f"{counted(len(self._cells), 'cell')} on {counted(self.desktops, 'desktop')}"

    def run(self, variables: dict[str, str]) -> Generator[None]:
        append_lines(self._lane.folder / CASES, *(cell.case for cell in self._cells))
        (self._lane.folder / RESULTS).touch()
        if self._watching:
            yield from self._watching.invite()
        if self._rounds:
            yield from self._rounds.run(variables, self._lane.check_early)

    def interrupt(self) -> None:
        if self._rounds:
            self._rounds.interrupt()

    def close(self, bundle: Path | None) -> None:
        self._pytest.stop()
        if self._trial:
            self._trial.close()
        if self._watching:
            self._watching.close()
        if bundle:
            self._pytest.keep_log(bundle)


def _needs_of(cells: list[PlannedCell], lane: LaneConfig) -> Needs:
    by_page = {cell.apps[0] for cell in cells if cell.case.targeting == "page"}
    by_tree = {app for cell in cells if cell.case.targeting != "page" for app in cell.apps}
    return Needs(
        apps=list(dict.fromkeys(app for cell in cells for app in cell.apps)),
        appearances=list(dict.fromkeys([lane.appearance, *(cell.appearance for cell in cells)])),
        guards=any(cell.case.delivery == "background" for cell in cells),
        pages=bool(by_page),
        only_by_page=frozenset(by_page - by_tree),
    )
