"""Records the stored trees anew: `nox -s forms -- record.py`."""

import pytest
from support.tree_recorder import Recorder

from desklane import expect

FORMS = ("gtk2", "gtk3", "gtk4", "qt", "quick", "quick-newest", "swing", "slint")
PAGES = ("firefox", "chromium", "webkitgtk")


def store(app, name):
    running = app._session.app
    app.screenshot()  # It waits until the app is still.
    Recorder(running.desktop.accessibility, running.full_tree()).store(name, running.windows())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.cell(app=name)) for name in (*FORMS, *PAGES)]
)
def test_form(app, name):
    expect(app.get_by_role("button", name="Save")).to_be_in_viewport(timeout=20_000)
    store(app, f"{name}-form")

    app.get_by_role("combobox", name="Size").click()
    if name != "chromium":
        expect(app.get_by_text("Large", exact=True).first).to_be_visible()
        store(app, f"{name}-options")
    app.press("Escape")

    app.get_by_role("tab", name="Items").click()
    expect(app.get_by_role("button", name="Save")).not_to_be_visible()
    app.get_by_text("File", exact=True).last.click()
    app.get_by_role("menuitem", name="Export", exact=True).click()
    expect(app.get_by_role("menuitem", name="As CSV", exact=True)).to_be_visible()
    store(app, f"{name}-menus")


@pytest.mark.cell(app="writer")
def test_writer(app):
    expect(app.get_by_role("button", name="Italic")).to_be_visible(timeout=20_000)
    store(app, "writer-start")
