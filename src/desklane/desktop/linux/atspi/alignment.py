"""Moving boxes that a toolkit has put in the wrong place, by what the display server knows."""

from collections.abc import Mapping, Sequence

from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.toolkit import Widget
from desklane.desktop.protocol import Window, window_of
from desklane.records.tree import Node


def align(top: Node, widgets: Mapping[Ref, Widget], windows: Sequence[Window]) -> None:
    """Correct the bounds of a window's node and all below it."""
    window, claimed = window_of(top, windows), top.bounds
    if (
        window
        and claimed
        and (claimed.width, claimed.height) == (window.bounds.width, window.bounds.height)
    ):
        top.shift(window.bounds.x - claimed.x, window.bounds.y - claimed.y)
