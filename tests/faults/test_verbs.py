"""Launching, restarting, held input, filters and the desktop's services, on real apps."""

import json
import shutil

import pytest
from support.projects import REPOSITORY

pytest_plugins = ["support.browser"]
pytestmark = pytest.mark.xdist_group("verbs")


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(config=None)
    shutil.copytree(REPOSITORY / "tests/support/verbs", project.root, dirs_exist_ok=True)
    project.write(".gitignore", "qt\n")
    project.commit()
    project.runs = {
        lane: project.desklane("lane", lane, "--workers=2") for lane in ("native", "wayland", "red")
    }
    return project


def actions_of(project, cell_id):
    files = sorted(project.recording(cell_id).glob("turn-*/action.json"))
    return [json.loads(file.read_text()) for file in files]


@pytest.mark.parametrize(("lane", "count"), [("native", 39), ("wayland", 25)])
def test_every_cell_passes(project, lane, count):
    assert project.runs[lane].returncode == 0, project.runs[lane].output
    assert [r["test_status"] for r in project.results(lane).values()] == ["pass"] * count
    assert project.leftovers() == []


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("unchecked_status", "exited with status 3"),
        ("crash", "exited with SIGABRT"),
        ("never_launched", "call launch()"),
        ("bad_home", 'home names "sead", which is no folder'),
        ("failing_handler", "not this one"),
    ],
)
def test_a_cell_fails_with_its_cause(project, cell, message):
    result = project.results("red")[f"cells_red-{cell}"]
    assert result["test_status"] == "fail"
    assert message in result["message"]


def test_a_restart_is_a_turn_of_the_one_recording(project):
    actions = actions_of(project, "cells_life-a_setting_survives_a_restart")
    assert [action["tool"] for action in actions] == ["check", "restart"]


def test_each_dialog_is_in_its_turn(project):
    dialogs = [action["dialogs"] for action in actions_of(project, "cells_page-dialogs")]
    sure = {"type": "confirm", "message": "Sure <b>?"}
    assert dialogs == [
        [sure | {"accepted": False, "answered": False}],
        [{"type": "prompt", "message": "Name?", "accepted": True, "answered": True}],
        [sure | {"accepted": True, "answered": True}],
    ]


def test_the_result_has_the_notifications(project):
    result = project.results()["cells_services-notifications_are_of_one_app"]
    assert result["notifications"] == [{"summary": "Exported", "body": "<b>", "actions": ["Open"]}]


def test_the_report_shows_notifications_and_dialogs_as_text(project, open_report):
    page = open_report(project.bundle(), "#/native/cells_services-notifications_are_of_one_app")
    notifications = page.get_by_role("region", name="Notifications").inner_text()
    assert notifications.split() == ["Notifications", "Exported", "<b>", "Open"]
    page = open_report(project.bundle(), "#/native/cells_page-dialogs")
    page.locator("button.turn").first.click()
    turn = page.get_by_role("region", name="Turn 1").inner_text()
    assert "Sure <b>?" in turn
    assert "dismissed, as no handler answered it" in turn


def test_a_step_with_newer_verbs_is_stored_as_version_2(project):
    flows = [json.loads(path.read_text()) for path in project.root.glob(".desklane/cache/*.json")]
    verbs = {flow["actions"][0]["verb"]: flow["schema"] for flow in flows}
    assert verbs == {"click": "desklane-flow/v2", "restart": "desklane-flow/v2"}


def test_the_steps_replay(project):
    arguments = ["--cell=*-steps", "--strict-cache", "--artifact-dir", project.temp / "replayed"]
    done = project.desklane("lane", "native", *arguments)
    assert done.returncode == 0, done.output
    assert "2 steps, 2 replayed whole" in done.output


def test_inspect_offers_the_newer_locators(project):
    output = project.desklane("inspect", "gtk3").output
    assert 'app.get_by_placeholder("Search", exact=True)' in output


def test_init_takes_an_app_that_has_only_an_icon(project, new_project):
    other = new_project(config=None)
    shutil.copy(project.root / "status_icon.py", other.root)
    other.commit()
    done = other.desklane("init", "--", "/usr/bin/python3", "status_icon.py")
    assert done.returncode == 0, done.output
    (cell,) = other.root.glob("lanes/*/test_*.py")
    assert "expect(app.tray).to_be_visible()" in cell.read_text()
