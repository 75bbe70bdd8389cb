"""Writes a note in KWrite, changes its case, and saves it."""

import pytest

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


@pytest.mark.cell(app="kwrite")
def test_a_note_is_saved(app):
    app.get_by_role("button", name="New File").click()
    app.get_by_role("textbox").fill("buy milk")
    choose(app, "Selection", "Select All")
    choose(app, "Selection", "Capitalization", "Uppercase")
    expect(app.get_by_role("textbox")).to_have_text("BUY MILK")

    app.get_by_role("button", name="Save", exact=True).click()
    app.get_by_role("dialog", name="Save File").choose_file(path := app.home / "note.txt")
    expect.poll(path.read_text).to_equal("BUY MILK\n")
