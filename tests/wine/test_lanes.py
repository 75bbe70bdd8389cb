"""Whole runs on Windows, from the command to the verdict."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("git_and_ffmpeg")

PAD = [sys.executable, str(Path(__file__).with_name("pad.py"))]
CONFIG = f"""
name = "pad"
[apps.pad]
command = ["no-such-program"]
toolkit = "tk"
[apps.pad.windows]
command = {json.dumps(PAD)}
tree = false
[lanes.native]
paths = ["lanes"]
platforms = ["windows"]
timeout = 120
[lanes.elsewhere]
paths = ["lanes"]
platforms = ["linux", "macos"]
"""
HEAD = """
import io, sys, time
import pytest
from PIL import Image
from desklane import expect

def cell(**contract):
    return pytest.mark.cell(app="pad", targeting="px", **contract)

def journal(app):
    return (app.home / ".local/state/journal.txt").read_text("utf-8").splitlines()

def colour(app):
    return Image.open(io.BytesIO(app.screenshot())).getpixel((200, 20))
"""
GREEN = """
@cell(driver_route="windows_send_input", oracles=["fixture_state", "pixels"])
def test_click(app):
    assert colour(app) == (0, 0, 255)
    app.mouse.click(41, 57)
    expect.poll(lambda: journal(app)).to_equal(["click 41 57", "release 41 57"])
    expect.poll(lambda: colour(app)).to_equal((0, 255, 0))

@cell()
def test_pointer(app):
    app.mouse.click(9, 9, button="right")
    app.mouse.drag(20, 30, 200, 100)
    app.mouse.wheel(0, 2)
    app.mouse.dblclick(70, 70)
    moves = ["right", "click 20 30", "release 200 100", "wheel -120", "wheel -120"]
    twice = ["click 70 70", "release 70 70", "double", "release 70 70"]
    expect.poll(lambda: journal(app)).to_equal(moves + twice)

@cell()
def test_keys(app):
    app.mouse.click(100, 175)
    # Tk takes an e with an accent for a key's code too. test_native.py types that.
    app.type("Gr\\xfcn \\u041f\\u0440\\u0438 \\u65e5\\u672c 7*6!?")
    app.press("ArrowLeft")
    app.press("Backspace")
    app.press("Enter")
    app.press("Control+K")
    typed = "Gr\\xfcn \\u041f\\u0440\\u0438 \\u65e5\\u672c 7*6?"
    expect.poll(lambda: journal(app)).to_equal([typed, "hotkey"])

@cell()
def test_restore(app):
    app.minimize()
    app.bring_to_front()
    app.mouse.click(5, 5)
    expect.poll(lambda: journal(app)[:1]).to_equal(["click 5 5"])

@cell()
def test_life(app):
    app.mouse.click(100, 175)
    app.keyboard.down("Control")
    app.keyboard.press("k")
    app.keyboard.up("Control")
    app.mouse.move(20, 30)
    app.mouse.down()
    app.mouse.move(200, 100, steps=3)
    app.mouse.up()
    expect.poll(lambda: journal(app)).to_equal(["hotkey", "click 20 30", "release 200 100"])
    app.maximize()
    app.resize(400, 260)
    assert Image.open(io.BytesIO(app.screenshot())).size == (400, 260)
    app.restart()
    assert colour(app) == (0, 0, 255)
    done = app.run([sys.executable, "-c", "import os; print(os.environ['USERPROFILE'])"])
    assert done.stdout.strip() == str(app.home)
    with pytest.raises(Exception, match="needs a private desktop"):
        app.clipboard.read()
    app.close()
    assert app.wait_for_exit() == 0

@cell(delivery="background", refuses=["background_unavailable"],
      oracles=["pixels", "focus", "z_order", "cursor", "no_leaked_input"])
def test_covered(app):
    app.mouse.click(41, 57)
    assert (journal(app), colour(app)) == ([], (0, 0, 255))
"""
RED = """
@cell()
def test_absent(app):
    expect(app.get_by_role("button")).to_have_count(0)

@cell()
def test_sleeps(app):
    time.sleep(600)

@cell(delivery="background", oracles=["cursor"])
def test_disturbed(app):
    import win32api
    win32api.SetCursorPos((30, 30))
"""
# As a hosted runner's step does: in a console that has the runner's title.
HOSTED = """
import subprocess, sys, win32console
win32console.SetConsoleTitle(sys.argv[1])
with open(sys.argv[2], "wb") as log:
    sys.exit(subprocess.call([sys.executable, *sys.argv[3:]], stdout=log, stderr=log))
