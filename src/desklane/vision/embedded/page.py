"""A screenshot as lines of text, read within a fixed amount of work."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from desklane.records.tree import Rect
from desklane.vision.embedded.ocr import Ocr, reading_width
from desklane.vision.embedded.pixels import (
    Ink,
    Pixels,
    crop,
    distance,
    extent,
    ink_in,
    marks_of,
    panel_around,
    paper_of,
    with_faint_marks_raised,
)

# In the model's columns, and not in seconds, so that a verdict is the same on every machine.
_BUDGET, _COST_OF_A_CALL, _FOUND_PIXELS_FOR_A_COLUMN = 7200, 24, 265
# In heights. The start of a line says what it is.
_LONGEST_READ = 22
_MAX_PIXELS, _LEAST_SCALE = 2_100_000, 0.7
FAINT = 1.6
# Far below WCAG's 4.5, which real apps' secondary text and disabled controls don't reach either.
DIM = 2.1
_SAME_COLOUR, _LEAST_SHAPES_OF_WALLPAPER = 6, 12


@dataclass
class Line:
    """`text` is None if the line wasn't read. `size` is the height of its ink."""

    box: Rect
    ink: Ink
    size: int
    text: str | None = None
    sureness: float = 0

    @property
    def letters(self) -> int:
        """About how many it has, read or not."""
        return max(round(1.9 * self.box.width / (self.size + 2)) - 1, 1)

    @property
    def words(self) -> str:
        """Its text, if that can be trusted."""
        return self.text or "" if self.sureness >= 0.75 else ""

    def has_varied_letters(self, least: int) -> bool:
        """Whether it reads as words. OCR also makes letters of a row of shapes, but few kinds."""
        kinds = set(filter(str.isalnum, self.words.lower().replace("0", "o")))
        return len(kinds) >= max(least, min(len(self.words) // 4, 6))

    def has_ink_of(self, other: "Line") -> bool:
        pairs = (self.ink.paper, other.ink.paper), (self.ink.colour, other.ink.colour)
        return all(distance(*pair) <= _SAME_COLOUR for pair in pairs)

    @property
    def is_whole(self) -> bool:
        return self.text is not None and self.box.width <= _LONGEST_READ * self.box.height

    @property
    def is_red(self) -> bool:
        """Its ink or its paper is, if only a little."""
        colours = self.ink.colour, self.ink.paper
        return any(r - g >= 14 and r - b >= 9 and g - b < 0.4 * (r - b) for r, g, b in colours)


class Finding(NamedTuple):
    dimension: str
    confidence: float
    note: str
    region: Rect | None


class Page:
    """A large image is measured at a smaller `scale`, and all places here are in that one."""

    def __init__(self, image: Image.Image, ocr: Ocr) -> None:
        fitting = (_MAX_PIXELS / (image.width * image.height)) ** 0.5
        # Shrunk to fit, the text of a long page would blur. It is measured in parts of `rows`.
        self.scale = min(max(fitting, min(_LEAST_SCALE, 1400 / image.width)), 1)
        self.rows = min(image.height, round(_MAX_PIXELS / image.width / self.scale**2))
        if self.scale < 1:
            width, height = (max(round(n * self.scale), 1) for n in (image.width, self.rows))
            image = image.resize(
                (width, height), Image.Resampling.BOX, (0, 0, image.width, self.rows)
            )
        self.pixels: Pixels = np.array(image)
        self.whole, self.paper = Rect(0, 0, *image.size), paper_of(self.pixels)
        self.marks, around = marks_of(self.pixels)
        boxes, searched = ocr.find(with_faint_marks_raised(self.pixels, self.marks, around))
        found = (self._line_at(box) for box in sorted(boxes, key=lambda box: (box.y, box.x)))
        self.lines = [line for line in found if line]
        self._read(ocr, _BUDGET - searched // _FOUND_PIXELS_FOR_A_COLUMN)
        self.lines = [line for line in self.lines if not self._is_wallpaper(line)]

    def _is_wallpaper(self, line: Line) -> bool:
        """Whether it is dim, and neither it nor most of what was read in its ink is words."""
        if line.ink.contrast >= DIM or line.has_varied_letters(3):
            return False
        alike = [other for other in self.lines if other.text is not None and line.has_ink_of(other)]
        shapes = [other.letters for other in alike if not other.has_varied_letters(2)]
        is_most = 2 * sum(shapes) > sum(other.letters for other in alike)
        return is_most and sum(shapes) >= _LEAST_SHAPES_OF_WALLPAPER

    def _line_at(self, box: Rect) -> Line | None:
        ink = ink_in(crop(self.pixels, box))
        strokes = ink.strength > 110
        # A row that is all ink is a rule or a border, and no part of the text.
        strokes[strokes.mean(axis=1) > 0.9] = False
        drawn = _own_rows(strokes)
        if drawn.height < 4 or ink.is_absent:
            return None
        # With less paper around them, the letters are larger to the model.
        margin = max(drawn.height // 5, 3)
        # The box may run on over a wallpaper on either side of the text.
        across, reach = extent(strokes), 2 * drawn.height
        part = Rect(
            across.x - reach, drawn.y - margin, across.width + 2 * reach, drawn.height + 2 * margin
        ).intersect(Rect(0, 0, box.width, box.height))
        box = Rect(box.x + part.x, box.y + part.y, part.width, part.height)
        return Line(box, ink._replace(strength=crop(ink.strength, part)), drawn.height)

    def _read(self, ocr: Ocr, budget: int) -> None:
        lines = self._by_interest()
        starts = [line.ink.strength[:, : _LONGEST_READ * line.box.height] for line in lines]
        # Narrower letters take less time, at the price of an i or an l now and then.
        whole = sum(reading_width(start, 1) + _COST_OF_A_CALL for start in starts)
        stretch = 1 if whole <= budget else 0.8
        # What looks like wallpaper gets only the budget that the text leaves.
        for reads_wallpaper in (False, True):
            for line, start in zip(lines, starts, strict=True):
                cost = reading_width(start, stretch) + _COST_OF_A_CALL
                is_due = line.text is None and cost <= budget
                if is_due and (reads_wallpaper or not self._is_wallpaper(line)):
                    budget -= cost
                    line.text, line.sureness = ocr.read(255 - start, stretch)

    def _by_interest(self) -> list[Line]:
        """What stands out comes first, and lines take turns with those that look different."""
        seen: dict[tuple[object, ...], int] = {}
        ranks = []
        for line in self.lines:
            colours = (channel // 24 for channel in (*line.ink.paper, *line.ink.colour))
            appearance = (round(3 * np.log2(line.size)), *colours)
            seen[appearance] = turn = seen.get(appearance, 0) + 1
            stands_out = line.is_red or line.ink.contrast < FAINT or self.is_large(line)
            ranks.append(turn / (4 if stands_out else 1) + 3 * (line.letters < 4))
        return [self.lines[index] for index in np.argsort(ranks, kind="stable")]

    @functools.cached_property
    def letters(self) -> int:
        return sum(line.letters for line in self.lines)

    @functools.cached_property
    def _usual_size(self) -> float:
        return float(np.median([line.size for line in self.lines]))

    def is_large(self, line: Line) -> bool:
        return line.size >= 1.3 * self._usual_size

    def is_title(self, line: Line) -> bool:
        """No text is much larger."""
        return all(line.size >= 0.8 * other.size for other in self.lines if len(other.words) > 2)

    def panel_of(self, line: Line) -> Rect:
        return panel_around(self.pixels, line.box, line.ink.paper)

    def lines_in(self, area: Rect) -> list[Line]:
        return [line for line in self.lines if area.contains(line.box.centre)]


def _own_rows(strokes: Pixels) -> Rect:
    """Without what reaches in from the lines above and below."""
    inked = np.flatnonzero(amounts := strokes.sum(axis=1))
    runs = np.split(inked, np.flatnonzero(np.diff(inked) > 3) + 1)
    rows = max(runs, key=lambda run: amounts[run].sum()).tolist()
    return Rect(0, rows[0], strokes.shape[1], rows[-1] - rows[0] + 1) if rows else Rect(0, 0, 0, 0)


def around_all(lines: list[Line]) -> Rect:
    return functools.reduce(Rect.union, (line.box for line in lines))


def scaled(box: Rect, by: float) -> Rect:
    return Rect(*(round(each * by) for each in (box.x, box.y, box.width, box.height)))
