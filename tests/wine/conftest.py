import ctypes
import os

import pytest
from distlib.scripts import ScriptMaker


@pytest.fixture(autouse=True, scope="session")
def as_at_a_desk():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CI", "GITHUB_ACTIONS", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def git_and_ffmpeg(tmp_path_factory):
    """On Windows itself, they are its own."""
    with pytest.MonkeyPatch.context() as patch:
        if hasattr(ctypes.cdll.ntdll, "wine_get_version"):
            maker = ScriptMaker(None, str(folder := tmp_path_factory.mktemp("bin")))
            maker.variants = {""}
            maker.make_multiple([f"{name} = host_program:main" for name in ("git", "ffmpeg")])
            patch.setenv("PATH", f"{folder};{os.environ['PATH']}")
        yield
