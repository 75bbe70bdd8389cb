"""No secret is in the output folder at any instant, however a run ends, and the logs survive."""

import contextlib
import signal
import subprocess
import threading

import psutil
import pytest
from support.projects import BIN, wait_for

TOKEN, LATE = "tok-51f0c2a9e7b3", "late-8d2e64b1c0"
CONFIG = """
name = "calc"
desktop.size = "560x480"

[apps.calc]
build = ["sh", "-c", "echo built with $API_TOKEN"]
command = ["sh", "app.sh"]

[services.api]
command = ["sh", "-c", "echo serving $API_TOKEN; sleep 600"]
ready_log = "serving"

[lanes.native]
paths = ["lanes/native"]

[lanes.job]
command = ["sh", "job.sh"]
"""
APP = f"""
printf 'token %.3s' $API_TOKEN; echo ${{API_TOKEN#???}}
echo session {LATE}
exec galculator
"""
JOB = """
echo "job with $API_TOKEN"
echo "{\\"message\\": \\"$API_TOKEN\\"}" >> "$DESKLANE_RESULTS"
echo "<log>$API_TOKEN</log>" > "$DESKLANE_BUNDLE/own.xml"
sleep 600
"""
CELLS = f"""
from pathlib import Path
from desklane import secret

@pytest.mark.cell(app="calc")
def test_first(app):
    pytest.fail(os.environ["API_TOKEN"] + " " + "-".join({LATE.split("-")}))

@pytest.mark.cell(app="calc")
def test_hang(app, capfd):
    app.get_by_role("textbox").first.click()
    secret("-".join({LATE.split("-")}))
    with capfd.disabled():
        print("pytest has", os.environ["API_TOKEN"], flush=True)
    Path(os.environ["TMPDIR"], "pid").write_text(str(os.getpid()))
    signal.signal(signal.SIGINT, lambda *_: Path(os.environ["TMPDIR"], "interrupted").touch())
    Path(os.environ["TMPDIR"], "deaf").touch()
    time.sleep(600)
"""


def holding(project, value):
    """Return the files of the output folder that hold the value at this moment."""
    found = []
    with contextlib.suppress(FileNotFoundError):
        for path in (project.root / "artifacts").rglob("*"):
            with contextlib.suppress(FileNotFoundError, IsADirectoryError):
                found += [path] if value.encode() in path.read_bytes() else []
    return found


def text_of(folder, pattern):
    return "".join(path.read_text() for path in folder.glob(pattern))


@contextlib.contextmanager
def watched_run(new_project, lane):
    """Yield a project and its run. The token must never be seen in the output meanwhile."""
    project = new_project(CONFIG, CELLS)
    project.write("app.sh", APP)
    project.write("job.sh", JOB)
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.1):
            seen.update(holding(project, TOKEN))

    watcher = threading.Thread(target=watch)
    command = [BIN / "desklane", "lane", lane, "--workers", "1"]
    with subprocess.Popen(command, cwd=project.root, env=project.env | {"API_TOKEN": TOKEN}) as run:
        watcher.start()
        try:
            yield project, run
        finally:
            run.kill()
            done.set()
            watcher.join()
    assert (seen, holding(project, TOKEN)) == (set(), [])


def kill_desklane(project, run):
    run.kill()
    wait_for(lambda: not project.leftovers())


def kill_pytest(project, run):
    psutil.Process(int((project.temp / "pid").read_text())).kill()
    assert run.wait(60) == 1


def interrupt_twice(project, run):
    run.send_signal(signal.SIGINT)
    wait_for((project.temp / "interrupted").exists)
    run.send_signal(signal.SIGINT)
    wait_for(lambda: not project.leftovers())


def kill_tree(project, run):
    """Nothing is left to clean up. Only Xvfb gets SIGTERM, so that it removes its socket."""
    run.send_signal(signal.SIGSTOP)
    started = psutil.Process(run.pid).children(recursive=True)
    for process in started:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate() if process.name() == "Xvfb" else process.kill()
    run.kill()


@pytest.mark.parametrize("end", [kill_desklane, kill_pytest, interrupt_twice, kill_tree])
def test_a_lane_of_cells(new_project, end):
    with watched_run(new_project, "native") as (project, run):
        wait_for((project.temp / "deaf").exists)
        assert holding(project, LATE) == []
        bundle = project.bundle()
        if end is kill_tree:
            wait_for(lambda: "pytest has" in text_of(bundle, "pytest.log"))
        end(project, run)
    assert holding(project, LATE) == []
    assert text_of(bundle, "recordings/calc-*/app.log").count("token ***\nsession ***\n") == 2
    assert "*** ***" in project.results()["calc-first"]["message"]
    for name, words in {
        "pytest.log": "pytest has ***",
        "service-api.log": "serving ***",
        "build-calc.log": "built with ***",
        "environment-preflight.log": "token ***",
    }.items():
        assert words in text_of(bundle, name)


def test_a_lane_with_a_command(new_project):
    with watched_run(new_project, "job") as (project, run):
        bundle = project.bundle("job")
        names = ("command.log", "results.jsonl", "own.xml")
        wait_for(lambda: all(text_of(bundle, name) for name in names))
        kill_tree(project, run)
    kept = [text_of(bundle, name) for name in names]
    assert kept == ["job with ***\n", '{"message": "***"}\n', "<log>***</log>\n"]
