"""Finding which cells a lane has, and what is wrong with them.

PYTEST_DONT_REWRITE
"""

from collections.abc import Generator, Iterator

import pytest

from desklane.config.model import Project
from desklane.errors import UsageError
from desklane.messages import Collect, Collected
from desklane.plugin import uncollected
from desklane.plugin.contracts import declare, place_of
from desklane.text import shorten


class Collector:
    """Follows pytest's collection of a lane."""

    def __init__(self, request: Collect) -> None:
        self._request = request
        self._found = Collected()
        self._modules: list[pytest.Module] = []
        self._before_deselection: list[pytest.Item] = []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._config = session.config

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        # Its subclasses collect doctests.
        if type(collector) is pytest.Module:
            self._modules.append(collector)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._found.failures.append(f"{report.nodeid}\n{shorten(report.longreprtext, 3000)}")
        elif report.skipped:
            self._found.mistakes.append(
                f"{report.nodeid}: the whole file is skipped, so its cells would vanish "
                "unreported; use pytestmark = pytest.mark.skipif(...)"
            )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        self._before_deselection = list(items)
        return (yield)

    def result(self, project: Project, session: pytest.Session) -> Collected:
        """Return the lane's cells, with every mistake that would let one vanish unreported."""
        collected, selected = self._before_deselection, session.items
        found, selected_ids = self._found, {item.nodeid for item in selected}
        marked = [item for item in collected if item.get_closest_marker("cell")]
        found.mistakes += [
            f"{place_of(item)}: a hook deselects {item.name}, which would vanish unreported; "
            "skip it instead"
            for item in marked
            if item.nodeid not in selected_ids and not self._request.may_select
        ]
        if not (found.failures or found.mistakes):
            found.mistakes += self._uncollected_cells(project, collected)
        found.mistakes += [
            f"{place_of(item)}: {item.name} is in a lane but is no cell; "
            "add @pytest.mark.cell(app=...), or move it out"
            for item in selected
            if not item.get_closest_marker("cell")
        ]
        try:
            # From all of them, so that a cell's id doesn't depend on a selection.
            cells = declare([(item, project, self._request.appearance) for item in marked])
            by_node = {cell.node_id: cell for cell in cells}
            found.cells = [by_node[item.nodeid] for item in selected if item.nodeid in by_node]
            if cells and not found.cells:
                found.mistakes.append("pytest's arguments select no cell; see --list")
        except UsageError as error:
            found.mistakes.append(error.cause)
        return found

    def _uncollected_cells(self, project: Project, collected: list[pytest.Item]) -> Iterator[str]:
        for module in self._modules:
            yield from uncollected.uncollected_in_module(module, collected)
            yield from uncollected.hidden_in_module(module)
        seen = {module.path for module in self._modules}
        files = [
            file
            for file in uncollected.python_files(project, self._request.paths)
            if file not in seen
        ]
        if self._request.may_select:
            # The user's own arguments, such as --ignore, may leave test files out.
            files = [file for file in files if not uncollected.is_test_file(file, self._config)]
        yield from uncollected.cells_in_uncollected(files, collected, project.root)
