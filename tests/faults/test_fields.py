"""`fill` against fields and layouts that change the text, and an app that hides or restarts."""

import pytest
from support.projects import REPOSITORY

COMMAND = f'"/usr/bin/python3", "{REPOSITORY}/tests/support/fields.py"'
CONFIG = f"""
name = "calc"
apps.fields.command = [{COMMAND}]
apps.splash.command = [{COMMAND}, "splash"]
apps.bare.command = [{COMMAND}, "bare"]
apps.labelled.command = ["sh", "-c", 'test $# = 0 && exec galculator', "wrapper"]
apps.labelled.toolkit = "Chromium"
lanes.native.paths = ["lanes/native"]
lanes.wayland = {{ paths = ["lanes/wayland"], server = "wayland" }}
"""
WAYLAND_CELLS = """
import psutil

@pytest.mark.cell(app="splash")
def test_layouts_on_wayland(app):
    field = app.get_by_role("textbox", name="Plain")
    assert field.count() == 1
    field.fill("a")
    env = psutil.Process(app.pid).environ()
    subprocess.run(["swaymsg", "input * xkb_layout fr"], env=env, check=True)
    field.fill("qaZy 1@é")
    expect(field).to_have_value("qaZy 1@é")
"""
CELLS = """
import psutil
from desklane import ActionError

def field(app, name):
    return app.get_by_role("textbox", name=name, exact=True)

def logged(app, line):
    expect.poll(lambda: (app.home / "log").read_text().splitlines()).to_contain(line)

def run_on_its_desktop(app, *command):
    subprocess.run(command, env=psutil.Process(app.pid).environ(), check=True)

@pytest.mark.cell(app="bare")
def test_fill(app):
    for name, text, reason in [
        ("Short", "abcdef", "only the first 3 of 6 characters"),
        ("Mangled", "cat", "it has 'cqt' and not 'cat'"),
        ("Deaf", "cat", "it is empty"),
        ("Deaf hidden", "hunter2-a", "it is empty"),
        ("Short hidden", "hunter2-hunter2", "it has fewer characters"),
    ]:
        with pytest.raises(ActionError, match=reason) as failure:
            field(app, name).fill(text, timeout=200)
        assert "hunter" not in str(failure.value)
    accepted = {"Upper": "abc", "Hidden": "hunter2-b", "Fruit": "ap", "Barcode": "4711"}
    for name, text in accepted.items():
        field(app, name).fill(text)
    app.get_by_role("spinbutton").fill("7")
    app.get_by_role("combobox").fill("Huge")
    field(app, "Notes").fill(text := "Many Words, 12! " * 1000)
    field(app, "Fleeting").fill("x")
    expect(field(app, "Notes")).to_have_value(text)
    expect(field(app, "Fruit")).to_have_value("apple")
    expect(app.get_by_role("combobox").get_by_role("textbox")).to_have_value("Huge")
    logged(app, "scanned 4711")

@pytest.mark.cell(app="splash")
def test_layouts_on_x11(app):
    assert field(app, "Plain").count() == 1
    for layout in ("fr", "de", "ru"):
        run_on_its_desktop(app, "setxkbmap", layout)
        field(app, "Plain").fill(text := f"qaZy 1@^é€ Ж {layout}")
        expect(field(app, "Plain")).to_have_value(text)

@pytest.mark.cell(app="fields")
def test_dialogs_over_the_chooser_and_the_tray(app):
    app.get_by_role("button", name="Save as").click()
    chooser = app.get_by_role("dialog", name="Save")
    with pytest.raises(ActionError, match="Unknown format"):
        chooser.choose_file(app.home / "a.xyz", timeout=1500)
    app.get_by_role("button", name="OK").click()
    chooser.choose_file(app.home / "a.txt")
    app.get_by_role("button", name="Yes").click()
    logged(app, "saved a.txt")
    app.minimize()
    expect(app.get_by_role("window")).to_have_count(0)

@pytest.mark.cell(app="labelled")
def test_a_label_whose_wrapper_takes_no_flags(app):
    expect(app.get_by_role("button", name="7", exact=True)).to_be_visible()

@pytest.mark.cell(app="fields")
def test_crash_after_a_restart(app):
    first = app.pid
    app.get_by_role("button", name="Restart").click()
    expect(app.get_by_role("window", name="Again")).to_be_visible()
    assert app.pid != first and "again" in psutil.Process(app.pid).cmdline()
    os.kill(app.pid, signal.SIGSEGV)
    expect(app.get_by_role("window")).to_have_count(0)
"""


@pytest.fixture(scope="module")
def results(new_project):
    project = new_project(CONFIG, CELLS)
    project.write_cells(WAYLAND_CELLS, "lanes/wayland/test_wayland.py")
    project.commit()
    done = project.desklane("e2e")
    found = project.results() | project.results("wayland")
    assert len(found) == 6, done.output
    return {result["node_id"].rpartition("::")[2]: result for result in found.values()}


@pytest.mark.parametrize(
    "cell",
    [
        "fill",
        "layouts_on_x11",
        "layouts_on_wayland",
        "dialogs_over_the_chooser_and_the_tray",
        "a_label_whose_wrapper_takes_no_flags",
    ],
)
def test_the_cell_passes(results, cell):
    result = results[f"test_{cell}"]
    assert result["test_status"] == "pass", result["message"]


def test_a_crash_after_a_restart_is_noticed(results):
    result = results["test_crash_after_a_restart"]
    assert (result["test_status"], "exited with SIGSEGV" in result["message"]) == ("fail", True)
