"""The suite's own conftest.py keeps what one test changes from the next."""

import shutil
import sys

from support.projects import REPOSITORY, finished

CHECK = """
import os, signal
import fsspec, pytest
from desklane import redaction, secret
from desklane.agent.values import Values

HERE = os.getcwd()

def change():
    secret("save")
    redaction._listeners.append(lambda new: new.value == "save" or pytest.fail("an old listener"))
    os.environ["LEFT_BEHIND"] = "1"
    del os.environ["TAKEN_AWAY"]
    os.chdir("/")
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    fsspec.filesystem("memory").pipe("/left", b"behind")
    fsspec.register_implementation("mine", fsspec.AbstractFileSystem)

def test_nothing_is_left():
    assert Values("save", {}, {}, "/home").instruction == redaction.redact("save") == "save"
    assert redaction.redact(secret("another")) == "***"
    assert ("LEFT_BEHIND" in os.environ, "TAKEN_AWAY" in os.environ) == (False, True)
    assert (os.getcwd(), signal.getsignal(signal.SIGUSR1)) == (HERE, signal.SIG_DFL)
    assert fsspec.filesystem("memory").find("/") == []
    assert "mine" not in fsspec.registry
"""
CHANGE = """
@pytest.fixture(scope="module")
def shared():
    change()

def test_by_itself():
    change()

def test_through_a_fixture(shared):
    pass
"""


def test_what_a_test_or_a_module_changes_is_put_back(tmp_path):
    shutil.copy(REPOSITORY / "tests/conftest.py", tmp_path)
    (tmp_path / "test_a.py").write_text(CHECK + CHANGE)
    (tmp_path / "test_b.py").write_text(CHECK)
    names = ["by_itself", "nothing_is_left", "through_a_fixture"]
    order = [*(f"test_a.py::test_{name}" for name in names), "test_b.py"]
    env = {"PYTHONPATH": str(REPOSITORY / "tests"), "TAKEN_AWAY": "1"}
    done = finished([sys.executable, "-m", "pytest", *order], cwd=tmp_path, env=env)
    assert (done.returncode, "4 passed" in done.stdout) == (0, True), done.output
