import re
import zipfile

import pytest

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


def content_of(path):
    with zipfile.ZipFile(path) as document:
        return document.read("content.xml").decode()


@pytest.mark.cell(app="lowriter")
def test_a_letter_with_a_table(app):
    tip = app.get_by_role("dialog", name="Tip of the Day")
    tip.get_by_role("button", name="OK").click()
    app.get_by_role("paragraph").fill("Dear colour")

    choose(app, "Edit")
    app.get_by_role("menuitemcheckbox", name="Find and Replace").click()
    dialog = app.get_by_role("dialog", name="Find and Replace")
    dialog.get_by_role("group", name="Search For").get_by_role("textbox").fill("colour")
    dialog.get_by_role("group", name="Replace With").get_by_role("textbox").fill("reader")
    dialog.get_by_role("button", name="Replace All").click()
    dialog.get_by_role("button", name="Close").click()
    expect(app.get_by_role("paragraph")).to_have_text("Dear reader")

    choose(app, "Edit", "Select All")
    toolbar = app.get_by_role("toolbar", name="Formatting")
    toolbar.get_by_role("button", name="Italic").check()
    toolbar.get_by_role("button", name="Center").click()
    app.press("End")

    choose(app, "Table", "Insert Table...")
    dialog = app.get_by_role("dialog", name="Insert Table")
    dialog.get_by_role("textbox", name="Name:").fill("Prices")
    dialog.get_by_role("spinbutton", name="Columns:").fill("3")
    dialog.get_by_role("checkbox", name="Heading", exact=True).check()
    dialog.get_by_role("button", name="Insert").click()
    expect(dialog).to_be_hidden()

    app.get_by_role("toolbar", name="Standard").get_by_role("button", name="Save").click()
    app.get_by_role("dialog", name="Save").choose_file(path := app.home / "letter.odt")

    expect.poll(lambda: content_of(path)).to_contain("Dear reader")
    content = content_of(path)
    assert 'fo:font-style="italic"' in content
    assert 'fo:text-align="center"' in content
    assert re.search('table:name="Prices".*number-columns-repeated="3"', content)
    assert "<table:table-header-rows>" in content
