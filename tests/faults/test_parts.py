"""Parts that die, freeze, hang or fill up under a cell. Each is real, and so is each deadline."""

import json
import os
import subprocess
from pathlib import Path

import av
import pytest
from support.projects import BIN, CALC, ONE_CELL, finished, read_lines

BREAKERS = """
import ctypes, psutil

def press(app, key):
    app.get_by_role("button", name=key, exact=True).click()
    expect(app.get_by_role("textbox").first).to_contain_text(key)

def find(app, part):
    if part in ("app", "worker"):
        return psutil.Process(app.pid if part == "app" else None)
    ours = psutil.Process().children(recursive=True)
    (found,) = [p for p in ours if part in " ".join(p.cmdline())]
    return found

def note_socket(app):
    socket = "/tmp/.X11-unix/X" + psutil.Process(app.pid).environ()["DISPLAY"][1:]
    with open(os.environ["TMPDIR"] + "/sockets", "a") as notes:
        print(socket, os.stat(socket).st_ctime_ns, file=notes)
"""
EACH_PART = """
@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("step", ["broken", "after"])
@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_part(app, part, step):
    press(app, "7")
    if step == "broken":
        note_socket(app)
        find(app, part).send_signal(signal.SIGNAL)
    press(app, "8")
"""
PARTS = {
    "xvfb": "Xvfb",
    "bus": "bus.conf",
    "a11y": "accessibility.conf",
    "registry": "at-spi2-registryd",
    "wm": "openbox --sm",
    "app": "app",
    "worker": "worker",
}
CAUSES = {
    "SIGKILL": {
        "xvfb": "the X server exited with SIGKILL",
        "bus": "the session bus exited with SIGKILL",
        "a11y": "the accessibility bus is gone",
        "registry": "the accessibility registry is gone",
        "wm": "the window manager exited with SIGKILL",
        "app": 'app "calc" exited with SIGKILL',
        "worker": "the test process died",
    },
    "SIGSTOP": {
        "xvfb": "the X server is frozen",
        "bus": "the session bus is frozen",
        "a11y": "the accessibility bus is frozen",
        "registry": "the accessibility registry is frozen",
        "wm": "the window manager is frozen",
        "app": "is not responding",
        "worker": "the test process was frozen",
    },
}


def sockets_left(project):
    noted = (line.split() for line in (project.temp / "sockets").read_text().splitlines())
    return [p for p, when in noted if Path(p).exists() and Path(p).stat().st_ctime_ns == int(when)]


@pytest.fixture
def bystander():
    reader, writer = os.pipe()
    server = subprocess.Popen(["Xvfb", "-displayfd", str(writer)], pass_fds=[writer])
    os.close(writer)
    with os.fdopen(reader) as told:
        socket = Path(f"/tmp/.X11-unix/X{told.readline().strip()}")
    born = socket.stat().st_ctime_ns
    yield lambda: server.poll() is None and socket.stat().st_ctime_ns == born
    server.terminate()
    server.wait()


@pytest.mark.parametrize(
    ("number", "names"),
    [
        ("SIGKILL", list(PARTS)),
        ("SIGSTOP", ["xvfb", "bus", "wm", "app"]),
        ("SIGSTOP", ["a11y", "registry", "worker"]),
    ],
    ids=["killed", "frozen", "frozen-too"],
)
def test_that_cell_fails_and_the_next_gets_a_sound_desktop(new_project, bystander, number, names):
    parts = f"PARTS = { {name: PARTS[name] for name in names} }\n"
    project = new_project(cells=BREAKERS + parts + EACH_PART.replace("SIGNAL", number))
    done = project.desklane("e2e", "--workers", "1")
    assert done.returncode == 1, done.output
    results = project.results()
    for name in names:
        broken, after = results[f"calc-part-{name}-broken"], results[f"calc-part-{name}-after"]
        assert (broken["test_status"], after["test_status"]) == ("fail", "pass")
        assert CAUSES[number][name] in broken["message"].partition("\n")[0]
        assert CAUSES[number][name] in (project.bundle() / "summary.md").read_text()
    assert (project.leftovers(), sockets_left(project), bystander()) == ([], [], True)


def test_desktops_that_keep_dying_are_one_environment_failure(new_project):
    deadly = """
@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("n", range(100))
def test_deadly(app, n):
    find(app, "Xvfb").kill()
    press(app, "7")
"""
    project = new_project(cells=BREAKERS + ONE_CELL + deadly)
    done = project.desklane("e2e", "--workers", "1")
    assert done.returncode == 3, done.output
    assert "3 desktops in a row broke: the X server exited with SIGKILL" in done.output
    statuses = [result["test_status"] for result in project.results().values()]
    assert statuses[:4] == ["pass", "fail", "fail", "fail"]
    assert statuses[4:] == ["environment_error"] * 97
    assert done.output.count("FAILED") == 3
    assert project.leftovers() == []


