"""The checks for text that is too faint, overlapped, drawn as boxes, or not drawn at all."""

import difflib
import functools
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from desklane.records.tree import CLIPPING_ROLES, PRESSED_ROLES, Node, Rect, opens_in_popup
from desklane.records.vision import RENDERS, THEME, Sidecar
from desklane.text import one_line, shorten
from desklane.vision.embedded import wording
from desklane.vision.embedded.layout import DIM, FAINT, Finding, Layout, Line, around_all, scaled
from desklane.vision.embedded.pixels import Pixels, components, crop, ink_in, luminance

_TEXT_ROLES = ("text", "heading", "paragraph", "caption", "cell", "status", "link")
_OVERLAYS = ("dialog", "alertdialog", "menu", "tooltip", "alert", "window")
_MAX_CLAIMS = 400
# A row's bounds, and the number of its boxes.
Row = tuple[Rect, int]


def legibility(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    nodes = list(sidecar.tree.walk()) if sidecar.tree else []
    boxes = (node.bounds for node in nodes if node.bounds and "disabled" in node.states)
    disabled = [scaled(box, layout.scale) for box in boxes]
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
    has_many_holes = holes * line.size > 1.2 * line.box.width
    return is_merged or has_many_holes or (read > 24 and line.certainty < 0.75)


def leaked_values(layout: Layout, _: Sidecar) -> Iterator[Finding]:
    """Warn of words such as "undefined". It can't fail, as an editor or a table may show them."""
    for line in layout.lines:
        if wording.LEAKED_VALUE.search(line.words) or wording.MOJIBAKE.search(line.words):
            yield Finding(RENDERS, 0.55, f'it shows "{line.words}"', line.box)


def tofu(layout: Layout, _: Sidecar) -> Iterator[Finding]:
    """Find tofu: the rows of equal boxes that a font draws for the letters that it lacks."""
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
    sure = (line for line in layout.lines if line.certainty > 0.95)
    lines = [line for line in sure if line.box.contains(box.centre)]
    return any(sum(map(line.words.count, "08BDEIZ日目田回国")) >= count for line in lines)


class Claim(NamedTuple):
    """A text that the tree says is in a box of the screen."""

    text: str
    box: Rect
    # A control may show an icon for its text, or show only under the pointer.
    is_optional: bool


def claims(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Find the tree's texts that aren't drawn where it says, can't be read, or overlap."""
    found = _claims_of(sidecar.tree, layout) if sidecar.tree else []
    # A line that scrolls out of its box is given only the part that is left.
    least = 0.75 * statistics.median_low([claim.box.height for claim in found] or [0])
    found = [claim for claim in found if claim.box.height >= min(least, 14 * layout.scale)]
    faults = {claim: fault for claim in found if (fault := _fault(claim, layout))}
    for one, other in itertools.combinations(found, 2):
        shared = one.box.intersect(other.box)
        is_shared = shared.area > 0.3 * min(one.box.area, other.box.area)
        if is_shared and faults.get(one) == faults.get(other) == "can't be read":
            note = f'"{shorten(one.text, 60)}" and "{shorten(other.text, 60)}" overlap'
            yield Finding(RENDERS, 0.85, note, one.box.union(other.box))
    if not faults:
        return
    is_many = len(faults) >= max(0.4 * len(found), 2)
    absent = [c for c, fault in faults.items() if fault == "isn't drawn" and not c.is_optional]
    worst = max(absent or faults, key=lambda claim: len(claim.text))
    note = f'the tree has "{shorten(worst.text, 80)}", which {faults[worst]}'
    if len(faults) > 1:
        note += f"; {len(faults)} of its {len(found)} texts don't show"
    is_sure = is_many or (absent and len(worst.text) >= 5)
    region = functools.reduce(Rect.union, (claim.box for claim in absent or faults))
    yield Finding(RENDERS, 0.8 if is_sure else 0.5, note, region)


def _claims_of(tree: Node, layout: Layout) -> list[Claim]:
    """Return the tree's texts that nothing covers, cuts off or disables."""
    found: list[tuple[Claim, tuple[int, ...]]] = []
    covers: list[tuple[Rect, int]] = []
    modal: list[int] = []
    pending: list[tuple[Node, Rect, tuple[int, ...], bool]] = [(tree, layout.whole, (), False)]
    while pending:
        node, clip, ancestors, is_optional = pending.pop()
        box, ancestors = node.bounds and scaled(node.bounds, layout.scale), (*ancestors, id(node))
        clip = layout.whole if opens_in_popup(node) else clip
        is_optional = is_optional or node.role in (*PRESSED_ROLES, "tooltip", "combobox")
        if box and (node.role in _OVERLAYS or "popup" in node.states):
            covers.append((box, id(node)))
        if "modal" in node.states:
            modal.append(id(node))
        if "disabled" in node.states or node.role in ("img", "canvas"):
            continue
        text = one_line(node.text or (node.name if node.role == "text" else ""))
        is_text = node.role in _TEXT_ROLES and not node.children and len(_letters(text)) > 1
        # Text for screen readers alone is given a place too small to show in.
        if is_text and box and min(box.width, box.height) >= 8 and box.intersect(clip) == box:
            found.append((Claim(text, box, is_optional), ancestors))
        # A page's box that scrolls has no role of its own, but it takes the focus.
        scrolls = node.role in ("group", "generic") and "focusable" in node.states
        clip = box.intersect(clip) if box and (scrolls or node.role in CLIPPING_ROLES) else clip
        pending += [(child, clip, ancestors, is_optional) for child in node.children]
    return [
        claim
        for claim, ancestors in found
        if not modal or set(modal) & set(ancestors)
        if not any(
            _covers(box, claim, covers, ancestors) for box, by in covers if by not in ancestors
        )
    ][:_MAX_CLAIMS]


def _covers(
    box: Rect, claim: Claim, covers: list[tuple[Rect, int]], ancestors: tuple[int, ...]
) -> bool:
    """Return whether a box covers a claim. With no stacking order, the smaller one is on top."""
    own = min((each.area for each, by in covers if by in ancestors), default=box.area)
    return bool(box.intersect(claim.box).area) and box.area <= own


def _fault(claim: Claim, layout: Layout) -> str | None:
    if ink_in(crop(layout.pixels, claim.box)).is_absent:
        return "isn't drawn"
    lines = [
        line
        for line in layout.lines
        if line.box.intersect(claim.box).area > 0.4 * min(line.box.area, claim.box.area)
    ]
    wanted = _letters(claim.text)
    is_known = wanted.isascii() and 4 <= len(wanted) <= 200
    if not (is_known and lines and all(line.is_whole for line in lines)):
        return None
    read = _letters("".join(line.text or "" for line in lines))
    blocks = difflib.SequenceMatcher(None, wanted, read, autojunk=False).get_matching_blocks()
    same = sum(block.size for block in blocks if block.size > 1)
    # An ellipsis leaves only the start, and one line may hold several claims.
    return None if same >= 0.7 * max(min(len(wanted), len(read)), 3) else "can't be read"


def _letters(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.casefold())
    return re.sub(r"[\W_]", "", plain)
