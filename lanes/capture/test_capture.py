"""Images of a window and of the desktop, held against the tree and the app's journal."""

import io

import pytest
from fixtures import button, centre_of, journal
from PIL import Image

from desklane import expect

BLUE, GREEN, BLACK = (0, 0, 255), (0, 255, 0), (0, 0, 0)

pytestmark = pytest.mark.parametrize(
    (), [pytest.param(marks=pytest.mark.cell(app=app), id=app) for app in ("gtk3", "chromium")]
)
reads_only = pytest.mark.cell(
    action="screenshot",
    delivery="not_applicable",
    driver_route="window_state",
    oracles=["pixels", "ax_state"],
)


def picture(png):
    return Image.open(io.BytesIO(png))


def swatch_colour(app):
    centre = centre_of(app.get_by_label("Swatch"))
    return picture(app.screenshot()).getpixel(centre)


@reads_only
def test_window(app):
    expect.poll(lambda: swatch_colour(app)).to_equal(BLUE)
    width, height = picture(app.screenshot()).size
    assert 300 < width < 700
    assert 200 < height < 500


@reads_only
@pytest.mark.cell(scope="desktop")
def test_desktop(app):
    expect.poll(lambda: swatch_colour(app)).to_equal(BLUE)
    desktop = picture(app.screenshot())
    assert desktop.size == (1280, 800)
    assert desktop.getpixel((1279, 0)) == BLACK


@reads_only
@pytest.mark.cell(action="widget_bounds")
def test_bounds(app):
    """The tree's box for the swatch is the box of its pixels, to the pixel."""
    expect.poll(lambda: swatch_colour(app)).to_equal(BLUE)
    box = app.get_by_label("Swatch").bounding_box()
    window = picture(app.screenshot())
    row = [window.getpixel((x, box["y"])) for x in range(box["x"] - 1, box["x"] + box["width"] + 1)]
    assert [colour == BLUE for colour in row] == [False, *[True] * box["width"], False]
    inside = picture(app.get_by_label("Swatch").screenshot())
    assert inside.getcolors() == [(box["width"] * box["height"], BLUE)]


@pytest.mark.cell(action="repaint", oracles=["fixture_state", "pixels", "ax_state"])
def test_repaint(app):
    button(app, "Count").click()
    expect.poll(lambda: journal(app)).to_equal([("count", "1")])
    expect(app.get_by_text("count: 1")).to_be_visible()
    expect.poll(lambda: swatch_colour(app)).to_equal(GREEN)
