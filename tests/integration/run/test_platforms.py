"""Lanes for several systems: their config, their jobs, and the merge of their bundles."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from support.bundles import SHA, Handmade

from desklane.config.load import load_project
from desklane.errors import UsageError
from desklane.run.shards import matrix_jobs

CONFIG = """
name = "editor"
[apps.editor]
command = ["editor"]
timeout = 5
linux.command = ["editor", "--x11"]
windows.command = ["editor.exe"]
[lanes.plain]
paths = ["."]
[lanes.wide]
paths = ["."]
platforms = ["linux", "windows", "macos"]
[lanes.abroad]
paths = ["."]
platforms = ["windows"]
"""
PLAN = {
    "name": "editor",
    "lanes": ["plain", "wide", "abroad"],
    "platforms": {"wide": ["linux", "windows", "macos"], "abroad": ["windows"]},
}
SERVERS = {"linux": "x11", "windows": "win32", "macos": "quartz"}
JOBS = [("plain", "linux"), *(("wide", system) for system in SERVERS), ("abroad", "windows")]


def load(folder, config=CONFIG):
    (folder / "desklane.toml").write_text(config)
    return load_project(folder)


def test_a_systems_table_replaces_only_its_keys_and_only_there(tmp_path):
    app = load(tmp_path).apps["editor"]
    assert (app.command, app.timeout) == (["editor", "--x11"], 5)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("windows.command", "windows.comand", ':7: apps.editor.windows.comand .*mean "command"'),
        ('["editor.exe"]', '"editor.exe"', "apps.editor.windows.command must be a list"),
        ("windows.command", "windows", "apps.editor.windows must be a table"),
        ("windows.command", "window.command", 'window is an unknown key.*mean "windows"'),
        ('["windows"]', '["win32"]', 'platforms can.t be .*"windows"'),
        ('["windows"]', "[]", "platforms can.t be"),
    ],
)
def test_a_mistake_for_another_system_is_found_here(tmp_path, old, new, fault):
    with pytest.raises(UsageError, match=fault):
        load(tmp_path, CONFIG.replace(old, new))


def test_the_matrix_has_a_job_for_each_system_that_a_lane_names(tmp_path):
    jobs = matrix_jobs(load(tmp_path), SHA)
    assert [(job["lane"], job["platform"]) for job in jobs] == JOBS
    assert [job["runner"].split("-")[0] for job in jobs[1:4]] == ["ubuntu", "windows", "macos"]
    assert len({job["archive"] for job in jobs}) == len(JOBS)


def test_a_lane_of_another_system_is_refused(new_project, command):
    project = new_project(CONFIG)
    code, printed = command("lane", "abroad", cwd=project.root)
    assert (code, "runs on windows, and this is linux" in printed) == (2, True)


def add(run, lane, system):
    Handmade(run / system / lane, system, SERVERS[system]).describe_lane(plan=PLAN).save()


@pytest.fixture
def run(tmp_path):
    load(tmp_path)
    for lane, system in JOBS:
        add(tmp_path / "run", lane, system)
    return tmp_path / "run"


def test_one_lane_from_three_systems_stays_three_in_every_report(run, command):
    assert command("report", run, "--sha", SHA)[0] == 0
    names = ["plain", "wide@linux", "wide@macos", "wide@windows", "abroad"]
    suites = ElementTree.parse(run / "junit.xml").iter("testsuite")
    assert [suite.get("name") for suite in suites] == names
    summary = (run / "summary.md").read_text()
    assert "5 delivered, 5 refused" in summary
    assert all(f"| `{name}` | ✅" in summary for name in names)
    assert '"lane":"wide@windows"' in (run / "report.html").read_text()
    answer = json.loads(command("results", run, "--test-id", "wide@macos/save")[1])
    assert "macos/wide/recordings" in json.dumps(answer)


def test_a_pinned_run_needs_every_system_and_one_systems_run_only_its_own(run, command):
    shutil.rmtree(run / "windows")
    assert command("report", run)[0] == 0
    code, printed = command("report", run, "--sha", SHA)
    assert code == 4
    assert all(f'lane "{lane}" is missing on windows' in printed for lane in ("wide", "abroad"))
    shutil.rmtree(run / "linux/wide")
    assert 'lane "wide" is missing on linux' in command("report", run)[1]


def test_a_lane_from_a_system_that_it_doesnt_name_is_refused(run, command):
    add(run, "abroad", "macos")
    code, printed = command("report", run)
    assert (code, 'lane "abroad" is not planned on macos' in printed) == (4, True)
