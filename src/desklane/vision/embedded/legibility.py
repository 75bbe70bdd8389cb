"""Whether text can be read against its background."""

from collections.abc import Iterator

from desklane.records.tree import Rect
from desklane.records.vision import THEME, Sidecar
from desklane.vision.embedded.page import DIM, FAINT, Finding, Line, Page, around_all, scaled
from desklane.vision.embedded.pixels import luminance


def legibility(page: Page, sidecar: Sidecar) -> Iterator[Finding]:
    nodes = list(sidecar.tree.walk()) if sidecar.tree else []
    disabled = [scaled(n.bounds, page.scale) for n in nodes if n.bounds and "disabled" in n.states]
    lines = [
        line
        for line in page.lines
        if line.letters > 1 and (len(line.words) > 1 or line.text is None)
        if not any(box.contains(line.box.centre) for box in disabled)
    ]
    total = sum(line.letters for line in lines)
    for limit, share in ((FAINT, 0.15), (DIM, 0.7)):
        faint = [line for line in lines if line.ink.contrast < limit]
        read = [line for line in faint if line.words]
        if not read or _is_behind_dialog(page, faint, lines):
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


def _is_behind_dialog(page: Page, faint: list[Line], lines: list[Line]) -> bool:
    """A dialog dims the page around it on purpose."""
    clear = sorted((line for line in lines if line.ink.contrast >= 4.5), key=_contrast)
    return any(_is_in_dialog(page, line, faint, lines) for line in clear[-4:])


def _is_in_dialog(page: Page, clear: Line, faint: list[Line], lines: list[Line]) -> bool:
    panel, whole = page.panel_of(clear), page.whole
    is_centred = abs(panel.centre.x - whole.centre.x) < 0.03 * whole.width
    # What is wider is the window's main pane, beside a sidebar.
    is_narrow = panel.width < 0.7 * whole.width
    is_sheet = is_narrow and panel.height > 0.95 * whole.height and panel.right == whole.right
    is_set_in = panel.width < 0.9 * whole.width and panel.height > 5 * clear.size
    # A line that runs into the dialog has its edge for ink.
    outside = [line for line in lines if not line.box.intersect(panel).area]
    is_dimmed = all(line.ink.contrast < 0.6 * clear.ink.contrast for line in outside)
    has_faint = any(_holds(panel, line) for line in faint)
    return (is_centred or is_sheet) and is_set_in and is_dimmed and not has_faint


def _holds(panel: Rect, line: Line) -> bool:
    return panel.contains(line.box.centre)


def theme(page: Page, sidecar: Sidecar) -> Iterator[Finding]:
    """Only a doubt: a dark editor may show a white page."""
    light = luminance(page.paper)
    if (sidecar.theme == "dark" and light > 0.6) or (sidecar.theme == "light" and light < 0.04):
        found = "light" if sidecar.theme == "dark" else "dark"
        yield Finding(THEME, 0.45, f"its theme should be {sidecar.theme}, but looks {found}", None)
