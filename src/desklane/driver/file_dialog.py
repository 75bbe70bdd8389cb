"""Tells what became of a file dialog once a path was confirmed in it."""

from desklane.driver.query import find_again
from desklane.records.tree import Node

_DIALOGS = ("dialog", "alertdialog", "alert")
_CHOICES = ("checkbox", "radio", "combobox", "textbox", "spinbutton", "slider")


def dialogs_since(earlier: Node, tree: Node) -> list[Node]:
    """Return the dialogs that have opened since an earlier tree."""
    known = {node.ref for node in earlier.walk()}
    windows = [top for top in tree.children if top.role == "window" and "popup" not in top.states]
    dialogs = [node for node in tree.walk() if node.role in _DIALOGS]
    return [node for node in (*dialogs, *windows) if node.ref not in known]


def has_taken_path(chooser: Node, earlier: Node, tree: Node) -> bool:
    """Return whether a file dialog has gone, or another dialog asks how to go on with the file."""
    return not find_again(chooser, tree) or any(map(_asks, dialogs_since(earlier, tree)))


def _asks(dialog: Node) -> bool:
    """Return whether a dialog offers a choice. One that can only be acknowledged is a complaint."""
    buttons = {node.name for node in dialog.walk() if node.role == "button" and node.name}
    answers = buttons - {"Close", "Help"}
    return len(answers) > 1 or any(
        node.role in _CHOICES and (node.role != "textbox" or "editable" in node.states)
        for node in dialog.walk()
    )
