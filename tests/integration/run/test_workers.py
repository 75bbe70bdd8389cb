"""A lane's one pytest and its workers: forked or spawned, with fixtures, plugins and a debugger."""

import signal
import subprocess
import sys
from collections import Counter

import pytest
from junitparser import JUnitXml
from support.projects import BIN, CALC, ONE_CELL, finished, wait_for

NOTE = """
import os

def note(*words):
    with open(os.environ["TMPDIR"] + "/notes", "a") as file:
        print(*words, file=file)
"""
CONFTEST = """
import logging, pytest
logging.basicConfig(level=logging.INFO)

def pytest_configure():
    note("configure", os.getpid())

def pytest_sessionfinish():
    note("finish", os.getpid())

@pytest.fixture(scope="session")
def per_session(tmp_path_factory, worker_id):
    tmp_path_factory.mktemp("one-a-worker", numbered=False)
    note("session", os.getpid(), worker_id)
    yield
    note("session-end", os.getpid())

@pytest.fixture(scope="module")
def per_module(per_session):
    note("module", os.getpid())
    yield
    note("module-end", os.getpid())
"""
CELLS = """
import logging

@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("n", range(5))
def test_n(app, per_module, record_property, n):
    record_property("with a key that JSON lacks", {(n, n): n})
    note("cell", os.getpid(), n)
    print("printed by", n)
    logging.info("logged by %s", n)
    tries = open(os.environ["TMPDIR"] + "/notes").read().count(f" {n}\\n")
    assert app.pid and (n != 1 or tries > 1)
"""


def notes(project, kind):
    lines = (project.temp / "notes").read_text().splitlines()
    return [words[1:] for words in map(str.split, lines) if words[0] == kind]


def pids(project, kind):
    return Counter(words[0] for words in notes(project, kind))


@pytest.fixture(scope="module", params=["forked", "spawned"])
def run(request, new_project):
    """Five cells on two workers, of which one passes at its retry."""
    project = new_project(CALC + "retries = 1", NOTE + CELLS)
    thread = (
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"
    )
    project.write("conftest.py", NOTE + CONFTEST + (thread if request.param == "spawned" else ""))
    project.write("pytest.ini", "[pytest]\naddopts = -n 3 --junitxml=own.xml")
    project.shim(
        "Xvfb", 'case "$*" in *-displayfd*) echo xvfb 0 >> $TMPDIR/notes;; esac\nexec $REAL "$@"'
    )
    done = project.desklane("lane", "native", "--workers", "2")
    assert done.returncode == 0, done.output
    project.is_forked = request.param == "forked"
    return project


def test_pytest_starts_once_unless_its_collection_started_a_thread(run):
    assert len(pids(run, "cell")) == 3
    assert len(notes(run, "configure")) == (1 if run.is_forked else 3)
    assert pids(run, "finish") == pids(run, "configure")
    assert run.leftovers() == []


def test_the_preflight_has_no_desktop_of_its_own(run):
    assert len(notes(run, "xvfb")) == 3


def test_each_worker_sets_shared_fixtures_up_and_down_once(run):
    once_each = dict.fromkeys(pids(run, "cell"), 1)
    for kind in ("session", "module", "module-end", "session-end"):
        assert pids(run, kind) == once_each, kind
    assert {name for _, name in notes(run, "session")} == {"gw0", "gw1"}


def test_a_retry_gets_a_new_worker(run):
    first, retry = (pid for pid, n in notes(run, "cell") if n == "1")
    assert (first != retry, pids(run, "cell")[retry]) == (True, 1)
    assert run.results()["calc-n-1"]["flaky"] is True


def test_a_failure_has_its_own_output_and_no_other_workers(run):
    failure = run.results()["calc-n-1"]["attempts"][0]["failure"]
    log = (run.bundle() / failure["logs"]["test"]).read_text()
    assert ("printed by 1" in log, "INFO:root:logged by 1" in log) == (True, True)
    assert not any(f"by {n}" in log for n in (0, 2, 3, 4))


def test_pytests_own_reports_cover_every_worker(run):
    log = (run.bundle() / "pytest.log").read_text()
    assert (log.count("PASSED"), "printed by 1" in log) == (5, True)
    if run.is_forked:
        (suite,) = JUnitXml.fromfile(str(run.root / "own.xml"))
        assert (suite.tests, suite.failures) == (6, 1)


def test_the_debugger_gets_the_keyboard_and_leaving_it_skips_the_rest(new_project):
    failing = """
@pytest.mark.cell(app="calc")
def test_first(app):
    print("shown at once")
    answer = 41
    assert answer == app.pid
"""
    project = new_project(cells=failing + ONE_CELL)
    command = [BIN / "desklane", "lane", "native", "--", "-s", "--pdb"]
    done = finished(command, cwd=project.root, env=project.env, input="p answer * 1001\nq\n")
    assert (done.returncode, "41041" in done.stdout) == (1, True), done.output
    assert done.stdout.index("shown at once") < done.stdout.index("(Pdb)")
    assert [result["test_status"] for result in project.results().values()] == ["fail", "skip"]


def test_what_a_dead_worker_left_running_ends_before_the_next_cell(new_project):
    cells = """
import psutil

@pytest.mark.cell(app="calc")
def test_dies(app):
    open("server.pid", "w").write(str(subprocess.Popen(["sleep", "600"]).pid))
    os._exit(7)

@pytest.mark.cell(app="calc")
def test_next(app):
    expect.poll(lambda: psutil.pid_exists(int(open("server.pid").read()))).to_be(False)

@pytest.mark.cell(app="calc")
def test_kills_the_parent(app):
    os.kill(os.getppid(), signal.SIGKILL)
    signal.pause()
"""
    project = new_project(cells=cells + ONE_CELL)
    done = project.desklane("lane", "native", "--workers", "1")
    assert done.returncode == 1, done.output
    results = project.results()
    assert [result["test_status"] for result in results.values()] == ["fail", "pass"] * 2
    assert "exited with status 7" in results["calc-dies"]["message"]
    assert project.leftovers() == []


