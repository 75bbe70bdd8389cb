import pytest

from desklane import expect


@pytest.mark.cell(app="gnome-text-editor")
def test_writes_replaces_and_saves(app):
    role, saved = app.get_by_role, app.home / "list.txt"
    role("button", name="New tab").click()
    text = role("textbox", name="EditorSourceView")
    text.fill("one apple\ntwo apples")

    role("button", name="Menu", exact=True).click()
    role("menuitem", name="Find/Replace").click()
    role("textbox", name="EditorSearchEntry").fill("apple")
    role("button", name="Search & Replace").click()
    role("textbox", name="Replace").fill("pear")
    role("button", name="Replace All").click()
    expect(text).to_have_text("one pear two pears")
    role("button", name="Close Search").click()

    role("button", name="Menu", exact=True).click()
    role("menuitem", name="Save As").click()
    role("dialog", name="Save").choose_file(saved)
    expect.poll(saved.read_text).to_equal("one pear\ntwo pears\n")
