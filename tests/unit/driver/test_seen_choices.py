from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw

from desklane.driver.seen_choices import SeenChoices
from desklane.records.tree import Node, Rect

BOX = Rect(10, 10, 160, 32)


class Screen:
    """A desktop that shows one combobox."""

    size, appearance = (200, 60), SimpleNamespace(scale=1)

    def show(self, text, background="white", frame="grey"):
        self._image = Image.new("RGB", self.size, background)
        draw = ImageDraw.Draw(self._image)
        draw.rectangle((BOX.x, BOX.y, BOX.right - 1, BOX.bottom - 1), outline=frame, width=2)
        draw.text((BOX.x + 10, BOX.y + 10), text, fill="black")

    def picture(self, windows, area):
        return self._image.crop((area.x, area.y, area.right, area.bottom))


def combobox():
    return Node(role="combobox", name="Country", bounds=BOX, ref="1", children=[])


@pytest.mark.parametrize(
    ("later", "value"),
    [
        (("Country 10", "#e8e8e8", "black"), "Country 10"),
        (("Country 18",), None),
        (("Country 1",), None),
        (("",), None),
    ],
)
def test_a_choice_holds_while_its_letters_show(later, value):
    (screen := Screen()).show("Country 10")
    (seen := SeenChoices(screen)).note(combobox(), "Country 10", [])
    screen.show(*later)
    seen.add_to(Node(role="window", name="", children=[node := combobox()]), [])
    assert node.text == value
