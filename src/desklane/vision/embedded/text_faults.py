"""The checks for text that is too faint, is drawn over other text, or shows code's own words."""

from collections.abc import Iterator

import numpy as np

from desklane.records.vision import RENDERS, THEME, Sidecar
from desklane.vision.embedded import wording
from desklane.vision.embedded.layout import DIM, FAINT, Finding, Layout, Line, around_all, scaled
from desklane.vision.embedded.pixels import components, luminance


def legibility(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Find text whose contrast with its background is too low."""
    nodes = list(sidecar.tree.walk()) if sidecar.tree else []
    disabled = [
        scaled(n.bounds, layout.scale) for n in nodes if n.bounds and "disabled" in n.states
    ]
    lines = [
        line
        for line in layout.lines
        if line.letters > 1 and (len(line.words) > 1 or line.text is None)
        if not any(box.contains(line.box.centre) for box in disabled)
    ]
    total = sum(line.letters for line in lines)
    for limit, share in ((FAINT, 0.15), (DIM, 0.7)):
        faint = [line for line in lines if line.ink.contrast < limit]
        read = [line for line in faint if line.words]
        if not read or _is_behind_dialog(layout, faint, lines):
            continue
        letters, worst = sum(line.letters for line in faint), min(read, key=_contrast)
        is_much = letters >= share * total or (limit == FAINT and len(read) >= 4)
        # One or two faint words are a disabled control, or a watermark.
        is_prose = len(faint) > 2 or letters >= 25 or letters == total
        note = f'"{worst.words}" has a contrast of {worst.ink.contrast:.2f} to 1'
        if len(faint) > 1:
            note += f", and {len(faint)} lines are below {limit}"
        if is_much and is_prose:
            yield Finding(THEME, 0.85, note, around_all(faint))
        elif limit == FAINT:
            yield Finding(THEME, 0.5, note, around_all(faint))


def _contrast(line: Line) -> float:
    return line.ink.contrast


def _is_behind_dialog(layout: Layout, faint: list[Line], lines: list[Line]) -> bool:
    """Return whether the faint lines lie around a dialog, which dims the page on purpose."""
    clear = sorted((line for line in lines if line.ink.contrast >= 4.5), key=_contrast)
    return any(_is_in_dialog(layout, line, faint, lines) for line in clear[-4:])


def _is_in_dialog(layout: Layout, clear: Line, faint: list[Line], lines: list[Line]) -> bool:
    panel, whole = layout.panel_of(clear), layout.whole
    is_centred = abs(panel.centre.x - whole.centre.x) < 0.03 * whole.width
    # What is wider is the window's main pane, beside a sidebar.
    is_narrow = panel.width < 0.7 * whole.width
    is_sheet = is_narrow and panel.height > 0.95 * whole.height and panel.right == whole.right
    is_set_in = panel.width < 0.9 * whole.width and panel.height > 5 * clear.size
    # A line that runs into the dialog has its edge for ink.
    outside = [line for line in lines if not line.box.intersect(panel).area]
    is_dimmed = all(line.ink.contrast < 0.6 * clear.ink.contrast for line in outside)
    has_faint = any(panel.contains(line.box.centre) for line in faint)
    return (is_centred or is_sheet) and is_set_in and is_dimmed and not has_faint


def theme(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Warn of a wrong theme. This never fails, since a dark editor may show a white page."""
    light = luminance(layout.background)
    if (sidecar.theme == "dark" and light > 0.6) or (sidecar.theme == "light" and light < 0.04):
        found = "light" if sidecar.theme == "dark" else "dark"
        yield Finding(THEME, 0.45, f"its theme should be {sidecar.theme}, but looks {found}", None)


def overlap(layout: Layout, _: Sidecar) -> Iterator[Finding]:
    """Find text that is drawn over other text."""
    garbled = [line for line in layout.lines if _is_garbled(line)]
    letters = sum(line.letters for line in garbled)
    if letters >= 10:
        is_sure = len(garbled) >= 5 or (len(garbled) >= 2 and letters >= 30)
        note = "text is drawn over other text, and can't be read"
        yield Finding(RENDERS, 0.75 if is_sure else 0.5, note, around_all(garbled))


def _is_garbled(line: Line) -> bool:
    """Return whether OCR read many uncertain letters. In a script unknown to it, it reads few."""
    read = sum(letter.isascii() and letter.isalpha() for letter in line.text or "")
    is_doubtful = line.certainty < 0.87 and read >= max(0.45 * min(line.letters, 50), 2)
    if not is_doubtful or line.ink.contrast < FAINT or line.size < 8:
        return False
    strokes = line.ink.strength > 128
    widths = [box.width for box, _ in components(strokes) if box.height > 0.4 * line.size]
    is_merged = sum(width for width in widths if width > 1.5 * line.size) > 0.5 * sum(widths)
    holes = len(list(components(~np.pad(strokes, 1)))) - 1
    return (
        is_merged
        or holes * line.size > 1.2 * line.box.width
        or (read > 24 and line.certainty < 0.75)
    )


def leaked_values(layout: Layout, _: Sidecar) -> Iterator[Finding]:
    """Warn of words such as "undefined". It can't fail, as an editor or a table may show them."""
    for line in layout.lines:
        if wording.LEAKED_VALUE.search(line.words) or wording.MOJIBAKE.search(line.words):
            yield Finding(RENDERS, 0.55, f'it shows "{line.words}"', line.box)
