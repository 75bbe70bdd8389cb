"""What the capture lane's cells share."""

import io

import pytest
from fixtures import centre_of
from PIL import Image

BLUE, GREEN, BLACK = (0, 0, 255), (0, 255, 0), (0, 0, 0)


def in_each(*apps):
    cells = [pytest.param(marks=pytest.mark.cell(app=app), id=app) for app in apps]
    return pytest.mark.parametrize((), cells)


def picture(png):
    return Image.open(io.BytesIO(png))


def swatch_colour(app):
    centre = centre_of(app.get_by_label("Swatch"))
    return picture(app.screenshot()).getpixel(centre)
