"""Apps that we didn't write. With no journal, their display or their file is the witness."""

import pytest
from fixtures import UNICODE, button

from desklane import expect

galculator = pytest.mark.cell(app="galculator")
gnome_calculator = pytest.mark.cell(app="gnome-calculator")
mousepad = pytest.mark.cell(app="mousepad")
both_deliveries = pytest.mark.parametrize(
    (),
    [
        pytest.param(marks=pytest.mark.cell(delivery=delivery), id=delivery)
        for delivery in ("foreground", "background")
    ],
)


def click_keys(app, *keys):
    for key in keys:
        button(app, key).click()


def display(app):
    return app.get_by_role("textbox").first


@galculator
@both_deliveries
@pytest.mark.cell(action="calculate")
def test_galculator_multiplies(app):
    click_keys(app, *"77*6=")
    expect(display(app)).to_have_text("462")


@galculator
@pytest.mark.cell(action="type_text")
def test_galculator_keyboard(app):
    app.type("9919/4=")
    expect(display(app)).to_have_text("2479.75")


@galculator
@pytest.mark.cell(action="menu")
def test_galculator_menu(app):
    expect(button(app, "sin")).not_to_be_visible()
    app.get_by_role("menuitem", name="View").click()
    app.get_by_role("menuitemradio", name="Scientific Mode").click()
    expect(button(app, "sin")).to_be_visible()


@gnome_calculator
@both_deliveries
@pytest.mark.cell(action="calculate")
def test_gnome_calculator_multiplies(app):
    click_keys(app, *"77\N{MULTIPLICATION SIGN}6=")
    expect(display(app)).to_have_text("462")


@mousepad
@pytest.mark.cell(action="editor_save")
def test_mousepad_saves(app):
    text, path = f"{UNICODE}\nsecond line", app.home / "привет é.txt"
    app.get_by_role("textbox").type(text)
    app.press("Control+S")
    app.get_by_role("dialog", name="Save As").choose_file(path)
    expect.poll(path.read_bytes).to_equal(text.encode())
    expect(app.get_by_role("window", name=path.name)).to_be_visible()
