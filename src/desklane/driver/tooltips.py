"""Adding the tooltips that a toolkit shows but leaves out of its tree, as GTK 3 does."""

from collections.abc import Sequence

from desklane.desktop.gaps import in_view
from desklane.desktop.protocol import Desktop, Window, window_of
from desklane.records.tree import Node


def add_unlisted_tooltips(desktop: Desktop, tree: Node, windows: Sequence[Window]) -> None:
    """Give each such window a node, with the description of the widget under the pointer."""
    for window in windows:
        if window.is_tooltip and not _is_listed(window, tree, windows):
            pointer = desktop.grab().pointer
            under = [n for n in in_view(tree).walk() if n.bounds and n.bounds.contains(pointer)]
            text = next(filter(None, map(desktop.accessibility.description, under[::-1])), "")
            ref = f"#tooltip-{window.id}"
            tree.children.append(
                Node(role="tooltip", name=text, bounds=window.bounds, ref=ref, children=[])
            )


def _is_listed(window: Window, tree: Node, windows: Sequence[Window]) -> bool:
    popups = (node for node in tree.walk() if node.role == "tooltip" or "popup" in node.states)
    return any(window_of(top, windows) == window for top in tree.children) or any(
        node.bounds and window.bounds.contains(node.bounds.centre) for node in popups
    )
