"""Makes a folder in Thunar, and a file inside it."""

import pytest

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


def create(app, title, name):
    dialog = app.get_by_role("dialog", name=title)
    dialog.get_by_role("textbox").fill(name)
    dialog.get_by_role("button", name="Create").click()
    expect(dialog).to_be_hidden()


@pytest.mark.cell(app="thunar")
def test_a_file_is_made_in_a_new_folder(app):
    app.get_by_role("button", name="Home").click()
    choose(app, "File", "Create Folder...")
    create(app, "Create New Folder", "Letters")
    choose(app, "View")
    app.get_by_role("menuitemcheckbox", name="List View").click()
    app.get_by_role("row", name="Letters").dblclick()
    expect(app.get_by_role("window", name="Letters")).to_be_visible()

    choose(app, "File", "Create Document", "Empty File")
    create(app, "New Empty File", "to Ada.txt")
    expect.poll((app.home / "Letters/to Ada.txt").exists).to_equal(True)
