"""Fills in a page in Falkon, bookmarks it, and exports the bookmarks."""

import pytest

from desklane import expect


@pytest.mark.cell(app="falkon")
def test_a_page_is_bookmarked_and_exported(app):
    page = app.get_by_role("document")
    page.get_by_role("textbox", name="Name").fill("Ada")
    page.get_by_role("checkbox", name="Gift").check()
    page.get_by_role("button", name="Send").click()
    expect(app.get_by_role("tab", name="Gift for Ada")).to_be_visible()

    page.get_by_role("heading").right_click()
    app.get_by_role("menuitem", name="Bookmark page").click()
    bookmark = app.get_by_role("dialog", name="Add New Bookmark")
    bookmark.get_by_role("textbox").fill("Presents")
    bookmark.get_by_role("button", name="OK", exact=True).click()

    app.press("Control+Shift+O")
    app.get_by_role("button", name="Import and Export").click()
    app.get_by_role("menuitem", name="Export Bookmarks").click()
    export = app.get_by_role("dialog", name="Export Bookmarks")
    export.get_by_role("button", name="Choose").click()
    path = app.home / "marks.html"
    app.get_by_role("dialog", name="Choose file").choose_file(path)
    export.get_by_role("button", name="OK", exact=True).click()
    expect.poll(path.read_text).to_contain('order.html">Presents</A>')


@pytest.mark.cell(app="falkon", targeting="page", oracles=["protocol"])
def test_the_page_is_driven_by_selectors(app):
    app.locator("#customer").fill("Grace")
    app.locator("#send").click()
    expect(app.locator("#receipt")).to_have_text("Thank you, Grace")
