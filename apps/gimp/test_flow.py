"""Makes an image in GIMP, inverts and turns it, and exports it."""

import pytest
from PIL import Image

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


def size_and_colours(path):
    with Image.open(path) as image:
        return image.size, image.convert("RGB").getcolors()


@pytest.mark.cell(app="gimp")
def test_an_image_is_edited_and_exported(app):
    choose(app, "File", "New...")
    new = app.get_by_role("dialog", name="Create a New Image")
    new.get_by_role("spinbutton", name="Width").fill("64")
    new.get_by_role("spinbutton", name="Height").fill("48")
    new.get_by_role("button", name="OK").click()
    expect(app.get_by_role("window", name="64x48")).to_be_visible()

    choose(app, "Colors", "Invert")
    choose(app, "Image", "Transform", "Rotate 90° clockwise")
    expect(app.get_by_role("window", name="48x64")).to_be_visible()

    path = app.home / "black.png"
    choose(app, "File", "Export As...")
    app.get_by_role("dialog", name="Export Image", exact=True).choose_file(path)
    options = app.get_by_role("dialog", name="Export Image as PNG")
    options.get_by_role("checkbox", name="Interlacing").check()
    options.get_by_role("button", name="Export").click()
    expect(app.get_by_role("window", name="[black] (exported)")).to_be_visible()
    expect.poll(lambda: size_and_colours(path)).to_equal(((48, 64), [(48 * 64, (0, 0, 0))]))
