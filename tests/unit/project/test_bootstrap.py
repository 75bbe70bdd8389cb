"""What bootstrap asks of a machine. Stand-ins answer for the package manager."""

import shutil

import pytest
from support.projects import REPOSITORY, finished

TOOLS = ("sh", "dirname", "grep", "env", "cat")


@pytest.fixture
def bootstrap(tmp_path):
    shutil.copy(REPOSITORY / "bootstrap", tmp_path)
    for tool in TOOLS:
        (tmp_path / tool).symlink_to(shutil.which(tool))

    def run(*arguments, **scripts):
        only_xvfb_missing = 'test "$4" = xvfb || echo install ok installed'
        defaults = {"python3": "", "google-chrome": "", "dpkg-query": only_xvfb_missing}
        for name, body in (defaults | {"apt-get": 'echo "apt-get $*"; exit 1'} | scripts).items():
            if body is not None:
                (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
                (tmp_path / name).chmod(0o755)
        return finished([tmp_path / "bootstrap", *arguments], env={"PATH": str(tmp_path)})

    return run


@pytest.mark.parametrize(("user", "uses_sudo"), [(0, False), (1000, True)])
def test_it_says_what_it_installs_and_uses_sudo_unless_root(bootstrap, user, uses_sudo):
    done = bootstrap("e2e", id=f"echo {user}", sudo='echo via sudo; exec "$@"')
    assert "installing system packages: xvfb\n" in done.stdout
    assert "apt-get install" in done.stdout
    assert ("via sudo" in done.stdout) == uses_sudo
    assert (done.returncode, "couldn't install: xvfb" in done.stderr) == (3, True)


def test_without_sudo_it_prints_the_command_for_root(bootstrap):
    done = bootstrap("tests", id="echo 1000")
    assert (done.returncode, "as root, run: apt-get install xvfb" in done.stderr) == (3, True)


def test_a_machine_without_python_gets_one_first(bootstrap):
    done = bootstrap("lint", id="echo 0", python3=None, **{"dpkg-query": "exit 1"})
    assert "installing system packages: python3 python3-venv\n" in done.stdout


def test_an_old_python_and_a_wrong_command_are_refused(bootstrap):
    assert "Python 3.11 or newer" in bootstrap("e2e", python3="exit 1").stderr
    assert bootstrap("e3e").returncode == 2
