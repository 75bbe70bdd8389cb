"""The same cells, with the same locators, on one form in every toolkit."""

import pytest

from desklane import ActionError, expect

PAGES = ("firefox", "chromium", "webkitgtk")
APPS = ("gtk2", "gtk3", "gtk4", "qt", "quick", "quick-newest", "swing", "slint", *PAGES)


def in_all(*, but=()):
    cells = [
        pytest.param(marks=pytest.mark.cell(app=app), id=app) for app in APPS if app not in but
    ]
    return pytest.mark.parametrize((), cells)


def expect_status(app, text):
    """The app writes what it got into a label, which no correction of a control can touch."""
    expect(app.get_by_text(text, exact=True)).to_be_visible()


def open_menu(app, title):
    # Slint's menu bar is a row of plain labels.
    app.get_by_text(title, exact=True).last.click()


@in_all()
def test_fields(app):
    app.get_by_role("textbox", name="Name").fill("Ada")
    app.get_by_role("checkbox", name="Gift").check()
    size, country = (app.get_by_role("combobox", name=name) for name in ("Size", "Country"))
    size.select_option("Large")
    expect(size).to_have_value("Large")
    country.select_option("Country 97")
    expect(country).to_have_value("Country 97")
    with pytest.raises(ActionError, match="Huge"):
        size.select_option("Huge", timeout=1000)
    size.select_option("Medium")
    expect(size).to_have_value("Medium")
    app.get_by_role("button", name="Save").click()
    expect_status(app, "Ada/gift/Medium/Country 97/Oslo")


@in_all(but=["gtk4", "slint", *PAGES])
def test_editable_combobox(app):
    city = app.get_by_role("combobox", name="City")
    expect(city).to_have_value("Oslo")
    city.select_option("Rome")
    expect(city).to_have_value("Rome")
    city.fill("")
    expect(city).to_have_value("")
    app.get_by_label("City").fill("Lima")
    expect(city).to_have_value("Lima")
    app.get_by_role("button", name="Save").click()
    expect_status(app, "/plain/Small/Country 0/Lima")


@in_all()
def test_menus(app):
    open_menu(app, "File")
    app.get_by_role("menu").get_by_role("menuitem", name="Export").click()
    app.get_by_role("menuitem", name="As CSV").click()
    expect_status(app, "Exported")
    expect(app.get_by_role("menuitem", name="As CSV")).to_have_count(0)


@in_all(but=["gtk4", "qt", "quick", "slint"])
def test_check_item(app):
    """GTK 4.8 and Qt 6.4 don't tell that an item with no tick can have one, and nor does Slint."""
    wrap = app.get_by_role("menuitemcheckbox", name="Word wrap")
    view = app.get_by_role("menubar").get_by_role("menuitem", name="View")
    view.click()
    expect(wrap).not_to_be_checked()
    wrap.click()
    expect_status(app, "Wrapped")
    view.click()
    expect(wrap).to_be_checked()


@in_all(but=["slint"])
def test_dialog(app):
    app.get_by_role("menubar").get_by_role("menuitem", name="File").click()
    app.get_by_role("menuitem", name="Delete").click()
    app.get_by_role("dialog", name="Delete order?").get_by_role("button", name="Discard").click()
    expect_status(app, "Discarded")


@in_all(but=["gtk2", "quick", "quick-newest"])
def test_list_and_table(app):
    (tab := app.get_by_role("tab", name="Items")).click()
    expect(tab).to_be_selected()
    app.get_by_role("listbox", name="Fruit").select_option("Cherry")
    expect_status(app, "Picked 2")
    table = app.get_by_role("table", name="Stock")
    expect(table.get_by_role("columnheader", name="Count")).to_be_visible()
    table.get_by_role("row", name="Nut").get_by_role("cell", name="7").click()
    expect_status(app, "Row 1")


@pytest.mark.cell(app="slint")
def test_a_choice_that_was_seen_holds_only_until_it_changes(app):
    country = app.get_by_role("combobox", name="Country")
    country.select_option("Country 5")
    app.get_by_role("textbox", name="Name").click()
    expect(country).to_have_value("Country 5")
    country.press("ArrowDown")
    app.get_by_role("button", name="Save").click()
    expect_status(app, "/plain/Small/Country 6/Oslo")
    with pytest.raises(Exception, match="tells no choice"):
        expect(country).to_have_value("Country 5", timeout=500)
