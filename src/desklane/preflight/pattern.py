"""A picture that a capture can only match by being right."""

import random

from PIL import Image, ImageChops, ImageStat

_BLOCK, _COLUMNS, _ROWS = 32, 4, 3
_COLOURS = [(r, g, b) for r in (0, 255) for g in (0, 128, 255) for b in (0, 255)]


def new_pattern() -> Image.Image:
    """Shuffled each time, so that a stale, shifted or colour-swapped image never matches."""
    picture = Image.new("RGB", (_COLUMNS, _ROWS))
    picture.putdata(random.sample(_COLOURS, len(_COLOURS)))
    return picture.resize((_COLUMNS * _BLOCK, _ROWS * _BLOCK), Image.Resampling.NEAREST)


def difference(seen: Image.Image, pattern: Image.Image) -> float:
    """The mean distance of the pixels, from 0 to 255."""
    if seen.size != pattern.size:
        return 255
    return max(ImageStat.Stat(ImageChops.difference(seen, pattern)).mean)