"""
RUNNER = {"GITHUB_ACTIONS": "true", "RUNNER_ENVIRONMENT": "github-hosted"}


def new_project(folder, cells, config=CONFIG):
    (folder := folder / "mon projet \xe9").joinpath("lanes").mkdir(parents=True)
    (folder / "desklane.toml").write_text(config, "utf-8")
    (folder / "lanes/test_pad.py").write_text(HEAD + cells, "utf-8")
    someone = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*someone, "commit", "-m", "start"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


def python(project, *arguments, title="a terminal", env=None):
    log = project.with_name("output.log")
    done = subprocess.run(
        [sys.executable, "-c", HOSTED, title, log, *arguments],
        cwd=project,
        env=os.environ | (env or {}),
        creationflags=subprocess.CREATE_NEW_CONSOLE,
        timeout=900,
    )
    return done.returncode, log.read_text("utf-8", "replace")


def read(path):
    return json.loads(path.read_text("utf-8"))


@pytest.fixture(scope="module")
def green(tmp_path_factory, git_and_ffmpeg):
    project = new_project(tmp_path_factory.mktemp("green"), GREEN)
    (project / "noxfile.py").write_text("from desklane.sessions import *\n")
    (project / ".git/info/exclude").write_text("noxfile.py\n")
    title = r"C:\ProgramData\GitHub\HostedComputeAgent\hosted-compute-agent"
    code, output = python(project, "-m", "nox", "-s", "e2e", title=title, env=RUNNER)
    assert code == 0, output
    assert "not for this system: elsewhere" in output
    return project


def recordings(project, pattern):
    return sorted(project.glob(f"artifacts/pad/windows/native/recordings/{pattern}"))


def test_cells_by_pixel_leave_a_valid_bundle(green):
    bundle = "artifacts/pad/windows/native"
    code, output = python(green, "-m", "desklane", "validate", bundle, "--format", "json")
    verdict = json.loads(output)
    assert (code, verdict["delivered"], verdict["refused"], verdict["problems"]) == (0, 5, 1, [])
    environment = read(green / bundle / "environment.jsonl")
    assert (environment["platform"], environment["display_server"]) == ("windows", "win32")
    (turn,) = recordings(green, "*click*/turn-00001")
    colours = [Image.open(turn / name).getpixel((200, 20)) for name in ("before.png", "after.png")]
    assert colours == [(0, 0, 255), (0, 255, 0)]


def test_a_restore_says_why_it_has_no_before_image(green):
    (turn,) = recordings(green, "*restore*/turn-00002")
    evidence = read(turn / "evidence.json")
    assert evidence["before"]["screenshot"]["classification"] == "target_minimized"
    assert evidence["after"]["screenshot"]["status"] == "captured"
    assert not (turn / "before.png").exists()


def test_the_runners_console_is_minimized_before_any_app_starts(green):
    statuses = {
        path.parent.name.split("-pid")[0]: read(path)["hosted_runner_console"]["status"]
        for path in recordings(green, "*/trajectory.json")
    }
    assert statuses.pop("environment-preflight") == "minimized"
    assert list(statuses.values()) == ["already_minimized"] * 6


def test_a_console_that_is_not_the_runners_is_refused_and_left_alone(tmp_path):
    (project := tmp_path / "project").mkdir()
    ask = "from desklane.system.runner_console import *; print(minimize_runner_console())"
    assert python(project, "-c", ask, title="runner")[1].strip() == "not_applicable"
    code, output = python(project, "-c", ask, title="my notes", env=RUNNER)
    assert (code, 'its title "my notes"' in output) == (1, True)


def test_cells_that_prove_nothing_fail_with_valid_evidence(tmp_path):
    project = new_project(tmp_path, RED, CONFIG.replace("timeout = 120", "timeout = 25"))
    code, output = python(project, "-m", "desklane", "lane", "native")
    assert (code, "0 delivered, 0 refused, 3 failed" in output) == (1, True), output
    for cause in ("has tree = false", "timed out after 25 s", "the pointer was moved"):
        assert cause in output


def test_an_app_that_should_have_a_tree_never_passes_without_one(tmp_path):
    project = new_project(tmp_path, GREEN, CONFIG.replace("tree = false", "timeout = 10"))
    code, output = python(project, "-m", "desklane", "preflight")
    assert (code, "tree = false" in output) == (3, True), output
    assert "mon projet \xe9" in output


def test_the_runs_summary_links_to_each_video(green):
    run = green / "artifacts/pad/windows"
    links = re.findall(r"]\(([^)]+\.mp4)\)", (run / "summary.md").read_text("utf-8"))
    assert [link.count("/") for link in links] == [3] * 6
    assert all((run / link).is_file() for link in links)


def test_a_lane_of_another_system_is_refused(green):
    code, output = python(green, "-m", "desklane", "lane", "elsewhere")
    assert (code, "runs on linux and macos, and this is windows" in output) == (2, True)


def test_a_command_lane_reaches_its_service(tmp_path):
    fetch = "import os, socket; socket.create_connection(('127.0.0.1', int(os.environ['PORT'])))"
    # Wine doesn't tell whose a port is, so ready_port would refuse it.
    serve = "import socket, time; s = socket.create_server(('127.0.0.1', {port}))"
    serve += "; print('listening', flush=True); time.sleep(600)"
    config = f"""
name = "pad"
[services.api]
command = {json.dumps([sys.executable, "-c", serve])}
ready_log = "listening"
exports.PORT = "{{port}}"
[lanes.job]
command = {json.dumps([sys.executable, "-c", fetch])}
records = false
"""
    code, output = python(new_project(tmp_path, "", config), "-m", "desklane", "lane", "job")
    assert code == 0, output
