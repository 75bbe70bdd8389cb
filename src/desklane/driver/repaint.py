"""Finds what an app has repainted under the pointer, which shows where a control really is."""

from PIL import Image, ImageChops

from desklane.desktop.protocol import Frame
from desklane.records.tree import Point, Rect

# In pixels at scale 1: how far around a box to look, and how far a highlight may be from its box.
_SURROUNDINGS, _TOLERANCE = 80, 6


def has_changed(before: Frame, after: Frame, area: Rect) -> bool:
    """Return whether two frames differ inside an area."""
    return before.pixels != after.pixels and _crop(before, area) != _crop(after, area)


def repainted_at(before: Frame, after: Frame, point: Point, box: Rect, scale: int) -> Rect | None:
    """Return the patch that has changed around a point of a box, if one has."""
    margin = _SURROUNDINGS * scale
    area = Rect(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
    area = area.intersect(Rect(0, 0, *before.size))
    if before.pixels == after.pixels or not area.contains(point):
        return None
    difference = ImageChops.difference(_crop(before, area), _crop(after, area))
    changed = difference.point(lambda value: 255 * bool(value)).convert("L")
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


def _crop(frame: Frame, area: Rect) -> Image.Image:
    """Return an area as an image, and convert only its rows."""
    area, row = area.intersect(Rect(0, 0, *frame.size)), frame.size[0] * 4
    band = frame._replace(
        size=(frame.size[0], area.height), pixels=frame.pixels[area.y * row : area.bottom * row]
    )
    return band.image(Rect(area.x, 0, area.width, area.height))


def _run_around(marks: list[int], index: int) -> range:
    start = end = index
    while end < len(marks) and marks[end]:
        end += 1
    while start > 0 and end > index and marks[start - 1]:
        start -= 1
    return range(start, end)
