import signal
import subprocess
import sys

import psutil
import pytest
from support.projects import wait_for

from desklane.errors import NotReadyError
from desklane.system.process.managed import ManagedProcess

# Children that leave the group and the session, hide their environment, ignore SIGTERM, or stop.
ESCAPE_ARTISTS = """
    setsid -f env -i sleep 600
    (trap '' TERM; exec sleep 600) &
    sleep 600 & kill -STOP $!
    exec sleep 600
"""
OWNER = f"""
import sys, time
from pathlib import Path
from desklane.system.process.managed import ManagedProcess
kept = ManagedProcess(["sh", "-c", {ESCAPE_ARTISTS!r}], remove=[Path(sys.argv[1])], grace=0.2)
time.sleep(600)
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_nothing_survives_a_killed_owner_and_a_bystander_does(tmp_path):
    (tmp_path / "home/locked").mkdir(parents=True)
    (tmp_path / "home/locked/file").touch()
    (tmp_path / "home/locked").chmod(0o500)
    bystander = subprocess.Popen(["sleep", "600"])
    owner = subprocess.Popen([sys.executable, "-c", OWNER, tmp_path / "home"])
    try:
        descendants = psutil.Process(owner.pid).children
        wait_for(lambda: len(descendants(recursive=True)) == 6)
        started = descendants(recursive=True)
        owner.kill()
        wait_for(lambda: all(map(has_ended, started)) and not (tmp_path / "home").exists())
        assert bystander.poll() is None
    finally:
        for process in (owner, bystander):
            process.kill()
            process.wait()


def test_it_tells_how_the_command_ended(tmp_path):
    with ManagedProcess(
        ["sh", "-c", "echo last words; kill -SEGV $$"], log=tmp_path / "log"
    ) as kept:
        assert kept.wait(60) == -signal.SIGSEGV
        assert (kept.describe_exit(), kept.last_output()) == ("exited with SIGSEGV", "last words")


def test_what_a_launcher_leaves_behind_is_still_managed():
    with ManagedProcess(["setsid", "-f", "sleep", "600"]) as kept:
        assert kept.wait(60) == 0
        assert not kept.is_empty()
        (orphan,) = map(psutil.Process, kept.pids())
    assert has_ended(orphan)


def test_a_script_with_windows_line_endings_gets_its_remedy(tmp_path):
    (tmp_path / "app").write_bytes(b"#!/bin/sh\r\nexit 0\r\n")
    (tmp_path / "app").chmod(0o755)
    with pytest.raises(NotReadyError, match="LF line endings"):
        ManagedProcess([str(tmp_path / "app")])


def test_without_a_subreaper_orphans_are_still_found_and_ended(monkeypatch):
    """The way of macOS, which needs nothing that Linux lacks."""
    monkeypatch.setattr("desklane.system.process.posix_tree.IS_LINUX", False)
    # One keeps only the mark, and the other only the session.
    leave = "setsid -f sleep 600; (trap '' TERM; exec env -i sleep 600) &"
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            with ManagedProcess(["sh", "-c", leave], grace=0.2) as kept:
                assert kept.wait(60) == 0
                wait_for(lambda: len(kept.pids()) == 2)
                orphans = list(map(psutil.Process, kept.pids()))
                assert all(orphan.pid in kept for orphan in orphans)
                assert (bystander.pid in kept, kept.is_empty(0.3)) == (False, False)
            assert all(map(has_ended, orphans))
            with ManagedProcess(["true"]) as kept:
                assert kept.is_empty(60)
            assert bystander.poll() is None
        finally:
            bystander.kill()
