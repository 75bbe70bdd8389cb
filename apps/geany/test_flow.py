import pytest

from desklane import expect


@pytest.mark.cell(app="geany")
def test_writes_replaces_and_saves(app):
    role, saved = app.get_by_role, app.home / "list.txt"
    role("button", name="New", exact=True).click()
    role("textbox").last.fill("one apple\ntwo apples\n")

    role("menuitem", name="Search", exact=True).click()
    role("menuitem", name="Replace...").click()
    dialog = role("dialog", name="Replace")
    dialog.get_by_role("textbox").first.fill("apple")
    dialog.get_by_role("textbox").last.fill("pear")
    dialog.get_by_role("button", name="Replace All").click()
    dialog.get_by_role("button", name="In Document").click()
    expect(dialog).to_be_hidden()

    role("menuitem", name="Document", exact=True).click()
    role("menuitem", name="Set Line Endings").click()
    role("menuitemradio", name="CR/LF").click()

    role("button", name="Save", exact=True).click()
    role("dialog", name="Save").choose_file(saved)
    expect.poll(saved.read_bytes).to_equal(b"one pear\r\ntwo pears\r\n")
    expect(role("tab", name="list.txt")).to_be_selected()
