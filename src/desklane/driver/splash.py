"""Tells a splash screen from the window that an app is starting towards."""

import re
from typing import Literal

from desklane.desktop.protocol import Window
from desklane.records.tree import PRESSED_ROLES, Node

# "declared" is the app's own word to the display server. The others are guesses.
Splash = Literal["declared", "likely", "possible"]

_CONTROLS = (
    *PRESSED_ROLES,
    *("textbox", "spinbutton", "combobox", "slider", "listbox", "table", "tree", "document"),
)
_STARTING = re.compile(r"splash|\b(loading|start(ing|-?up)|initiali[sz]ing|please wait)\b", re.I)


def splash_kind(
    window: Window, top: Node | None, *, has_tree: bool, is_wayland: bool
) -> Splash | None:
    """Return how sure it is that a window is a splash screen, or None if it is none.

    `top` is the window in the app's tree, and `has_tree` says whether the app is meant to have one.
    """
    # Wayland has no word for a splash screen, and GTK 3 asks for a frame even around that.
    if not (window.is_splash or (has_tree and (window.is_frameless or is_wayland))):
        return None
    nodes = [*top.walk()] if top else []
    if not has_tree or any(node.role in _CONTROLS for node in nodes):
        # Some apps call their window a splash screen only to be rid of its frame.
        return "possible" if window.is_splash else None
    if window.is_splash:
        return "declared"
    words = " ".join([window.title, *(node.name for node in nodes)])
    if _STARTING.search(words):
        return "likely"
    if not window.is_frameless:
        return None
    return "likely" if any(node.role == "progressbar" for node in nodes) else "possible"
