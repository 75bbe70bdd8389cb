"""On a scaled desktop, toolkits give places in their own units, and we want the screen's pixels."""

from collections.abc import Sequence

from desklane.desktop.linux.atspi.toolkits import CHROMIUM, Toolkit
from desklane.desktop.protocol import Window
from desklane.records.tree import Node, Rect


def to_pixels(top: Node, toolkit: Toolkit, windows: Sequence[Window], scale: int) -> None:
    if scale == 1 or not (place := top.bounds):
        return

    def misfit(factor: int) -> float:
        sizes = ((w.bounds.width, w.bounds.height) for w in windows)
        gaps = (abs(w - place.width * factor) + abs(h - place.height * factor) for w, h in sizes)
        return min(gaps, default=0)

    # An app may ignore the scale, or count in pixels already.
    if misfit(scale) <= misfit(1):
        _multiply(top, toolkit, scale)


def _multiply(node: Node, toolkit: Toolkit, scale: int) -> None:
    if toolkit is CHROMIUM and node.role == "document":
        return  # Unlike the window around it, a page counts in pixels.
    if place := node.bounds:
        node.bounds = Rect(*(n * scale for n in (place.x, place.y, place.width, place.height)))
    for child in node.children:
        _multiply(child, toolkit, scale)
