"""The `app` and `apps` fixtures, and the hooks that run a marked test as a cell.

PYTEST_DONT_REWRITE
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pytest

from desklane.errors import DesklaneError
from desklane.redaction import redact

if TYPE_CHECKING:
    from desklane.driver.app import App

# The names under which the cells' runner and a lane's own plugin are registered.
RUNNER, LANE_PLUGIN = "desklane-cells", "desklane-lane"


@pytest.fixture
def app(request: pytest.FixtureRequest) -> Iterator["App"]:
    """The cell's first app: freshly started, with a home of its own, on a private desktop."""
    with _started(request) as started:
        yield next(iter(started.values()))


@pytest.fixture
def apps(request: pytest.FixtureRequest) -> Iterator[dict[str, "App"]]:
    """All of the cell's apps, by name."""
    with _started(request) as started:
        yield started


@contextmanager
def _started(request: pytest.FixtureRequest) -> Iterator[dict[str, "App"]]:
    runner = request.config.pluginmanager.get_plugin(RUNNER)
    cell = runner.run_of(request.node) if runner else None
    if cell is None:
        pytest.fail('only a cell has an app; add @pytest.mark.cell(app="NAME")', pytrace=False)
    yield cell.start()
    # Here, so that the apps end before the fixtures that they may rely on.
    cell.stop()


def pytest_make_parametrize_id(val: object, argname: str) -> str | None:
    """A test's id becomes a cell's id and a folder's name, where nothing can mask it later."""
    return argname if isinstance(val, str) and redact(val) != val else None


@contextmanager
def _as_pytest_usage_error() -> Iterator[None]:
    try:
        yield
    except DesklaneError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    # From all that was collected, so that a cell's id doesn't depend on a selection.
    marked = [item for item in items if item.get_closest_marker("cell")]
    yield
    if marked and not config.pluginmanager.has_plugin(LANE_PLUGIN):
        from desklane.plugin.runner import CellRunner

        with _as_pytest_usage_error():
            config.pluginmanager.register(CellRunner.for_plain_pytest(marked), RUNNER)
