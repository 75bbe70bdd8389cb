import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from desklane import expect


def bookmarks_in(profile):
    with closing(sqlite3.connect(profile / "places.sqlite")) as places:
        return [title for (title,) in places.execute("select title from moz_bookmarks")]


@pytest.mark.cell(app="firefox")
def test_a_form_is_filled_in_bookmarked_and_saved(app):
    address = app.get_by_role("toolbar", name="Navigation").get_by_role("combobox")
    address.fill(Path("order.html").resolve().as_uri())
    address.press("Enter")

    page = app.get_by_role("document", name="Order")
    page.get_by_role("textbox", name="Name").fill("Ada")
    page.get_by_role("combobox", name="Country").select_option("Country 61")
    expect(page.get_by_role("combobox", name="Country")).to_have_value("Country 61")
    page.get_by_role("checkbox", name="Gift").check()
    page.get_by_role("button", name="Make receipt").click()

    app.get_by_role("tab", name="Order").right_click()
    app.get_by_role("menuitem", name="Bookmark Tab").click()
    editor = app.get_by_role("dialog", name="Add bookmark")
    editor.get_by_role("textbox", name="Name").fill("My order")
    editor.get_by_role("combobox", name="Location").select_option("Other Bookmarks")
    editor.get_by_role("button", name="Save").click()

    app.get_by_role("button", name="Firefox", exact=True).click()
    app.get_by_role("button", name="Save page as").click()
    app.get_by_role("dialog", name="Save As").choose_file(saved := app.home / "receipt.html")
    expect.poll(saved.read_text).to_contain("Receipt: Ada, Country 61, wrapped")
    expect(downloads := app.get_by_role("group", name="Downloads")).to_contain_text("receipt.html")
    app.press("Escape")
    expect(downloads).to_be_hidden()

    # Firefox locks its database until it quits.
    app.get_by_role("button", name="Firefox", exact=True).click()
    app.get_by_role("button", name="Quit").click()
    expect(app.get_by_role("window")).to_have_count(0)
    expect.poll(lambda: bookmarks_in(app.home / "profile")).to_contain("My order")
