"""The fixtures, and the hooks that run a marked test as a cell.

PYTEST_DONT_REWRITE
"""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

from desklane.errors import DesklaneError
from desklane.plugin import uncollected
from desklane.redaction import redact

if TYPE_CHECKING:
    from desklane.agent.agent import Agent
    from desklane.agent.cache import Store
    from desklane.agent.task import Executor
    from desklane.driver.app import App
    from desklane.plugin.cell import CellAttempt
    from desklane.plugin.launch import Launch

# The names under which the cells' hooks and a lane's own plugin are registered.
CELL_HOOKS, LANE_PLUGIN = "desklane-cells", "desklane-lane"
_MODULES = pytest.StashKey[list[pytest.Module]]()

pytest_plugins = ["desklane.plugin.masking"]


@pytest.fixture
def app(_desklane_apps: dict[str, "App"]) -> "App":
    """The cell's first app, freshly started, with a home of its own, on a private desktop."""
    if not _desklane_apps:
        pytest.fail("a cell takes either app or launch; launch() returns the app", pytrace=False)
    return next(iter(_desklane_apps.values()))


@pytest.fixture
def apps(_desklane_apps: dict[str, "App"]) -> dict[str, "App"]:
    """All of the cell's apps, by name."""
    return _desklane_apps


@pytest.fixture
def launch(_desklane_launch: "Launch") -> "Launch":
    """A function that starts the cell's app, with more arguments, variables or files."""
    return _desklane_launch


# A cell is known by this name, since a project may have a `launch` fixture of its own.
@pytest.fixture
def _desklane_launch(request: pytest.FixtureRequest, _desklane_apps: object) -> "Launch":
    from desklane.plugin.launch import Launch

    return Launch(_cell_of(request))


@pytest.fixture
def _desklane_apps(request: pytest.FixtureRequest) -> Iterator[dict[str, "App"]]:
    cell = _cell_of(request)
    cell.start_unless_test_does()
    yield cell.apps
    # Here, so that the apps end before the fixtures that they may rely on.
    cell.stop()


@pytest.fixture
def agent(
    request: pytest.FixtureRequest,
    agent_executor: "Executor",
    agent_store: "Store",
    _desklane_apps: dict[str, "App"],
) -> Iterator["Agent"]:
    """The agent, which carries out steps that are written in words and then replays them."""
    from desklane.agent.agent import steps_of, update_cache
    from desklane.plugin.agent_setup import new_agent

    cell = _cell_of(request)
    agent = new_agent(cell, request.node, agent_executor, agent_store)
    cell.steps = lambda: steps_of(agent)
    yield agent
    # Here, while the store's own fixture still stands.
    if not cell.was_cut_off():
        update_cache(agent)


@pytest.fixture
def agent_executor(request: pytest.FixtureRequest) -> "Executor":
    """The executor, which works out how to do a step. Override it to bring your own."""
    from desklane.plugin.agent_setup import default_executor

    return default_executor(_cell_of(request).project)


@pytest.fixture
def agent_store(request: pytest.FixtureRequest) -> "Store":
    """The store of the steps' recordings. Override it to bring your own."""
    from desklane.agent.cache import CacheFolder
    from desklane.records.flows import CACHE_FOLDER

    return CacheFolder(_cell_of(request).project.root / CACHE_FOLDER)


def _cell_of(request: pytest.FixtureRequest) -> "CellAttempt":
    runner = request.config.pluginmanager.get_plugin(CELL_HOOKS)
    cell: CellAttempt | None = runner.attempt_at(request.node) if runner else None
    if cell is None:
        pytest.fail('only a cell has an app; add @pytest.mark.cell(app="NAME")', pytrace=False)
    return cell


def pytest_make_parametrize_id(val: object, argname: str) -> str | None:
    """Keep a secret out of a test's id, which becomes the name of a folder."""
    return argname if isinstance(val, str) and redact(val) != val else None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    # Its subclasses collect doctests.
    if type(collector) is pytest.Module and report.passed:
        collector.config.stash.setdefault(_MODULES, []).append(collector)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    # From all that was collected, so that a cell's id doesn't depend on a selection.
    marked = [item for item in items if item.get_closest_marker("cell")]
    modules = config.stash.get(_MODULES, [])
    is_in_lane = config.pluginmanager.has_plugin(LANE_PLUGIN)
    if not (is_in_lane or session.testsfailed) and (
        mistakes := [*uncollected.under_plain_pytest(config, modules, items)]
    ):
        raise pytest.UsageError("\n".join(mistakes))
    yield
    if marked and not is_in_lane:
        from desklane.plugin.cell_hooks import hooks_for_plain_pytest

        try:
            config.pluginmanager.register(hooks_for_plain_pytest(marked), CELL_HOOKS)
        except DesklaneError as error:
            raise pytest.UsageError(str(error)) from None
