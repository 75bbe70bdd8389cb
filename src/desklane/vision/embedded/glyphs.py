"""Text that is drawn wrong: over other text, or as code's own words."""

from collections.abc import Iterator

import numpy as np

from desklane.records.vision import RENDERS, Sidecar
from desklane.vision.embedded import wording
from desklane.vision.embedded.page import FAINT, Finding, Line, Page, around_all
from desklane.vision.embedded.pixels import components


def overlap(page: Page, _: Sidecar) -> Iterator[Finding]:
    garbled = [line for line in page.lines if _is_garbled(line)]
    letters = sum(line.letters for line in garbled)
    if letters >= 10:
        is_sure = len(garbled) >= 5 or (len(garbled) >= 2 and letters >= 30)
        note = "text is drawn over other text, and can't be read"
        yield Finding(RENDERS, 0.75 if is_sure else 0.5, note, around_all(garbled))


def _is_garbled(line: Line) -> bool:
    """OCR makes many doubtful letters of it. Of a script that it doesn't know, it makes few."""
    read = sum(letter.isascii() and letter.isalpha() for letter in line.text or "")
    is_doubtful = line.sureness < 0.87 and read >= max(0.45 * min(line.letters, 50), 2)
    if not is_doubtful or line.ink.contrast < FAINT or line.size < 8:
        return False
    strokes = line.ink.strength > 128
    widths = [box.width for box, _ in components(strokes) if box.height > 0.4 * line.size]
    is_clotted = sum(width for width in widths if width > 1.5 * line.size) > 0.5 * sum(widths)
    holes = len(list(components(~np.pad(strokes, 1)))) - 1
    return (
        is_clotted
        or holes * line.size > 1.2 * line.box.width
        or (read > 24 and line.sureness < 0.75)
    )


def leaked_values(page: Page, _: Sidecar) -> Iterator[Finding]:
    """Only ever a doubt, since an editor or a table of data may show these."""
    for line in page.lines:
        if wording.LEAKED_VALUE.search(line.words) or wording.MOJIBAKE.search(line.words):
            yield Finding(RENDERS, 0.55, f'it shows "{line.words}"', line.box)
