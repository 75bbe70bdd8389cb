"""Runs and cells that end the hard way."""

import signal
import subprocess

import pytest
from support.projects import BIN, CALC, ONE_CELL, finished, git, wait_for

from desklane.records.media import decode_video
from desklane.run.cells import dispatcher

HANG = """
@pytest.mark.cell(app="calc")
def test_hang(app):
    subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600"], start_new_session=True)
    open(os.environ["TMPDIR"] + "/hanging", "w").close()
    time.sleep(600)
"""


def start_hanging(project, *command):
    project.write("noxfile.py", "from desklane.sessions import *")
    run = subprocess.Popen([BIN / command[0], *command[1:]], cwd=project.root, env=project.env)
    wait_for((project.temp / "hanging").exists)
    return run


@pytest.mark.parametrize(
    ("command", "number"),
    [(["desklane", "e2e"], signal.SIGINT), (["nox", "-s", "e2e"], signal.SIGTERM)],
    ids=["ctrl-c", "sigterm-to-nox"],
)
def test_a_signal_leaves_a_report_and_a_clip_that_plays(new_project, command, number):
    project = new_project(cells=ONE_CELL + HANG)
    run = start_hanging(project, *command)
    run.send_signal(number)
    assert run.wait(60) == 128 + number
    assert project.leftovers() == []
    assert f"interrupted by {number.name}" in (project.bundle().parent / "summary.md").read_text()
    assert project.results()["calc-seven"]["test_status"] == "pass"
    (clip,) = project.bundle().glob("recordings/calc-hang-*/recording.mp4")
    assert decode_video(clip).frame_count > 0


SIGNALLED_WITHIN = """
import pkgutil, signal, sys
from desklane.cli.main import run

owner, name = pkgutil.resolve_name(sys.argv[1]), sys.argv[2]
original = getattr(owner, name)

def signalled(*arguments):
    setattr(owner, name, original)
    signal.raise_signal(signal.SIGTERM)
    return original(*arguments)

setattr(owner, name, signalled)
sys.exit(run(sys.argv[3:]))
"""


@pytest.mark.parametrize(
    ("owner", "function", "task"),
    [
        ("cells.result_collector", "say_result", "e2e"),
        ("lane", "validate_bundle", "lane native"),
        ("run_folder", "write_all_reports", "e2e"),
    ],
)
def test_a_signal_amid_the_bookkeeping_loses_nothing(new_project, owner, function, task):
    project = new_project(cells=ONE_CELL)
    within = [BIN / "python", "-c", SIGNALLED_WITHIN, f"desklane.run.{owner}", function]
    run = project.run(*within, *task.split())
    assert run.returncode == 128 + signal.SIGTERM
    assert "Traceback" not in run.output
    assert project.results()["calc-seven"]["test_status"] == "pass"
    (page,) = project.bundle().parent.rglob("report.html")
    assert "calc-seven" in page.read_text()


CUT_SHORT_LAUNCH = """
def interrupted(*_):
    raise KeyboardInterrupt

@pytest.fixture(autouse=True)
def cut_short(monkeypatch):
    monkeypatch.setattr("desklane.driver.app_process.variables_for", interrupted)
"""


def test_a_signal_while_an_app_is_launched_leaves_no_home(new_project):
    project = new_project(cells=ONE_CELL + CUT_SHORT_LAUNCH)
    assert project.desklane("e2e").returncode != 0
    assert project.results()["calc-seven"]["message"] == "the run was interrupted during this cell"
    assert project.leftovers() == []


def test_after_sigkill_nothing_is_left_and_the_remains_are_invalid(new_project):
    project = new_project(cells=ONE_CELL + HANG)
    run = start_hanging(project, "nox", "-s", "e2e", "--", "--ref", "HEAD")
    assert any("Xvfb" in leftover for leftover in project.leftovers())
    run.kill()
    run.wait()
    wait_for(lambda: not project.leftovers())
    assert len(git(project.root, "worktree", "list").splitlines()) == 1
    assert project.desklane("validate", project.bundle()).returncode == 4
    assert project.desklane("lane", "native", "--cell", "test_seven").returncode == 0


def test_a_cell_past_its_timeout_fails_with_its_evidence(new_project):
    in_teardown = """
@pytest.fixture
def slow():
    yield
    time.sleep(600)

@pytest.mark.cell(app="calc")
def test_teardown(app, slow):
    assert app.pid
"""
    project = new_project(CALC + "timeout = 8", HANG + in_teardown)
    assert project.desklane("e2e", "--workers", "2").returncode == 1
    for result in (project.results()[name] for name in ("calc-hang", "calc-teardown")):
        assert "timed out after 8 s" in result["message"]
        assert "video" in result["evidence"]
    assert project.leftovers() == []


def test_an_alarm_that_another_thread_takes_rings_again():
    script = """
import signal, time
from desklane.plugin.deadline import Deadline
deadline = Deadline()
deadline.start(0.1, None)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
with deadline.enforced():
    signal.sigwait([signal.SIGALRM])
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    time.sleep(15)
"""
    assert "the cell timed out" in finished([BIN / "python", "-c", script]).stderr


def test_a_cell_deaf_to_its_timeout_is_ended(new_project):
    deaf = """
        @pytest.fixture
        def deaf():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
            time.sleep(600)

        @pytest.mark.cell(app="calc")
        def test_deaf(deaf, app): ...
    """
    project = new_project(CALC + "timeout = 1", deaf)
    project.write("conftest.py", "from desklane.plugin import deadline\ndeadline.GRACE_SECONDS = 1")
    assert project.desklane("e2e").returncode == 1
    assert "timed out and didn't stop" in project.results()["calc-deaf"]["message"]


def test_a_thread_left_running_does_not_hang_the_lane(new_project, command, monkeypatch):
    thread = "    import threading; threading.Thread(target=threading.Event().wait).start()\n"
    project = new_project(cells=ONE_CELL + thread)
    monkeypatch.setattr(dispatcher, "_SECONDS_TO_EXIT", 1)
    code, printed = command("e2e", cwd=project.root)
    assert (code, "make it a daemon" in printed) == (4, True)
