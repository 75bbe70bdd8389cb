"""Measures an RGB image: its ink, its contrast and its panels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from desklane.records.tree import Rect

Pixels = NDArray[Any]
Colour = tuple[int, ...]

# Below this difference in a channel, it may be the noise of a gradient.
_FAINTEST, _FAINT = 3, 60


class Ink(NamedTuple):
    """What is drawn in a box. `strength` is each pixel's distance from the background, 0 to 255."""

    background: Colour
    colour: Colour
    contrast: float
    strength: Pixels

    @property
    def is_absent(self) -> bool:
        return distance(self.background, self.colour) < _FAINTEST


def crop(pixels: Pixels, box: Rect) -> Pixels:
    return pixels[box.y : box.bottom, box.x : box.right]


def distance(one: Colour, other: Colour) -> int:
    """Return the largest difference between two colours in any channel."""
    return max(abs(a - b) for a, b in zip(one, other, strict=True))


def luminance(colour: Colour) -> float:
    """Return a colour's relative luminance, as WCAG 2 defines it."""
    shares = [channel / 255 for channel in colour]
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one: Colour, other: Colour) -> float:
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def background_of(pixels: Pixels) -> Colour:
    """Return the median of the commonest colours, so that a gradient has a background too."""
    flat = pixels.reshape(-1, 3)
    flat = flat[:: max(len(flat) // 20_000, 1) | 1]
    bins = (flat >> 4).astype(int) @ (256, 16, 1)
    return tuple(map(int, np.median(flat[bins == np.bincount(bins).argmax()], axis=0)))


def ink_in(pixels: Pixels) -> Ink:
    """Measure the colour and the contrast of what is drawn on a background."""
    background = background_of(pixels)
    apart = np.abs(pixels.astype(np.int16) - np.array(background, np.int16)).sum(axis=2)
    # Only the cores of strokes have the text's own colour; their edges are blended.
    order = np.argsort(apart, axis=None)[-max(apart.size // 200, 1) :]
    colour = tuple(map(int, np.median(pixels.reshape(-1, 3)[order], axis=0)))
    strength = np.minimum(apart * (255 / max(int(apart.flat[order[0]]), 1)), 255).astype(np.uint8)
    return Ink(background, colour, contrast(background, colour), strength)


def marks_of(pixels: Pixels) -> tuple[Pixels, Pixels]:
    """Return how far each pixel is from its surroundings, and those surroundings in grey."""
    around = cv2.medianBlur(pixels, 21)
    red, green, blue = cv2.split(cv2.absdiff(pixels, around))
    return cv2.max(cv2.max(red, green), blue), cv2.cvtColor(around, cv2.COLOR_RGB2GRAY)


def with_faint_marks_raised(pixels: Pixels, marks: Pixels, around: Pixels) -> Pixels:
    """Return the image in grey with faint marks made stronger, as OCR misses dark text on dark."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    peak = cv2.dilate(marks, np.ones((7, 7), np.uint8))
    faint = (peak >= _FAINTEST) & (peak < _FAINT)
    raised = 120 * marks[faint].astype(np.float32) / peak[faint]
    grey[faint] = around[faint] + np.where(around[faint] < 128, raised, -raised)
    return grey


def components(mask: Pixels) -> Iterator[tuple[Rect, int]]:
    """Yield the box of each connected part of a mask, and the number of its pixels."""
    stats = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)[2]
    for x, y, width, height, count in stats[1:].tolist():
        yield Rect(x, y, width, height), count


def extent(mask: Pixels) -> Rect:
    """Return the smallest box around all that a mask marks."""
    return Rect(*cv2.boundingRect(mask.astype(np.uint8)))


def panel_around(pixels: Pixels, box: Rect, background: Colour) -> Rect:
    """Return how far a box's background reaches: to the edge of a button, a toast or the page."""
    low, high = (np.clip(np.array(background) + by, 0, 255) for by in (-3, 3))
    labels = cv2.connectedComponents(cv2.inRange(pixels, low, high), connectivity=4)[1]
    inside = crop(labels, box)
    found = inside[inside > 0]
    return extent(labels == np.bincount(found).argmax()) if found.size else box
