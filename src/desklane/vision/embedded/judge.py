"""From findings to the four dimensions."""

import re
from collections.abc import Iterator

import cv2
from msgspec.structs import replace

from desklane.records.vision import FLOW, NO_ERROR, RENDERS, THEME, Dimension, Usage
from desklane.system.machine import usable_workers
from desklane.vision.embedded import states, text_faults, wording
from desklane.vision.embedded.claims import claims
from desklane.vision.embedded.ocr import Ocr
from desklane.vision.embedded.page import Finding, Page, scaled
from desklane.vision.embedded.tofu import tofu
from desklane.vision.protocol import Screen

_CHECKS = (
    *(states.blank, states.stuck, states.spinner, states.errors),
    *(tofu, text_faults.overlap, text_faults.leaked_values),
    *(text_faults.legibility, text_faults.theme, claims),
)
# Finding nothing is weaker evidence than finding something.
_SURE_OF_A_PASS = 0.7


class EmbeddedJudge:
    name = "embedded"
    usage: Usage | None = None

    def __init__(self) -> None:
        cv2.setNumThreads(1)
        self.workers = min(usable_workers(), 8)
        self._ocr = Ocr()

    def assess(self, screen: Screen) -> dict[str, Dimension]:
        page = Page(screen.image, self._ocr)
        found = _without_findings(page, screen)
        for finding in self._findings(page, screen):
            if not found[finding.dimension].fails_from(finding.confidence):
                found[finding.dimension] = _as_dimension(finding)
        return found

    def _findings(self, top: Page, screen: Screen) -> Iterator[Finding]:
        """Yield what is wrong with the top of the image, and with each further part of it."""
        image, sidecar = screen
        for check in _CHECKS:
            yield from (_in_image(finding, top, 0) for finding in check(top, sidecar))
        checks = [tofu, text_faults.overlap, text_faults.legibility]
        checks += [] if states.has_errors_as_topic(top) else [states.errors]
        for start in range(top.rows, image.height, top.rows):
            # The last part overlaps the one before, so that a footer is not judged alone.
            y = min(start, image.height - top.rows)
            part = Page(image.crop((0, y, image.width, y + top.rows)), self._ocr)
            for part_check in checks:
                # The tree's bounds don't fit a part.
                found = part_check(part, replace(sidecar, tree=None))
                yield from (_in_image(finding, part, y) for finding in found)


def _in_image(finding: Finding, page: Page, y: int) -> Finding:
    """Put a finding's region into the image's pixels, where its page starts at `y`."""
    region = finding.region and scaled(finding.region, 1 / page.scale)
    return finding._replace(region=region and replace(region, y=region.y + y))


def _as_dimension(finding: Finding) -> Dimension:
    _, confidence, note, region = finding
    return Dimension(holds=False, confidence=confidence, note=note, region=region)


def _passed(note: str) -> Dimension:
    return Dimension(holds=True, confidence=_SURE_OF_A_PASS, note=note)


def _without_findings(page: Page, screen: Screen) -> dict[str, Dimension]:
    found = {
        RENDERS: _passed("not blank, and no tofu or overlap was found"),
        NO_ERROR: Dimension(note="no text was read"),
        FLOW: _flow(page, screen.sidecar.expectation, is_all=page.rows == screen.image.height),
        THEME: Dimension(note="no text was read"),
    }
    if read := [line for line in page.lines if line.words]:
        middle = sorted(line.ink.contrast for line in read)[len(read) // 2]
        found[NO_ERROR] = _passed(f"read {len(read)} of {len(page.lines)} lines of text")
        found[THEME] = _passed(f"the median contrast of its text is {middle:.1f} to 1")
    return found


def _flow(page: Page, expectation: str, *, is_all: bool) -> Dimension:
    """Measurement can't tell what a sentence means, but it can look for text in quotes."""
    if not (quotes := wording.quoted_in(expectation)):
        return Dimension(note='not stuck; beyond that, only "quoted text" can be looked for')
    rows = sorted(page.lines, key=lambda line: (line.box.centre.y // 12, line.box.x))
    shown = _squashed("".join(line.text or "" for line in rows))
    if not (missing := [quote for quote in quotes if _squashed(quote) not in shown]):
        return _passed("the text in quotes is on the screen")
    if is_all and all(line.is_whole for line in page.lines):
        return Dimension(holds=False, confidence=0.6, note=f'"{missing[0]}" is not on the screen')
    return Dimension(note=f'"{missing[0]}" is not in the part of the screen that was read')


def _squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
