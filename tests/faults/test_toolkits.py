"""Where toolkits miss silently, beyond what the matrix plays: one lane over all five."""

import re

import msgspec
import pytest
from support.projects import REPOSITORY, read_lines

from desklane.records.tree import Node, Point

# The matrix's own apps, in the C locale.
APPS = re.sub(
    r"(?m)^toolkit = .*",
    '\\g<0>\nenv = { LANG = "C", LC_ALL = "C" }',
    (REPOSITORY / "desklane.toml").read_text().partition("[lanes.")[0],
)
CONFIG = APPS.replace('"desklane"', '"calc"').replace("lanes/apps", "apps")
CONFIG += '[lanes.native]\npaths = ["lanes/native"]\ntimeout = 120\n'
TOOLKITS = ["chromium", "webkitgtk", "gtk3", "gtk4", "qt6"]
CELLS = f"""
import itertools
from types import SimpleNamespace

import psutil
from fixtures import button, expect_entry, journal, note
from Xlib.display import Display

def in_each(*apps):
    cells = [pytest.param(marks=pytest.mark.cell(app=app), id=app) for app in apps]
    return pytest.mark.parametrize((), cells)

by_page = pytest.mark.cell(app="chromium", targeting="page", oracles=["protocol"])
# More characters than there are spare keys to put them on, and an emoji of several code points.
TEXT = "éÉ ЖЁжё съешь мягких 日本語のテ 😀👩\\u200d🚀 e\\u0301"

@in_each(*{TOOLKITS})
def test_typing(app):
    note(app).type(TEXT)
    expect_entry(app, "text", "draft" + TEXT)
    button(app, "Count").press("Space")
    for _ in range(3):
        button(app, "Count").click()
    expect_entry(app, "count", "4")

@in_each("gtk4", "qt6")
@pytest.mark.cell(delivery="background")
def test_behind(app):
    for _ in range(3):
        button(app, "Count").click()
    expect_entry(app, "count", "3")
    note(app).type("😀é")
    note(app).type("!")
    expect_entry(app, "text", "draft😀é!")

@in_each("gtk3", "gtk4")
@pytest.mark.cell(delivery="background")
def test_modal_behind(app):
    button(app, "Ask").click()
    expect(app.get_by_role("dialog")).to_be_visible()
    with pytest.raises(Exception, match="behind a modal dialog"):
        button(app, "Count").click(timeout=0)
    button(app, "Confirm").click()
    expect_entry(app, "dialog", "confirmed")

@in_each("gtk3", "qt6")
def test_long_table(app):
    app.get_by_role("tab", name="More").click()
    table = app.get_by_role("table", name="Planets")
    expect(table.get_by_role("row", name="Mars")).to_be_visible()
    table.scroll(dy=5)
    expect(table.get_by_role("row", name="Mars")).not_to_be_in_viewport()
    expect(table.get_by_role("columnheader", name="Planet")).to_be_in_viewport()
    with pytest.raises(Exception, match="too big to read"):
        table.get_by_role("row").count()
    with pytest.raises(Exception, match="goes from 0 to 10"):
        app.get_by_role("slider").fill("11")

@pytest.mark.cell(app="gtk4")
def test_file(app):
    (app.home / "notes.txt").touch()
    app.get_by_role("tab", name="More").click()
    button(app, "Browse").click()
    app.get_by_role("dialog").choose_file(app.home / "notes.txt")
    expect_entry(app, "file", "notes.txt")

@pytest.mark.cell(app="gtk4")
def test_under_a_popover(app):
    app.get_by_role("combobox").click()
    expect(app.get_by_role("option", name="Blue")).to_be_visible()
    button(app, "Tray").click(timeout=0)

@pytest.mark.cell(app="adwaita")
def test_context_menu_on_a_busy_machine(app, monkeypatch):
    sync = Display.sync

    def sync_and_stall(display):
        sync(display)
        time.sleep(0.3)

    note(app).press("Control+A")
    with monkeypatch.context() as patch:
        patch.setattr(Display, "sync", sync_and_stall)
        note(app).right_click()
    app.get_by_role("menuitem", name="Delete").click()
    expect_entry(app, "text", "")

@pytest.mark.cell(app="gtk4")
def test_long_list_on_a_busy_machine(app, monkeypatch):
    clock = SimpleNamespace(monotonic=itertools.count(step=3).__next__)
    monkeypatch.setattr("desklane.driver.routes.chooser.time", clock)
    app.get_by_role("tab", name="Items").click()
    app.get_by_role("combobox", name="Storage").select_option("Shelf 30")
    expect_entry(app, "shelf", "30")

@pytest.mark.cell(app="qt6")
def test_frozen_qt(app):
    os.kill(app.pid, signal.SIGSTOP)
    from desklane import NotRespondingError
    try:
        app.press("F2")
    except NotRespondingError as error:
        raise RuntimeError("caught: " + str(error))

@pytest.mark.cell(app="chromium", delivery="background")
def test_a_browser_window_steals(app):
    button(app, "Child").click()
    expect(app.get_by_role("window", name="Child")).to_be_visible()

@by_page
def test_page(app):
    app.locator("#text").type("!")
    app.locator("input[type=checkbox]").check()
    expect(app.locator("label").get_by_role("textbox")).to_have_value("draft!")
    expect(app.locator("#more button")).to_be_hidden()
    expect(app.get_by_text("Row 12")).not_to_be_in_viewport()
    app.get_by_role("document").scroll(dy=1)
    app.locator("#rows").scroll(dy=2)
    expect(app.get_by_text("Row 12")).to_be_in_viewport()
    expect(button(app, "Locked")).to_be_disabled()
    assert app.locator("#swatch").bounding_box()["width"] == 120
    with pytest.raises(Exception, match="no CSS selector"):
        app.locator("##").count()
    with pytest.raises(Exception, match="only Red, Green, Blue"):
        app.locator("#colour").select_option("Pink")

@by_page
def test_page_click_lost(app, monkeypatch):
    monkeypatch.setattr("desklane.driver.routes.page.PageRoute.click", lambda *_: lambda: None)
    app.locator("#count").click()
    expect(app.locator("#status")).to_have_text("count: 1", timeout=100)

@by_page
def test_page_crashed(app):
    for process in psutil.Process(app.pid).children(recursive=True):
        if "--type=renderer" in " ".join(process.cmdline()):
            process.kill()
    app.locator("#count").click()

@pytest.mark.cell(app="gtk3")
def test_selector_without_a_page(app):
    app.locator("#count")
"""
LONG_TABLES = {
    "gtk3.c": (
        "    GtkTreeView *table =",
        """for (int row = 0; row < 30000; row++)
            gtk_list_store_insert_with_values(store, NULL, -1, 0, "Rock", 1, "0", -1);
        GtkTreeView *table =""",
        'return named(GTK_WIDGET(table), "Planets");',
        """GtkWidget *scroller = gtk_scrolled_window_new(NULL, NULL);
        gtk_widget_set_size_request(scroller, -1, 110);
        for (GList *column = gtk_tree_view_get_columns(table); column; column = column->next)
            gtk_tree_view_column_set_sizing(column->data, GTK_TREE_VIEW_COLUMN_FIXED);
        gtk_tree_view_set_fixed_height_mode(table, TRUE);
        gtk_container_add(GTK_CONTAINER(scroller), named(GTK_WIDGET(table), "Planets"));
        return scroller;""",
    ),
    "qt6.cpp": ("QTableWidget(3, 2)", "QTableWidget(30000, 2)"),
}


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project(CONFIG, CELLS)
    apps = project.copy_fixture_apps()
    project.write("lanes/native/fixtures.py", (REPOSITORY / "lanes/fixtures.py").read_text())
    project.write("pytest.ini", "[pytest]\npythonpath = lanes/native\n")
    for name, edits in LONG_TABLES.items():
        source = (apps / name).read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        (apps / name).write_text(source)
    project.done = project.desklane("e2e", "--workers", "2", LANG="C", LC_ALL="C")
    return project