def test_a_hook_that_hangs_above_the_workers_ends_the_lane(new_project, command, monkeypatch):
    project = new_project()
    hook = "def pytest_runtest_logfinish():\n    while os.getpid() == parent: signal.pause()"
    project.write("conftest.py", f"import os, signal\nparent = os.getpid()\n{hook}")
    monkeypatch.setattr("desklane.run.cells.dispatcher._SECONDS_TO_EXIT", 1)
    monkeypatch.setattr("desklane.run.cells.worker_pool._FROZEN_SECONDS", 1)
    code, printed = command("e2e", cwd=project.root)
    assert (code, "after the last cell" in printed) == (4, True), printed
    assert project.results()["calc-seven"]["test_status"] == "pass"


@pytest.fixture(scope="session")
def plugins(tmp_path_factory):
    """Apart from our own environment, where they would act on every test."""
    folder = tmp_path_factory.mktemp("plugins")
    for name, *needs in (["pytest-rerunfailures"], ["flaky"], ["pytest-cov", "coverage"]):
        options = ["--no-deps", "--python", sys.executable, "--target", folder / name]
        done = finished([BIN / "uv", "pip", "install", *options, name, *needs])
        assert done.returncode == 0, done.output
    return folder


@pytest.mark.parametrize(
    ("plugin", "mark"),
    [
        ("pytest-rerunfailures", "pytest.mark.flaky(reruns=2)"),
        ("flaky", '__import__("flaky").flaky(max_runs=3)'),
    ],
)
def test_a_plugins_rerun_is_an_attempt(new_project, plugins, plugin, mark):
    cells = f"""
tries = []

@{mark}
@pytest.mark.cell(app="calc")
def test_flaky(app):
    tries.append(app.pid)
    assert len(tries) == 2
"""
    project = new_project(cells=cells + ONE_CELL)
    project.write("conftest.py", NOTE + 'note("configure", os.getpid())')
    done = project.desklane("lane", "native", "--workers=2", PYTHONPATH=str(plugins / plugin))
    assert done.returncode == 0, done.output
    result = project.results()["calc-flaky"]
    assert [attempt["test_status"] for attempt in result["attempts"]] == ["fail", "pass"]
    assert (result["flaky"], len(notes(project, "configure"))) == (True, 1)


def test_a_plugins_rerun_after_a_pass_is_refused(new_project, plugins):
    project = new_project(cells='@__import__("flaky").flaky(max_runs=2, min_passes=2)' + ONE_CELL)
    done = project.desklane("lane", "native", PYTHONPATH=str(plugins / "flaky"))
    assert (done.returncode, "again after a pass; use --repeat" in done.output) == (4, True)


def test_pytest_cov_counts_the_lines_that_forks_ran(new_project, plugins):
    project = new_project(cells=ONE_CELL + ONE_CELL.replace("test_seven", "test_again"))
    project.write("pytest.ini", "[pytest]\naddopts = --cov=lanes --cov-fail-under=100")
    done = project.desklane("lane", "native", "--workers=2", PYTHONPATH=str(plugins / "pytest-cov"))
    assert done.returncode == 0, done.output
    assert "Total coverage: 100.00%" in (project.bundle() / "pytest.log").read_text()


SLOW_APP = """
[apps.slow]
command = ["galculator"]
build = ["sh", "-c", "echo compiling; touch $TMPDIR/building; until [ -e %s ]; do sleep .05; done"]
"""


@pytest.mark.parametrize("blocked", ["build", "preflight"])
def test_a_lane_runs_to_its_end_while_an_earlier_one_is_held_up(new_project, blocked):
    validated = "artifacts/calc/linux/quick/summary.md"
    app = SLOW_APP % (validated if blocked == "build" else ".")
    project = new_project(CALC + '[lanes.quick]\npaths = ["lanes/quick"]\n' + app)
    project.write_cells(ONE_CELL.replace('"calc"', '"slow"'))
    project.write_cells(ONE_CELL, "lanes/quick/test_calc.py")
    script = f'until [ "$DESKLANE_LANE" = quick -o -e {validated} ]; do sleep .05; done'
    project.write("preflight/wait.sh", f"#!/bin/sh\n{script}", executable=True)
    done = project.desklane("e2e", "--workers", "2")
    assert done.returncode == 0, done.output


def test_a_build_has_a_time_limit(new_project):
    project = new_project(CALC + SLOW_APP % "never" + "build_timeout = 1")
    done = project.desklane("build")
    assert done.returncode == 3
    for part in ("didn't end in 1 s", "compiling", "raise apps.slow.build_timeout"):
        assert part in done.stderr
    assert project.leftovers() == []


def test_a_signal_cuts_a_lanes_build_off(new_project):
    project = new_project(CALC + SLOW_APP % "never", ONE_CELL.replace('"calc"', '"slow"'))
    with subprocess.Popen([BIN / "desklane", "e2e"], cwd=project.root, env=project.env) as run:
        try:
            wait_for((project.temp / "building").exists)
        finally:
            run.terminate()
    assert run.returncode == 128 + signal.SIGTERM
    assert "interrupted by SIGTERM" in (project.bundle() / "summary.md").read_text()
    assert project.leftovers() == []
