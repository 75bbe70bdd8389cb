"""Lanes that run a command: what it gets, and every way for it to go wrong."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from support.projects import BIN, read_lines, wait_for

CASE = json.dumps(
    {"schema": "cua-e2e-case/v2", "cell_id": "one", "platform": "linux", "display_server": "x11"}
    | {"harness": "h", "toolkit": "t", "action": "a", "targeting": "ax", "scope": "window"}
    | {"delivery": "foreground", "driver_route": "composite", "oracles": ["pixels"]}
    | {"expected_behavior": {"kind": "deliver"}}
)
# Deaf to every signal that can be ignored, with a grandchild in a session of its own.
HANG = 'trap "" INT TERM; setsid sleep 99 & touch "$DESKLANE_BUNDLE/hanging"; sleep 99'
SIGNAL_XVFB = """
import os, psutil
for process in psutil.process_iter(["environ", "name"]):
    mark = (process.info["environ"] or {}).get("DESKLANE_TEST_MARK")
    if (process.info["name"], mark) == ("Xvfb", os.environ["DESKLANE_TEST_MARK"]):
        process.send_signal(%d)
"""


def lane(script, keys="records = false", name="native"):
    return f"[lanes.{name}]\ncommand = {json.dumps(['sh', '-c', script])}\n{keys}\n"


def with_lanes(new_project, *lanes):
    return new_project('name = "calc"\nsecret_env = ["TOKEN"]\n' + "".join(lanes))


def info(project, name="native"):
    return json.loads((project.bundle(name) / "lane.json").read_text())


def test_a_job_gets_a_desktop_its_builds_and_its_variables(new_project):
    config = """
        name = "calc"
        secret_env = ["TOKEN"]
        [apps.calc]
        build = ["cp", "tools/run.in", "tools/run"]
        command = ["galculator"]
        [lanes.native]
        command = ["./run"]
        cwd = "tools"
        env = { TOKEN = "hunter2!" }
        records = false
        size = "640x480"
    """
    project = new_project(config)
    script = "#!/bin/sh\nenv\ntest -z $(command -v cargo) || cargo --version\n"
    script += 'cd "$DESKLANE_BUNDLE"; mkdir own; echo "$TOKEN" > own/token\n'
    project.write("tools/run.in", script, executable=True)
    sha = project.commit()
    done = project.desklane("e2e", DESKLANE_CASES="/from/an/outer/run")
    assert (done.returncode, "JOB PASSED" in done.output) == (0, True), done.output
    log = (project.bundle() / "command.log").read_text()
    seen = dict(re.findall(r"^(\w+)=(.*)", log, re.M))
    assert seen["DESKLANE_SOURCE_SHA"] == sha
    assert (project.bundle() / "own/token").read_text() == "***\n"
    assert seen["HOME"].startswith(str(project.temp))
    assert not {"DESKLANE_CASES", "DESKLANE_RECORDER"} & seen.keys()
    assert ("cargo 1." in log) == bool(shutil.which("cargo"))
    assert (seen["TOKEN"], "TOKEN=***" in done.output) == ("***", True)
    assert (project.bundle() / info(project)["job"]["video"]).exists()
    assert project.leftovers() == []


FORGE = """cd "$DESKLANE_BUNDLE"; sed -i 's/"finished": false/"finished": true/' lane.json
rm environment.jsonl; mkdir environment.jsonl"""
WRONG = {
    "fails": ("echo it broke; exit 5", "records = false", "fail", "status 5\nit broke"),
    "hangs": (HANG, "records = false\ntimeout = 0.5", "fail", "timed out after 0.5 s"),
    "polite": (
        'trap "exit 0" INT; sleep 99',
        "records = false\ntimeout = 0.5",
        "fail",
        "timed out after 0.5 s",
    ),
    "nothing": ("true", "", "invalid", "set records = false"),
    "garbage": ('echo ok 1 > "$DESKLANE_RESULTS"', "", "invalid", "doesn't parse as JSON"),
    "half": (f"echo '{CASE}' > \"$DESKLANE_CASES\"", "", "invalid", "has no result for it"),
    "forges": (FORGE, "records = false", "invalid", "changed environment.jsonl, lane.json"),
    "wipes": ('rm -r "$DESKLANE_BUNDLE"', "", "invalid", "only desklane may write"),
}


@pytest.fixture(scope="module")
def gone_wrong(new_project):
    lanes = [lane(script, keys, name) for name, (script, keys, *_) in WRONG.items()]
    project = with_lanes(new_project, *lanes)
    project.done = project.desklane("e2e")
    assert (project.done.returncode, project.leftovers()) == (4, []), project.done.output
    return project


@pytest.mark.parametrize("name", WRONG)
def test_a_command_that_goes_wrong_is_red_and_named(gone_wrong, command, name):
    *_, verdict, words = WRONG[name]
    judged = json.loads(command("validate", gone_wrong.bundle(name), "--format=json")[1])
    said = [info(gone_wrong, name)["job"]["message"], *(p["message"] for p in judged["problems"])]
    assert (judged["verdict"], any(words in text for text in said)) == (verdict, True), said
    assert words.split("\n")[0] in gone_wrong.done.output
    assert len(read_lines(gone_wrong.bundle(name) / "environment.jsonl")) == 1


@pytest.mark.parametrize(("number", "cause"), [(9, "X server exited"), (19, "X server is frozen")])
def test_a_desktop_that_breaks_ends_the_command(new_project, number, cause):
    project = with_lanes(new_project, lane(f"{sys.executable} harm.py; sleep 99", ""))
    project.write("harm.py", SIGNAL_XVFB % number)
    done = project.desklane("e2e")
    assert done.returncode in (3, 4), done.output
    assert cause in info(project)["gave_up"]
    assert cause in (project.bundle() / "summary.md").read_text()
    assert project.leftovers() == []


def test_a_disk_that_fills_ends_the_command(new_project, tmp_path):
    project = with_lanes(new_project, lane("dd if=/dev/zero of=disk/filler bs=1M; sleep 99"))
    (project.root / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=210m tmpfs disk || exit 99
        {BIN}/desklane e2e --artifact-dir disk/run
        status=$?; cp disk/run/summary.md {tmp_path}; exit $status
    """
    done = project.run("unshare", "-rm", "sh", "-c", script)
    assert (done.returncode in (3, 4), "Traceback" in done.output) == (True, False), done.output
    assert "is full" in (tmp_path / "summary.md").read_text()
    assert project.leftovers() == []


