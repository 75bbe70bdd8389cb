"""The order in which a lane's cells go to its workers."""

from collections import Counter
from collections.abc import Iterable

from desklane.messages import PlannedCell


class CellQueue:
    """The cells that wait for a worker.

    One test may be queued several times: for a retry, a repeat, or the experiment of --prove. Its
    runs never overlap. A worker takes only first runs, or only second runs, and so on, so that
    pytest never runs a test twice in one process, and a retry gets fresh fixtures.
    """

    def __init__(self, cells: Iterable[PlannedCell]) -> None:
        self._waiting = list(cells)
        self._finished_runs: Counter[str] = Counter()
        self._taken: set[str] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    def run_number(self, cell: PlannedCell) -> int:
        """Return how many times the cell's test has run so far."""
        return self._finished_runs[cell.node_id]

    def take(self, run_number: int | None = None) -> PlannedCell | None:
        """Remove and return the first cell that may start, among those with this run number."""
        for index, cell in enumerate(self._waiting):
            if cell.node_id not in self._taken and run_number in (None, self.run_number(cell)):
                self._taken.add(cell.node_id)
                return self._waiting.pop(index)
        return None

    def give_back(self, cell: PlannedCell) -> None:
        """Return a cell that was taken but never started. It is the next in line."""
        self._taken.remove(cell.node_id)
        self._waiting.insert(0, cell)

    def finish(self, cell: PlannedCell, again: PlannedCell | None = None) -> None:
        """Note that a cell's run is over, and put its next run, if any, at the back."""
        self._taken.remove(cell.node_id)
        self._finished_runs[cell.node_id] += 1
        if again:
            self._waiting.append(again)
