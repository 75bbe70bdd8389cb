"""A cell's own scale, theme and locale reach its app, and the driver still hits its aim."""

import pytest
from fixtures import button, expect_entry
from matrix import HARNESSES
from pictures import GREEN, in_each, picture, swatch_colour
from PIL import ImageStat

from desklane import expect


@in_each(*HARNESSES)
@pytest.mark.cell(scale=2, size="1600x1280", oracles=["fixture_state", "pixels"])
def test_double_scale(app):
    app.get_by_role("combobox").select_option("Blue")
    expect_entry(app, "colour", "Blue")
    button(app, "Count").click()
    expect_entry(app, "count", "1")
    expect.poll(lambda: swatch_colour(app)).to_equal(GREEN)
    assert picture(app.screenshot()).width > 700


@in_each("gtk3", "gtk4", "gnome-calculator")
@pytest.mark.cell(
    theme="dark", delivery="not_applicable", driver_route="window_state", oracles=["pixels"]
)
def test_dark_theme(app):
    window = picture(app.screenshot())
    assert ImageStat.Stat(window.convert("L")).median[0] < 100


@pytest.mark.cell(app="gnome-calculator", locale="de_DE")
def test_decimal_comma(app):
    app.type("1/4\n")
    expect(app.get_by_role("textbox").first).to_have_text("0,25")
