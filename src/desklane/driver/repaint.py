"""Finds what an app has repainted under the pointer, which shows where a control really is."""

from typing import NamedTuple

from PIL import Image, ImageChops

from desklane.records.tree import Point, Rect

# In pixels at scale 1: how far around a box to look, and how far a highlight may be from its box.
_SURROUNDINGS, _TOLERANCE = 80, 6
_ANY_CHANGE = [0, *[255] * 255] * 3


class Picture(NamedTuple):
    """An image of an app's windows, without the pointer, and its area on the screen."""

    image: Image.Image
    area: Rect

    def crop(self, area: Rect) -> Image.Image:
        x, y = area.x - self.area.x, area.y - self.area.y
        return self.image.crop((x, y, x + area.width, y + area.height))


def surroundings(box: Rect, scale: int) -> Rect:
    """Return the area in which a highlight that meets a box is looked for."""
    margin = _SURROUNDINGS * scale
    return Rect(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)


def has_changed(before: Picture, after: Picture, area: Rect) -> bool:
    """Return whether two pictures differ inside an area."""
    return before.crop(area) != after.crop(area)


def differs_outside(before: Picture, after: Picture, boxes: list[Rect], scale: int) -> bool:
    """Return whether two pictures differ anywhere but in and just around some boxes."""
    if before.area != after.area:
        return True
    difference, margin = ImageChops.difference(before.image, after.image), _TOLERANCE * scale
    for box in boxes:
        x, y = box.x - before.area.x, box.y - before.area.y
        difference.paste(
            0, (x - margin, y - margin, x + box.width + margin, y + box.height + margin)
        )
    return difference.getbbox() is not None


def repainted_at(before: Picture, after: Picture, point: Point) -> Rect | None:
    """Return the patch that has changed around a point, if one has."""
    if not (area := before.area.intersect(after.area)).contains(point):
        return None
    difference = ImageChops.difference(before.crop(area), after.crop(area))
    changed = difference.point(_ANY_CHANGE).convert("L")
    patch = Rect(0, 0, area.width, area.height)
    # Cut at the nearest unchanged rows and columns. The second cut drops what the first has parted.
    for _ in range(2):
        columns, rows = changed.crop((patch.x, patch.y, patch.right, patch.bottom)).getprojection()
        across = _run_around(columns, point.x - area.x - patch.x)
        down = _run_around(rows, point.y - area.y - patch.y)
        if not (across and down):
            return None
        patch = Rect(patch.x + across.start, patch.y + down.start, len(across), len(down))
    return Rect(area.x + patch.x, area.y + patch.y, patch.width, patch.height)


def is_displaced(patch: Rect, box: Rect, scale: int) -> bool:
    """Return whether a patch sticks out of a box on one side, and falls short on the other.

    A control may light up only a part of itself, or its whole row, but not something beside it.
    """
    for start, end, length in (
        (patch.x - box.x, patch.right - box.right, box.width),
        (patch.y - box.y, patch.bottom - box.bottom, box.height),
    ):
        least = max(_TOLERANCE * scale, length // 4)
        if min(start, end) > least or max(start, end) < -least:
            return True
    return False


def fits(patch: Rect, box: Rect) -> bool:
    """Return whether a patch has about the place and the size of a box."""
    return patch.intersect(box).area > 0.6 * patch.union(box).area


def _run_around(marks: list[int], index: int) -> range:
    start = end = index
    while end < len(marks) and marks[end]:
        end += 1
    while start > 0 and end > index and marks[start - 1]:
        start -= 1
    return range(start, end)
