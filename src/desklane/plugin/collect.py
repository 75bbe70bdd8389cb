"""Telling the pipeline which cells a lane has, and what is wrong with them.

PYTEST_DONT_REWRITE
"""

from collections.abc import Iterator
from pathlib import Path

import pytest

from desklane.config.model import Project
from desklane.errors import UsageError
from desklane.messages import Collection, Job
from desklane.plugin import uncollected
from desklane.plugin.contracts import declare, place_of
from desklane.records.jsonfiles import write_json
from desklane.text import shorten


class Collector:
    def __init__(self, job: Job, answer: Path) -> None:
        self._job, self._answer = job, answer
        self._found = Collection()
        self._modules: list[pytest.Module] = []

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

    def report(
        self, project: Project, collected: list[pytest.Item], kept: list[pytest.Item]
    ) -> None:
        """`kept` are those that no hook or option has deselected."""
        found, kept_ids = self._found, {item.nodeid for item in kept}
        marked = [item for item in collected if item.get_closest_marker("cell")]
        found.mistakes += [
            f"{place_of(item)}: a hook deselects {item.name}, which would vanish unreported; "
            "skip it instead"
            for item in marked
            if item.nodeid not in kept_ids and not self._job.may_select
        ]
        if not (found.failures or found.mistakes):
            found.mistakes += self._unseen_cells(project, collected)
        found.mistakes += [
            f"{place_of(item)}: {item.name} is in a lane but is no cell; "
            "add @pytest.mark.cell(app=...), or move it out"
            for item in kept
            if not item.get_closest_marker("cell")
        ]
        try:
            # From all of them, so that a cell's id doesn't depend on a selection.
            cells = declare([(item, project, self._job.appearance) for item in marked])
            by_node = {cell.node_id: cell for cell in cells}
            found.cells = [by_node[item.nodeid] for item in kept if item.nodeid in by_node]
            if cells and not found.cells:
                found.mistakes.append("pytest's arguments select no cell; see --list")
        except UsageError as error:
            found.mistakes.append(error.cause)
        write_json(self._answer, found)

    def _unseen_cells(self, project: Project, collected: list[pytest.Item]) -> Iterator[str]:
        for module in self._modules:
            yield from uncollected.uncollected_in_module(module, collected)
            yield from uncollected.hidden_in_module(module)
        seen = {module.path for module in self._modules}
        files = [
            file for file in uncollected.python_files(project, self._job.paths) if file not in seen
        ]
        if self._job.may_select:
            # The user's own arguments, such as --ignore, may leave test files out.
            files = [file for file in files if not uncollected.is_test_file(file, self._config)]
        yield from uncollected.cells_in_uncollected(files, collected, project.root)
