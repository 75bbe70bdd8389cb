"""The checks for a screen that is blank, stuck, or shows an error."""

import re
from collections.abc import Iterator

import numpy as np

from desklane.records.tree import Rect
from desklane.records.vision import FAILS_FROM, FLOW, NO_ERROR, RENDERS, Sidecar
from desklane.vision.embedded import wording
from desklane.vision.embedded.layout import Finding, Layout, Line, around_all
from desklane.vision.embedded.pixels import crop, distance, extent

# In letters. An error page says little; a manual that quotes one says more.
_BARE, _SPARSE = 120, 450


def blank(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Find a screen with no text and next to nothing drawn."""
    if any(len(line.words) > 1 or (line.words and line.words.isascii()) for line in layout.lines):
        return
    # A window's own border is no content.
    edge = min(4, layout.whole.width // 4, layout.whole.height // 4)
    marks = layout.marks[edge : -edge or None, edge : -edge or None]
    drawn = extent(marks > 8)
    is_compact = drawn.width < 2 * drawn.height and drawn.area < 0.03 * layout.whole.area
    if not drawn.area:
        yield Finding(RENDERS, 0.95, "the screen is blank", layout.whole)
    elif wording.expects_waiting(sidecar.expectation):
        return
    elif is_compact or drawn.area < 0.002 * layout.whole.area:
        region = Rect(drawn.x + edge, drawn.y + edge, drawn.width, drawn.height)
        yield Finding(FLOW, 0.85, "it shows only one small mark, such as a spinner", region)
    elif marks.max() < 48:
        yield Finding(RENDERS, 0.75, "it shows only faint shapes, and no text", layout.whole)


def spinner(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Find a ring that is alone in the middle of the screen."""
    width, height = layout.whole.width, layout.whole.height
    middle = Rect(width * 3 // 10, height // 4, width * 4 // 10 + 1, height // 2 + 1)
    ring = extent(marks := crop(layout.marks, middle) > 8)
    is_round = 14 <= ring.width <= 160 and abs(ring.width - ring.height) <= 0.1 * ring.width
    if not is_round or wording.expects_waiting(sidecar.expectation):
        return
    rows, columns = np.nonzero(crop(marks, ring))
    radii = np.hypot(2 * rows / (ring.height - 1) - 1, 2 * columns / (ring.width - 1) - 1)
    region = Rect(middle.x + ring.x, middle.y + ring.y, ring.width, ring.height)
    if radii.min() > 0.5 and radii.max() < 1.15:
        yield Finding(FLOW, 0.75, "it shows a spinner where its content should be", region)


def stuck(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Find words such as "Loading", or a screen that never held still."""
    if wording.expects_waiting(sidecar.expectation) or _is_log(layout):
        return
    for line in layout.lines:
        if wording.WAITING.search(line.words):
            whole, centre = layout.whole, line.box.centre
            reach = whole.width // 4, whole.height // 5
            near = Rect(centre.x - reach[0], centre.y - reach[1], 2 * reach[0], 2 * reach[1])
            is_alone = near.intersect(whole) == near and len(layout.lines_in(near)) <= 2
            confidence = 0.85 if is_alone or len(layout.lines) <= 3 else 0.5
            yield Finding(FLOW, confidence, f'it is still waiting: "{line.words}"', line.box)
    if not sidecar.still:
        yield Finding(FLOW, 0.4, "the screen never held still", None)


def errors(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Find an error page, response, stack trace or notice that the expectation doesn't ask for."""
    if wording.expects_error_page(sidecar.expectation):
        return
    is_about_errors = has_errors_as_topic(layout)
    checks = [] if is_about_errors else [_raw_json, _traceback, _error_page]
    found = [finding for check in checks for finding in check(layout)]
    if not wording.expects_error(sidecar.expectation):
        yield from found
        yield from _notices(layout, sidecar, is_about_errors=is_about_errors)
    elif layout.letters <= _BARE and _matching(layout, wording.ERROR_PAGE):
        # "A chart of the error rate" asks for no 502 page.
        yield from found
    else:
        yield from (f._replace(confidence=0.5) for f in found if f.confidence >= FAILS_FROM)


def has_errors_as_topic(layout: Layout) -> bool:
    """Return whether the screen is a log or a manual, where an error's words are normal."""
    # A link to the FAQ in a footer makes no page a manual.
    titles = [line for line in _matching(layout, wording.ABOUT_ERRORS) if layout.is_title(line)]
    return _is_log(layout) or bool(titles)


def _matching(layout: Layout, pattern: re.Pattern[str]) -> list[Line]:
    return [line for line in layout.lines if pattern.search(line.words)]


def _is_prose(line: Line) -> bool:
    return line.letters > 40 and (line.text is None or line.words.count(" ") >= 6)


def _failures(layout: Layout) -> list[Line]:
    lines = _matching(layout, wording.FAILURE)
    return [line for line in lines if not wording.HYPOTHETICAL.search(line.words)]


def _is_log(layout: Layout) -> bool:
    return len(_matching(layout, wording.LOG_LINE)) >= 3


def _raw_json(layout: Layout) -> Iterator[Finding]:
    lines = _matching(layout, wording.JSON_LIKE)
    read = sum(line.letters for line in layout.lines if line.words)
    if not lines or sum(line.letters for line in lines) < 0.55 * read:
        return
    text = " ".join(line.words for line in lines)
    if wording.JSON_ERROR.search(text):
        yield Finding(NO_ERROR, 0.9, f"it shows a raw error response: {text}", around_all(lines))
    elif len(lines) >= len(layout.lines) - 1:
        yield Finding(RENDERS, 0.5, f"it shows nothing but raw JSON: {text}", around_all(lines))


def _traceback(layout: Layout) -> Iterator[Finding]:
    heads, frames = _matching(layout, wording.TRACE_HEAD), _matching(layout, wording.TRACE_FRAME)
    calls = [line for line in frames if line.words.lower().startswith(("at", "file"))]
    if (heads and frames) or len(calls) >= 3:
        note = f'it shows a stack trace: "{(heads or frames)[0].words}"'
        region = around_all(heads + frames)
        # After a paragraph or two, it is more likely quoted than thrown.
        prose = [line for line in layout.lines if line.box.y < region.y and _is_prose(line)]
        is_quoted = sum(line.letters for line in prose) > _BARE
        yield Finding(NO_ERROR, 0.55 if is_quoted else 0.9, note, region)
    elif heads and layout.letters <= _BARE:
        yield Finding(NO_ERROR, 0.8, f'it shows an exception: "{heads[0].words}"', heads[0].box)


def _error_page(layout: Layout) -> Iterator[Finding]:
    for line in _failures(layout):
        is_headline = layout.is_title(line) and (layout.is_large(line) or len(layout.lines) < 4)
        is_page = bool(wording.ERROR_PAGE.search(line.words))
        # A number or a word alone may as well be a figure on a dashboard, or a column's title.
        if len(line.words) < 6 and len(layout.lines) > 6:
            continue
        if (is_headline and layout.letters <= _SPARSE) or (is_page and layout.letters <= _BARE):
            confidence = 0.9
        elif is_headline or layout.letters <= _BARE:
            confidence = 0.55
        else:
            continue
        yield Finding(NO_ERROR, confidence, f'it shows an error: "{line.words}"', line.box)


def _notices(layout: Layout, sidecar: Sidecar, *, is_about_errors: bool) -> Iterator[Finding]:
    """Find toasts, banners and dialogs: a sentence of failure on a panel of its own."""
    nodes = sidecar.tree.walk() if sidecar.tree else ()
    alerts = [n.bounds for n in nodes if n.bounds and n.role in ("alert", "alertdialog")]
    for line in _failures(layout)[:8]:
        if len(line.words) < 10 or wording.LOG_LINE.search(line.words):
            continue
        panel = layout.panel_of(line)
        # A badge or a row's highlight is hardly higher than its text.
        is_roomy = panel.height >= 2.2 * line.size and panel.area < 0.45 * layout.whole.area
        is_own = is_roomy and len(layout.lines_in(panel)) <= 7
        # Cards and the bubbles of a chat have others of their colour.
        others = (o for o in layout.lines if not panel.contains(o.box.centre) and o.letters > 8)
        is_set_off = line.is_red or all(
            distance(o.ink.background, line.ink.background) > 3 for o in others
        )
        note = f'it shows a notice of failure: "{line.words}"'
        if any(alert.contains(line.box.centre) for alert in alerts):
            yield Finding(NO_ERROR, 0.85, note, line.box)
        elif is_own and is_set_off and not is_about_errors:
            yield Finding(NO_ERROR, 0.8, note, panel)
        elif (is_own and line.is_red) or ((is_own or line.is_red) and not is_about_errors):
            yield Finding(NO_ERROR, 0.55, note, line.box)
