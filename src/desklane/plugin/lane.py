"""The plugin that the pipeline adds to a lane's pytest: it collects, waits, and runs its orders.

PYTEST_DONT_REWRITE
"""

import gc
import os
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path

import pytest

from desklane import messages
from desklane.config.load import load_project
from desklane.messages import Job, Orders
from desklane.plugin.collect import Collector
from desklane.plugin.hooks import LANE_PLUGIN, RUNNER
from desklane.records.jsonfiles import read_json, read_record
from desklane.records.output_guard import OutputGuard
from desklane.system.process.memory import reuse_freed_memory
from desklane.system.process.signals import heed_interrupts


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--desklane-handover", type=Path, help="internal to desklane")
    parser.addoption("--desklane-secrets", type=Path, help="internal to desklane")


def pytest_configure(config: pytest.Config) -> None:
    reuse_freed_memory()
    heed_interrupts()
    folder = config.option.desklane_handover
    job = read_record(folder / messages.JOB, Job)
    if not job.may_select:
        # The project's addopts stay, but for those that would leave cells out.
        config.option.keyword = config.option.markexpr = ""
        config.option.deselect = config.option.ignore = config.option.ignore_glob = None
        config.option.maxfail = 0
    elif extra := [word for word in config.args if word not in job.paths]:
        raise pytest.UsageError(f"{extra[0]} would add to the lane; choose tests with --cell or -k")
    guarding = ExitStack()
    guarding.enter_context(OutputGuard(config.option.desklane_secrets).joined())
    config.add_cleanup(guarding.close)
    collector = Collector(job, folder / messages.COLLECTION) if job.collects else None
    if collector:
        config.pluginmanager.register(collector)
    config.pluginmanager.register(_Lane(job, folder, collector), LANE_PLUGIN)


class _Lane:
    def __init__(self, job: Job, folder: Path, collector: Collector | None) -> None:
        self._job, self._folder, self._collector = job, folder, collector

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        collected = list(items)
        yield
        job, project = self._job, load_project(Path(self._job.project_root))
        if self._collector:
            self._collector.report(project, collected, items)
        messages.wait_at(self._folder / messages.ORDERS_GATE)
        # Not at the top: the pipeline is waiting for the collection.
        from desklane.plugin.runner import CellRunner
        from desklane.plugin.worker import Worker

        orders = read_record(self._folder / messages.ORDERS, Orders)
        cells = {cell.node_id: (cell, project, job.timeout) for cell in orders.cells}
        items[:] = [item for item in items if item.nodeid in cells]
        worker = Worker(Path(orders.bundle), self._folder, orders.watch, orders.switches)
        config.pluginmanager.register(CellRunner(cells, worker), RUNNER)
        worker.warm_up(orders.cells[0].appearance)
        # What is loaded by now stays for good, and needn't be searched for cycles again.
        gc.freeze()
        messages.wait_at(self._folder / messages.START_GATE)
        os.environ.update(read_json(self._folder / messages.VARIABLES))
