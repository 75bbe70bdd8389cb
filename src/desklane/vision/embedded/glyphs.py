"""Text that is drawn wrong: as empty boxes, over other text, or as code's own words."""

import functools
from collections.abc import Iterator

import cv2
import numpy as np

from desklane.records.tree import Rect
from desklane.records.vision import RENDERS, Sidecar
from desklane.vision.embedded import wording
from desklane.vision.embedded.page import FAINT, Finding, Line, Page, around_all
from desklane.vision.embedded.pixels import Pixels, components, crop


def tofu(page: Page, _: Sidecar) -> Iterator[Finding]:
    """A font draws a letter that it lacks as a box, and so a word as a row of equal boxes."""
    peak = cv2.dilate(page.marks, np.ones((5, 5), np.uint8))
    strokes = (page.marks > 40) & (page.marks > 0.3 * peak)
    boxes = [box for box, count in components(strokes) if _is_empty_box(strokes, box, count)]
    rows: list[list[Rect]] = []
    for box in sorted(boxes, key=lambda box: (box.y, box.x)):
        last = rows[-1][-1] if rows else None
        is_like = last and (last.y, last.height) == (box.y, box.height)
        if last and is_like and abs(last.width - box.width) <= 1 and box.x - last.right < box.width:
            rows[-1].append(box)
        else:
            rows.append([box])
    words = [row for row in rows if len(row) >= 3 and not _reads_as_letters(page, row)]
    if found := [box for word in words for box in word]:
        note = f"{len(found)} letters are drawn as empty boxes, as when a font lacks them"
        region = functools.reduce(Rect.union, found)
        yield Finding(RENDERS, 0.85 if len(found) >= 5 else 0.55, note, region)


def _is_empty_box(strokes: Pixels, box: Rect, count: int) -> bool:
    if not (7 <= box.height <= 48 and 0.3 * box.height <= box.width <= 1.15 * box.height):
        return False
    # Larger squares are the fields of a code, or the cells of a board.
    if (
        box.width < 4
        or count > 0.85 * box.area
        or (box.height > 22 and box.width > 0.85 * box.height)
    ):
        return False
    inside = crop(strokes, box)
    sides = inside[0], inside[-1], inside[:, 0], inside[:, -1]
    return all(side.mean() > 0.94 for side in sides)


def _reads_as_letters(page: Page, row: list[Rect]) -> bool:
    """Small zeros are square, and so are some Chinese characters."""
    lines = [line for line in page.lines if line.box.contains(row[1].centre)]
    return any(
        line.sureness > 0.9 and sum(map(line.words.count, "08日目田回国")) >= len(row)
        for line in lines
    )


def overlap(page: Page, _: Sidecar) -> Iterator[Finding]:
    """A script that OCR doesn't know is unreadable too, but has no more ink than other text."""
    long = [
        line
        for line in page.lines
        if line.text is not None and line.letters >= 8 and line.ink.contrast >= FAINT
    ]
    garbled = [line for line in long if line.sureness < 0.8 and _is_crowded(line)]
    if garbled:
        confidence = 0.75 if len(garbled) > 1 else 0.5
        note = "text is drawn over other text, and can't be read"
        yield Finding(RENDERS, confidence, note, around_all(garbled))


def _is_crowded(line: Line) -> bool:
    strokes = line.ink.strength > 128
    widths = [box.width for box, _ in components(strokes) if box.height > 0.4 * line.size]
    return sum(width for width in widths if width > 1.5 * line.size) > 0.5 * sum(widths)


def leaked_values(page: Page, _: Sidecar) -> Iterator[Finding]:
    """Only ever a doubt, since an editor or a table of data may show these."""
    for line in page.lines:
        if wording.LEAKED_VALUE.search(line.words) or wording.MOJIBAKE.search(line.words):
            yield Finding(RENDERS, 0.55, f'it shows "{line.words}"', line.box)
