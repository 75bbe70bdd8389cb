"""The choices of comboboxes that tell them only while their list is open, as Slint's do."""

from collections.abc import Sequence

from PIL import Image, ImageChops, ImageOps

from desklane.desktop.protocol import Desktop, Window
from desklane.records.tree import Node, Rect

# In pixels at scale 1: the frame, which changes with the focus.
_FRAME = 4
# Out of 255. Another shade behind the same letters changes less, and another letter more.
_SAME_INK = 64


class SeenChoices:
    """The option that each such combobox was last seen to have, and how it looked with that."""

    def __init__(self, desktop: Desktop) -> None:
        self._desktop = desktop
        self._seen: dict[str, tuple[str, Image.Image]] = {}

    def note(self, combobox: Node, label: str, windows: Sequence[Window]) -> None:
        if ink := self._ink_of(combobox, windows):
            self._seen[combobox.ref] = label, ink

    def forget(self, combobox: Node) -> bool:
        """Forget a combobox's choice, and return whether one was known."""
        return self._seen.pop(combobox.ref, None) is not None

    def add_to(self, tree: Node, windows: Sequence[Window]) -> None:
        """Give each combobox its choice as its text, if it still looks as it did."""
        for node in tree.walk() if self._seen else ():
            if node.text is None and node.ref in self._seen:
                label, then = self._seen[node.ref]
                if (now := self._ink_of(node, windows)) and _is_same(then, now):
                    node.text = label

    def _ink_of(self, combobox: Node, windows: Sequence[Window]) -> Image.Image | None:
        """Return a picture of the text, without the frame and the arrow, at full contrast."""
        if not (box := combobox.bounds):
            return None
        edge = _FRAME * self._desktop.appearance.scale
        width, height = box.width - box.height - edge, box.height - 2 * edge
        area = Rect(box.x + edge, box.y + edge, width, height)
        area = area.intersect(Rect(0, 0, *self._desktop.size))
        picture = self._desktop.picture(windows, area) if area.area else None
        return ImageOps.autocontrast(picture.convert("L")) if picture else None


def _is_same(one: Image.Image, other: Image.Image) -> bool:
    if one.size != other.size:
        return False
    return not any(ImageChops.difference(one, other).histogram()[_SAME_INK:])
