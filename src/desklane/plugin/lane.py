"""The plugin that the pipeline adds to a lane's pytest: it collects, or runs what was planned.

PYTEST_DONT_REWRITE
"""

from collections.abc import Generator
from pathlib import Path

import pytest

from desklane.config.load import load_project
from desklane.errors import UsageError
from desklane.plugin.declare import declare, place_of
from desklane.plugin.hooks import LANE_PLUGIN, RUNNER
from desklane.plugin.job import Collection, Job
from desklane.plugin.unseen import unseen_cells
from desklane.records.jsonfiles import append_lines, read_record, write_json
from desklane.redaction import tell_of_secrets
from desklane.text import shorten


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--desklane-job", type=Path, help="internal to desklane")


def pytest_configure(config: pytest.Config) -> None:
    # The project's addopts stay, but for those that would leave cells out.
    config.option.keyword = config.option.markexpr = ""
    config.option.deselect = config.option.ignore = config.option.ignore_glob = None
    config.option.maxfail = 0
    job = read_record(config.option.desklane_job, Job)
    tell_of_secrets(lambda value: append_lines(Path(job.secrets_file), value))
    config.pluginmanager.register(_Collect(job) if job.collection_file else _Run(job), LANE_PLUGIN)


class _Collect:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._found = Collection()
        self._modules: list[pytest.Module] = []

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._modules.append(collector)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        collected = list(items)
        yield
        kept = set(items)
        self._found.mistakes += [
            f"{place_of(item)}: a hook deselects {item.name}, which would vanish unreported; "
            "skip it instead"
            for item in collected
            if item not in kept and item.get_closest_marker("cell")
        ]
        if not (self._found.failures or self._found.mistakes):
            self._found.mistakes += [
                f"{module.nodeid}: {name} is marked as a cell, but pytest doesn't collect it; "
                "name a test test_*, and its class Test* with no __init__"
                for module in self._modules
                for name in unseen_cells(module.obj, collected)
            ]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._found.failures.append(f"{report.nodeid}\n{shorten(report.longreprtext, 3000)}")
        elif report.skipped:
            self._found.mistakes.append(
                f"{report.nodeid}: the whole file is skipped, so its cells would vanish "
                "unreported; use pytestmark = pytest.mark.skipif(...)"
            )

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        project = load_project(Path(self._job.project_root))
        self._found.mistakes += [
            f"{place_of(item)}: {item.name} is in a lane but is no cell; "
            "add @pytest.mark.cell(app=...), or move it out"
            for item in session.items
            if not item.get_closest_marker("cell")
        ]
        try:
            marked = [item for item in session.items if item.get_closest_marker("cell")]
            self._found.cells = declare([(item, project) for item in marked])
        except UsageError as error:
            self._found.mistakes.append(error.cause)
        write_json(Path(self._job.collection_file), self._found)


class _Run:
    def __init__(self, job: Job) -> None:
        self._job = job

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        # Not at the top: collecting has no use for the driver.
        from desklane.plugin.runner import CellRunner
        from desklane.plugin.worker import Worker

        yield
        job, project = self._job, load_project(Path(self._job.project_root))
        cells = {cell.node_id: (cell, project, job.timeout) for cell in job.cells}
        items[:] = [item for item in items if item.nodeid in cells]
        runner = CellRunner(cells, Worker(Path(job.bundle), in_lane=True))
        config.pluginmanager.register(runner, RUNNER)
