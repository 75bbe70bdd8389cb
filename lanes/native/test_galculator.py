"""An app that we didn't write. It keeps no journal, so its display is the witness."""

import pytest

from desklane import expect

pytestmark = pytest.mark.cell(app="galculator")


def click_keys(app, *keys):
    for key in keys:
        app.get_by_role("button", name=key, exact=True).click()


def test_multiply(app):
    click_keys(app, *"7*6=")
    expect(app.get_by_role("textbox").first).to_have_text("42")


def test_repeated_digit(app):
    click_keys(app, *"7777")
    expect(app.get_by_role("textbox").first).to_have_text("7777")


def test_keyboard(app):
    for key in ("9", "/", "4", "="):
        app.press(key)
    expect(app.get_by_role("textbox").first).to_have_text("2.25")


def test_menu(app):
    sine = app.get_by_role("button", name="sin", exact=True)
    expect(sine).not_to_be_visible()
    app.get_by_role("menuitem", name="View").click()
    app.get_by_role("menuitemradio", name="Scientific Mode").click()
    expect(sine).to_be_visible()