def test_a_hang_in_c_with_a_grandchild_that_holds_stdout(new_project):
    hang = """
@pytest.mark.cell(app="calc")
def test_hang(app):
    press(app, "7")
    subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600 & wait"], start_new_session=True)
    # Locked twice, with Python's own lock held: no signal gets it out.
    mutex, libc = ctypes.create_string_buffer(64), ctypes.PyDLL(None)
    libc.pthread_mutex_lock(mutex), libc.pthread_mutex_lock(mutex)
"""
    project = new_project(CALC + "timeout = 8", BREAKERS + hang + ONE_CELL)
    project.write("conftest.py", "from desklane.plugin import deadline\ndeadline.GRACE_SECONDS = 1")
    done = project.desklane("e2e", "--workers", "2")
    assert done.returncode == 1, done.output
    assert "timed out and didn't stop" in project.results()["calc-hang"]["message"]
    assert project.results()["calc-seven"]["test_status"] == "pass"
    assert project.leftovers() == []


def test_a_stalled_recorder_is_a_gap_and_a_still_screen_is_none(new_project):
    cells = """
@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("kind", ["PyDLL", "CDLL"], ids=["stalled", "still"])
def test_wait(app, kind):
    getattr(ctypes, kind)(None).sleep(4)
    press(app, "7")

@pytest.mark.cell(app="calc")
def test_cut(app):
    press(app, "7")
    time.sleep(1.5)
    os.kill(os.getpid(), signal.SIGKILL)
"""
    project = new_project(cells=BREAKERS + cells)
    assert project.desklane("e2e", "--workers", "2").returncode == 1
    results = project.results()
    assert "the video recorder stalled" in results["calc-wait-stalled"]["message"]
    assert results["calc-wait-still"]["test_status"] == "pass"
    for broken in ("calc-wait-stalled", "calc-cut"):
        assert "video" not in results[broken]["evidence"]
        with av.open(project.recording(broken) / "recording-partial.mkv") as clip:
            assert next(clip.decode()).width == 1280


def test_an_app_that_prints_a_gigabyte(new_project):
    flood = """
@pytest.mark.cell(app="calc")
def test_flood(app):
    (app.home / "flood").write_text("now")
    expect.poll((app.home / "flooded").exists, timeout=50_000).to_be_truthy()
    assert os.stat(f"/proc/{app.pid}/fd/1").st_size < 2**29
    press(app, "7")
"""
    project = new_project(CALC.replace('["galculator"]', '["sh", "app.sh"]'), BREAKERS + flood)
    project.write(
        "app.sh",
        """
        echo first words; mkfifo ~/flood
        (cat ~/flood; yes flood | head -c 1000000000; echo last words; touch ~/flooded) &
        exec galculator
        """,
    )
    assert project.desklane("e2e").returncode == 1
    assert "printed over 512 MiB" in project.results()["calc-flood"]["message"]
    log = (project.recording("calc-flood") / "app.log").read_text()
    assert (log[:11], log[-11:], len(log) < 2**20) == ("first words", "last words\n", True)
    assert project.leftovers() == []


@pytest.mark.skipif(
    finished(["unshare", "-rm", "true"]).returncode != 0, reason="a small disk needs unshare -rm"
)
def test_a_disk_that_fills(new_project, tmp_path):
    cells = """
@pytest.mark.cell(app="calc")
def test_fill(app):
    subprocess.run(["dd", "if=/dev/zero", "of=disk/filler", "bs=1M"])
    press(app, "7")
"""
    later = ONE_CELL.replace("seven", "later")
    project = new_project(cells=BREAKERS + ONE_CELL + cells + later)
    (project.root / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=210m tmpfs disk || exit 99
        {BIN}/desklane e2e --workers 1 --artifact-dir disk/run
        status=$?; cp -r disk/run {tmp_path}; exit $status
    """
    done = project.run("unshare", "-rm", "sh", "-c", script)
    assert (done.returncode, "Traceback" in done.output) == (3, False), done.output
    bundle = tmp_path / "run/native"
    assert "is full" in json.loads((bundle / "lane.json").read_text())["gave_up"]
    assert "is full" in (tmp_path / "run/summary.md").read_text()
    statuses = [result["test_status"] for result in read_lines(bundle / "results.jsonl")]
    assert (statuses[0], statuses[2], len(statuses)) == ("pass", "environment_error", 3)
    assert project.desklane("validate", bundle).returncode == 3
    assert project.leftovers() == []
