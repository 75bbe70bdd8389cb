"""The check for tofu: the boxes that a font draws for the letters that it lacks."""

import functools
from collections.abc import Iterator

import cv2
import numpy as np

from desklane.records.tree import Rect
from desklane.records.vision import RENDERS, Sidecar
from desklane.vision.embedded.layout import Finding, Layout, Line
from desklane.vision.embedded.pixels import Pixels, components, crop

# A row's bounds, and the number of its boxes.
Row = tuple[Rect, int]


def tofu(layout: Layout, _: Sidecar) -> Iterator[Finding]:
    """Find rows of equal boxes where words should be."""
    rows = list(_rows_of_outlines(layout))
    patterned = (row for line in layout.lines for row in _patterned_words(line))
    rows += [row for row in patterned if not any(row[0].intersect(box).area for box, _ in rows)]
    if rows := [row for row in rows if not _reads_as_letters(layout, row)]:
        count = sum(count for _, count in rows)
        note = f"{count} letters are drawn as boxes, as when a font lacks them"
        region = functools.reduce(Rect.union, (box for box, _ in rows))
        yield Finding(RENDERS, 0.85 if count >= 5 else 0.55, note, region)


def _rows_of_outlines(layout: Layout) -> Iterator[Row]:
    """Find rows of boxes that stand apart, which OCR may not take for text at all."""
    peak = cv2.dilate(layout.marks, np.ones((5, 5), np.uint8))
    strokes = (layout.marks > 40) & (layout.marks > 0.3 * peak)
    boxes = [box for box, count in components(strokes) if _is_outline(strokes, box, count)]
    rows: list[list[Rect]] = []
    for box in sorted(boxes, key=lambda box: (box.y, box.x)):
        if rows and _follows(box, rows[-1][-1]):
            rows[-1].append(box)
        else:
            rows.append([box])
    return ((row[0].union(row[-1]), len(row)) for row in rows if len(row) >= 3)


def _follows(box: Rect, last: Rect) -> bool:
    is_like = (last.y, last.height) == (box.y, box.height) and abs(last.width - box.width) <= 1
    # Squares with room between them are checkboxes.
    room = 0.4 * box.width if box.width > 0.8 * box.height else box.height
    return is_like and box.x - last.right <= room


def _is_outline(strokes: Pixels, box: Rect, count: int) -> bool:
    # Larger squares are the fields of a code, or the cells of a board.
    widest = box.height * (0.85 if box.height > 22 else 1.15)
    if not (7 <= box.height <= 48 and max(0.3 * box.height, 4) <= box.width <= widest):
        return False
    inside = crop(strokes, box)
    sides = inside[0], inside[-1], inside[:, 0], inside[:, -1]
    return count < 0.85 * box.area and all(side.mean() > 0.94 for side in sides)


def _patterned_words(line: Line) -> Iterator[Row]:
    """Find boxes that touch or have stripes: one shape repeated, flat at its top and bottom."""
    strokes = (line.ink.strength > 70).astype(np.uint8)
    gap = max(line.size // 4, 2) | 1
    padded = np.pad(strokes, gap)
    words = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    for word, _ in components(words[gap:-gap, gap:-gap]):
        if word.height < 7 or word.width < 1.4 * word.height:
            continue
        inside, ink = crop(strokes, word), crop(line.ink.strength, word).astype(np.float32)
        is_flat = min(inside[:2].mean(axis=1).max(), inside[-2:].mean(axis=1).max()) > 0.7
        has_corners = inside[0, :2].any() and inside[-1, :2].any()
        # Solid blocks are a progress bar.
        is_solid = (ink[:, inside.any(axis=0)] > 200).mean() > 0.75
        if is_flat and has_corners and not is_solid and (period := _period(ink)):
            box = Rect(line.box.x + word.x, line.box.y + word.y, word.width, word.height)
            parts = sum(1 for mask in (ink > 160, ink < 160) for _ in components(mask))
            # With many more parts, it is a shading.
            if parts <= 8 * (count := round(word.width / period)):
                yield box, count


def _period(ink: Pixels) -> int | None:
    """Return the width of a shape that repeats three times or more, if there is one."""
    height, width = ink.shape
    varying = cv2.blur(ink, (2, 1))
    varying -= varying.mean(axis=1, keepdims=True)
    for period in range(max(round(0.4 * height), 4), int(min(1.1 * height, width / 2.6)) + 1):
        one, other = varying[:, period:], varying[:, :-period]
        size = np.sqrt((one**2).sum() * (other**2).sum())
        if size > 400 * one.size and (one * other).sum() > 0.75 * size:
            return period
    return None


def _reads_as_letters(layout: Layout, row: Row) -> bool:
    """Return whether the boxes are square letters, such as small zeros or some Chinese ones."""
    box, count = row
    lines = [
        line for line in layout.lines if line.box.contains(box.centre) and line.certainty > 0.95
    ]
    return any(sum(map(line.words.count, "08BDEIZ日目田回国")) >= count for line in lines)
