"""Makes an image in GIMP, draws a line in it, inverts and turns it, and exports it."""

import pytest
from PIL import Image

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


def size_and_line(path):
    """The image's size, and whether its one white stroke is upright, unbroken and long."""
    with Image.open(path) as image:
        grey = image.convert("L")
    left, top, right, bottom = grey.getbbox()
    middle = grey.crop(((left + right) // 2, top + 2, (left + right) // 2 + 1, bottom - 2))
    return image.size, bottom - top > 200 > 2 * (right - left), middle.getextrema()


@pytest.mark.cell(app="gimp")
def test_an_image_is_edited_and_exported(app):
    choose(app, "File", "New...")
    new = app.get_by_role("dialog", name="Create a New Image")
    new.get_by_role("spinbutton", name="Width").fill("400")
    new.get_by_role("spinbutton", name="Height").fill("300")
    new.get_by_role("button", name="OK").click()
    expect(app.get_by_role("window", name="400x300")).to_be_visible()

    choose(app, "Tools", "Paint Tools", "Pencil")
    # The canvas has no name, and the image lies in the middle of its tab.
    tab = app.get_by_role("tablist").filter(has=app.get_by_role("status"))
    box = tab.bounding_box()
    x, y = box["width"] // 2, box["height"] // 2
    tab.click(position={"x": x - 100, "y": y})
    tab.click(position={"x": x + 100, "y": y}, modifiers=["Shift"])

    choose(app, "Colors", "Invert")
    choose(app, "Image", "Transform", "Rotate 90° clockwise")
    expect(app.get_by_role("window", name="300x400")).to_be_visible()

    path = app.home / "line.png"
    choose(app, "File", "Export As...")
    app.get_by_role("dialog", name="Export Image", exact=True).choose_file(path)
    options = app.get_by_role("dialog", name="Export Image as PNG")
    options.get_by_role("checkbox", name="Interlacing").check()
    options.get_by_role("button", name="Export").click()
    expect(app.get_by_role("window", name="[line] (exported)")).to_be_visible()
    expect.poll(lambda: size_and_line(path)).to_equal(((300, 400), True, (255, 255)))
