import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support.bundles import Handmade
from support.process_state import restored_process_state
from support.projects import CALC, ONE_CELL, Project

from desklane.cli import main as cli

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a module's run go to one worker. The rest go wherever there is room."""
    for item in items:
        fixtures = item._fixtureinfo.name2fixturedefs
        shared = {name for name, found in fixtures.items() if found[-1].scope == "module"}
        if shared - {"state_around_module"}:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(autouse=True, scope="session")
def as_at_a_desk():
    """A test that wants CI says so itself."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name in ("CI", "FORCE_COLOR") or name.startswith(("GITHUB_", "PYTEST_XDIST")):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True, scope="module")
def state_around_module():
    """A module's own fixtures are set up before the first test's state is saved."""
    with restored_process_state():
        yield


@pytest.fixture(autouse=True)
def state_around_test():
    with restored_process_state():
        yield


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    """Every project's path has a space and an accent in it."""
    temps = []

    def make(config=CALC, cells=ONE_CELL):
        temps.append(Path(tempfile.mkdtemp(prefix="dl", dir="/tmp")))
        project = Project(tmp_path_factory.mktemp("user") / "mon projet é", temps[-1])
        if config:
            project.write("desklane.toml", config)
            project.write_cells(cells)
            project.commit()
        return project

    yield make
    for temp in temps:
        shutil.rmtree(temp)


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture
def bundle(tmp_path):
    return Handmade(tmp_path / "native")


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs desklane in this process, for tasks that start nothing."""

    def run(*arguments, cwd=tmp_path):
        monkeypatch.chdir(cwd)
        code = cli.run(list(map(str, arguments)))
        return code, "".join(capsys.readouterr())

    return run