def test_the_red_run_has_valid_evidence_and_leaves_nothing_running(run):
    assert run.done.returncode == 1, run.done.output
    assert run.leftovers() == []


@pytest.mark.parametrize(
    "name",
    [
        *(f"typing-{toolkit}" for toolkit in TOOLKITS),
        *("behind-gtk4", "behind-qt6", "modal_behind-gtk3", "modal_behind-gtk4"),
        *("long_table-gtk3", "long_table-qt6", "page", "file"),
        *("context_menu_on_a_busy_machine", "long_list_on_a_busy_machine"),
    ],
)
def test_passes(run, name):
    result = run.results()[f"calc-{name}"]
    assert (result["message"], result["test_status"]) == ("", "pass")


def test_the_pointer_rests_on_a_file_dialogs_field_and_so_on_no_completion(run):
    recording = run.recording("calc-file")
    before_enter = max(recording.glob("turn-*")) / "before_state.json"
    tree = msgspec.json.decode(before_enter.read_bytes(), type=Node)
    (field,) = (node for node in tree.walk() if node.role == "textbox" and "focused" in node.states)
    pointer = read_lines(recording / "cursor.jsonl")[-1]
    assert field.bounds.contains(Point(pointer["x"], pointer["y"]))


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("under_a_popover", "is covered by another window"),
        ("frozen_qt", 'caught: app "qt6" is not responding'),
        ("a_browser_window_steals", "focus: the focus was taken"),
        ("page_click_lost", "found:    'ready'"),
        ("page_crashed", "the app's page crashed"),
        ("selector_without_a_page", 'add targeting="page"'),
    ],
)
def test_fails_for_its_own_reason(run, name, phrase):
    result = run.results()[f"calc-{name}"]
    assert result["test_status"] == "fail"
    assert phrase in result["message"]
