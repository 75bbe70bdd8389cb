"""A click lands on its target or fails, where its box is wrong or something is in the way."""

import json
import shutil

import pytest
from support.projects import REPOSITORY

CONFIG = """name = "calc"
[lanes.native]
paths = ["lanes/native"]
[apps.gtk3]
command = ["/usr/bin/python3", "gtk.py", "3.0"]
[apps.gtk4]
command = ["/usr/bin/python3", "gtk.py", "4.0"]
[apps.qt6]
command = ["./qt"]
toolkit = "qt6"
build = ["sh", "-c", "g++ -fPIC qt.cpp -o qt $(pkg-config --cflags --libs Qt6Widgets)"]
"""
CELLS = """
from desklane import ActionError

def in_each(*apps):
    cells = [pytest.param(marks=pytest.mark.cell(app=app), id=app) for app in apps]
    return pytest.mark.parametrize((), cells)

def click(app, name, role="button", **options):
    app.get_by_role(role, name=name, exact=True).click(**options)

def is_refused(app, name, reason, role="button"):
    with pytest.raises(ActionError, match=reason):
        click(app, name, role, timeout=200)

def has_activated(app, *names):
    expect.poll(lambda: (app.home / "log").read_text().splitlines()[1:]).to_equal(list(names))

@in_each("gtk3", "gtk4", "qt6")
def test_overlays(app):
    is_refused(app, "Under a button", 'is covered by button "Cover"')
    is_refused(app, "Under a label", 'is covered by text "Busy"')
    click(app, "Under glass")
    click(app, "Cover")
    has_activated(app, "Under glass", "Cover")

@in_each("gtk3", "gtk4")
def test_open_menu(app):
    app.get_by_role("textbox").right_click()
    expect(app.get_by_role("menuitem", name="Paste")).to_be_visible()
    click(app, "Cover")
    has_activated(app, "Cover")

@in_each("qt6")
def test_other_covers(app):
    is_refused(app, "Field", 'is covered by button "Over the field"', "textbox")
    click(app, "Half free")
    click(app, "Dismiss")
    click(app, "Under a toast")
    has_activated(app, "Half free", "Dismiss", "Under a toast")

@in_each("qt6")
def test_cover_in_no_tree(app):
    click(app, "Cover")  # It lights up, and goes dark again as the pointer leaves.
    is_refused(app, "Under nothing", "showed no sign of the click")
    has_activated(app, "Cover", "Unlisted")

@in_each("qt6")
def test_corrected(app):
    click(app, "Pressed 3")
    click(app, "Menu")
    click(app, "Item 2", "menuitem")
    click(app, "Pressed 2")  # While a menu that never closes is showing.
    has_activated(app, "Pressed 3", "Menu", "Item 2", "Pressed 2")

@in_each("qt6")
def test_not_correctable(app):
    is_refused(app, "Lit 2", "isn't where the app's tree puts it")
    is_refused(app, "Tab 3", 'landed on tab "Tab 2"', "tab")
    click(app, "Cover")
    has_activated(app, "Tab 2", "Cover")
"""


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project(CONFIG, CELLS)
    shutil.copytree(REPOSITORY / "tests/support/aim", project.root, dirs_exist_ok=True)
    project.write(".gitignore", "qt\n")
    project.commit()
    project.done = project.desklane("e2e", "--workers", "2")
    return project


pytestmark = pytest.mark.xdist_group("aim")


def test_each_click_lands_or_fails_with_its_reason(run):
    assert run.done.returncode == 0, run.done.output
    assert [result["test_status"] for result in run.results().values()] == ["pass"] * 9


def test_the_turn_has_the_corrected_point(run):
    turn = min(run.recording("calc-corrected-qt6").glob("turn-*"))
    state = json.loads((turn / "before_state.json").read_text())
    window = state["children"][0]
    (told,) = (node["bounds"] for node in window["children"] if node["name"] == "Pressed 3")
    point = json.loads((turn / "action.json").read_text())["click_point"]
    assert point["y"] + window["bounds"]["y"] == told["y"] + 40 + 20