def test_watching_and_ctrl_c(new_project):
    service = '[services.s]\ncommand = ["sh", "-c", "echo up; sleep 99"]\nready_log = "up"\n'
    project = with_lanes(new_project, lane(HANG), service)
    command = [BIN / "desklane", "lane", "native", "--watch"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project.root, env=project.env, **pipes) as run:
        invitation = next(line for line in run.stdout if "vncviewer" in line)
        with socket.create_connection(("127.0.0.1", int(invitation.split("::")[1])), 30) as viewer:
            assert viewer.recv(3, socket.MSG_WAITALL) == b"RFB"
        wait_for((project.bundle() / "hanging").exists)
        run.send_signal(signal.SIGINT)
        printed, _ = run.communicate(timeout=60)
    assert run.returncode == 130, printed
    judged = json.loads(project.desklane("validate", project.bundle(), "--format=json").stdout)
    assert {problem["code"] for problem in judged["problems"]} == {"lane_error", "lane_unfinished"}
    assert "interrupted by SIGINT" in info(project)["job"]["message"]
    assert (project.bundle() / "report.html").exists()
    assert project.leftovers() == []


def test_a_missing_program_stops_the_preflight(new_project):
    done = with_lanes(new_project, '[lanes.native]\ncommand = ["make test"]').desklane("e2e")
    assert done.returncode == 3
    assert "make each word of lanes.native.command an item of its own" in done.output


@pytest.mark.parametrize(
    "flags",
    [
        *("--shard 1/2", "--repeat 2", "--retries 1", "--workers 2", "--pause-on-failure"),
        *("--cell x", "--last-failed", "--list", "-- -x"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(new_project, command, flags):
    project = with_lanes(new_project, lane("true"))
    code, printed = command("lane", "native", *flags.split(), cwd=project.root)
    assert (code, 'lane "native" runs a command' in printed) == (2, True), printed
    assert not project.bundle().exists()
