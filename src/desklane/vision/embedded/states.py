"""Screens that aren't what the user came for: blank, stuck, or showing an error."""

import re
from collections.abc import Iterator

import numpy as np

from desklane.records.tree import Rect
from desklane.records.vision import FAILS_FROM, FLOW, NO_ERROR, RENDERS, Sidecar
from desklane.vision.embedded import wording
from desklane.vision.embedded.page import Finding, Line, Page, around_all
from desklane.vision.embedded.pixels import crop, distance, extent

# In letters. An error page says little; a manual that quotes one says more.
_BARE, _SPARSE = 120, 450


def blank(page: Page, sidecar: Sidecar) -> Iterator[Finding]:
    if any(len(line.words) > 1 or (line.words and line.words.isascii()) for line in page.lines):
        return
    # A window's own border is no content.
    edge = min(4, page.whole.width // 4, page.whole.height // 4)
    marks = page.marks[edge : -edge or None, edge : -edge or None]
    drawn = extent(marks > 8)
    is_compact = drawn.width < 2 * drawn.height and drawn.area < 0.03 * page.whole.area
    if not drawn.area:
        yield Finding(RENDERS, 0.95, "the screen is blank", page.whole)
    elif wording.expects_waiting(sidecar.expectation):
        return
    elif is_compact or drawn.area < 0.002 * page.whole.area:
        region = Rect(drawn.x + edge, drawn.y + edge, drawn.width, drawn.height)
        yield Finding(FLOW, 0.85, "it shows only one small mark, such as a spinner", region)
    elif marks.max() < 48:
        yield Finding(RENDERS, 0.75, "it shows only faint shapes, and no text", page.whole)


def spinner(page: Page, sidecar: Sidecar) -> Iterator[Finding]:
    """A ring, with nothing else in the middle of the screen."""
    width, height = page.whole.width, page.whole.height
    middle = Rect(width * 3 // 10, height // 4, width * 4 // 10 + 1, height // 2 + 1)
    ring = extent(marks := crop(page.marks, middle) > 8)
    is_round = 14 <= ring.width <= 160 and abs(ring.width - ring.height) <= 0.1 * ring.width
    if not is_round or wording.expects_waiting(sidecar.expectation):
        return
    rows, columns = np.nonzero(crop(marks, ring))
    radii = np.hypot(2 * rows / (ring.height - 1) - 1, 2 * columns / (ring.width - 1) - 1)
    region = Rect(middle.x + ring.x, middle.y + ring.y, ring.width, ring.height)
    if radii.min() > 0.5 and radii.max() < 1.15:
        yield Finding(FLOW, 0.75, "it shows a spinner where its content should be", region)


def stuck(page: Page, sidecar: Sidecar) -> Iterator[Finding]:
    if wording.expects_waiting(sidecar.expectation) or _is_log(page):
        return
    for line in page.lines:
        if wording.WAITING.search(line.words):
            whole, centre = page.whole, line.box.centre
            reach = whole.width // 4, whole.height // 5
            near = Rect(centre.x - reach[0], centre.y - reach[1], 2 * reach[0], 2 * reach[1])
            is_alone = near.intersect(whole) == near and len(page.lines_in(near)) <= 2
            confidence = 0.85 if is_alone or len(page.lines) <= 3 else 0.5
            yield Finding(FLOW, confidence, f'it is still waiting: "{line.words}"', line.box)
    if not sidecar.still:
        yield Finding(FLOW, 0.4, "the screen never held still", None)


def errors(page: Page, sidecar: Sidecar) -> Iterator[Finding]:
    if wording.expects_error_page(sidecar.expectation):
        return
    is_about_errors = has_errors_as_topic(page)
    found = [] if is_about_errors else [*_raw_json(page), *_traceback(page), *_error_page(page)]
    if not wording.expects_error(sidecar.expectation):
        yield from found
        yield from _notices(page, sidecar, is_about_errors=is_about_errors)
    elif page.letters <= _BARE and _matching(page, wording.ERROR_PAGE):
        # "A chart of the error rate" asks for no 502 page.
        yield from found
    else:
        yield from (f._replace(confidence=0.5) for f in found if f.confidence >= FAILS_FROM)


def has_errors_as_topic(page: Page) -> bool:
    """Whether it is a log or a manual, in which an error's words are in their place."""
    # A link to the FAQ in a footer makes no page a manual.
    titles = [line for line in _matching(page, wording.ABOUT_ERRORS) if page.is_title(line)]
    return _is_log(page) or bool(titles)


def _matching(page: Page, pattern: re.Pattern[str]) -> list[Line]:
    return [line for line in page.lines if pattern.search(line.words)]


def _is_prose(line: Line) -> bool:
    return line.letters > 40 and (line.text is None or line.words.count(" ") >= 6)


def _failures(page: Page) -> list[Line]:
    lines = _matching(page, wording.FAILURE)
    return [line for line in lines if not wording.ONLY_SUPPOSED.search(line.words)]


def _is_log(page: Page) -> bool:
    return len(_matching(page, wording.LOG_LINE)) >= 3


def _raw_json(page: Page) -> Iterator[Finding]:
    lines = _matching(page, wording.JSON_LIKE)
    read = sum(line.letters for line in page.lines if line.words)
    if not lines or sum(line.letters for line in lines) < 0.55 * read:
        return
    text = " ".join(line.words for line in lines)
    if wording.JSON_ERROR.search(text):
        yield Finding(NO_ERROR, 0.9, f"it shows a raw error response: {text}", around_all(lines))
    elif len(lines) >= len(page.lines) - 1:
        yield Finding(RENDERS, 0.5, f"it shows nothing but raw JSON: {text}", around_all(lines))


def _traceback(page: Page) -> Iterator[Finding]:
    heads, frames = _matching(page, wording.TRACE_HEAD), _matching(page, wording.TRACE_FRAME)
    calls = [line for line in frames if line.words.lower().startswith(("at", "file"))]
    if (heads and frames) or len(calls) >= 3:
        note = f'it shows a stack trace: "{(heads or frames)[0].words}"'
        region = around_all(heads + frames)
        # After a paragraph or two, it is more likely quoted than thrown.
        prose = [line for line in page.lines if line.box.y < region.y and _is_prose(line)]
        is_quoted = sum(line.letters for line in prose) > _BARE
        yield Finding(NO_ERROR, 0.55 if is_quoted else 0.9, note, region)
    elif heads and page.letters <= _BARE:
        yield Finding(NO_ERROR, 0.8, f'it shows an exception: "{heads[0].words}"', heads[0].box)


def _error_page(page: Page) -> Iterator[Finding]:
    for line in _failures(page):
        is_headline = page.is_title(line) and (page.is_large(line) or len(page.lines) < 4)
        is_page = bool(wording.ERROR_PAGE.search(line.words))
        # A number or a word alone may as well be a figure on a dashboard, or a column's title.
        if len(line.words) < 6 and len(page.lines) > 6:
            continue
        if (is_headline and page.letters <= _SPARSE) or (is_page and page.letters <= _BARE):
            confidence = 0.9
        elif is_headline or page.letters <= _BARE:
            confidence = 0.55
        else:
            continue
        yield Finding(NO_ERROR, confidence, f'it shows an error: "{line.words}"', line.box)


def _notices(page: Page, sidecar: Sidecar, *, is_about_errors: bool) -> Iterator[Finding]:
    """Toasts, banners and dialogs: a sentence of failure on a panel of its own."""
    nodes = sidecar.tree.walk() if sidecar.tree else ()
    alerts = [n.bounds for n in nodes if n.bounds and n.role in ("alert", "alertdialog")]
    for line in _failures(page)[:8]:
        if len(line.words) < 10 or wording.LOG_LINE.search(line.words):
            continue
        panel = page.panel_of(line)
        # A badge or a row's highlight is hardly higher than its text.
        is_roomy = panel.height >= 2.2 * line.size and panel.area < 0.45 * page.whole.area
        is_own = is_roomy and len(page.lines_in(panel)) <= 7
        # Cards and the bubbles of a chat have others of their colour.
        others = (o for o in page.lines if not panel.contains(o.box.centre) and o.letters > 8)
        is_set_off = line.is_red or all(distance(o.ink.paper, line.ink.paper) > 3 for o in others)
        note = f'it shows a notice of failure: "{line.words}"'
        if any(alert.contains(line.box.centre) for alert in alerts):
            yield Finding(NO_ERROR, 0.85, note, line.box)
        elif is_own and is_set_off and not is_about_errors:
            yield Finding(NO_ERROR, 0.8, note, panel)
        elif (is_own and line.is_red) or ((is_own or line.is_red) and not is_about_errors):
            yield Finding(NO_ERROR, 0.55, note, line.box)
