"""Enters a path in a file dialog, and tells what became of the dialog."""

import os
from pathlib import Path

from desklane.driver import query
from desklane.driver.actions import press_at_focus
from desklane.driver.locator_actions import LocatorActions
from desklane.driver.query import find_again
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import Node

__tracebackhide__ = True

_UNLOCK_MS = 1000
_DIALOGS = ("dialog", "alertdialog", "alert")
_CHOICES = ("checkbox", "radio", "combobox", "textbox", "spinbutton", "slider")


class FileDialog(LocatorActions):
    """A file dialog of GTK or Qt."""

    def enter_path(self, dialog: Node, path: str | Path, timeout: float) -> None:
        field = LocatorActions(self._session, self._query.then(query.focused_field()))
        if not field._query.find(self._session.app.tree()):
            self.press("Control+L", timeout=timeout)  # GTK hides the field until asked.
        if not self._session.is_background:
            # Completions open below the field, and Enter would pick one that the pointer rests on.
            field._perform("move_cursor", lambda route, at: route.move(at), timeout)
        locked = self._disabled_buttons(dialog)
        whole_path = os.path.abspath(path)  # noqa: PTH100
        field._fill(whole_path, timeout, reads_back=False)
        # GTK ignores Enter until it enables Open, 150 ms after the last key.
        for _ in attempts(_UNLOCK_MS if locked else 0):
            if locked - self._disabled_buttons(dialog):
                break
        self._undo_completion(field, whole_path, timeout)
        earlier = self._session.app.tree()
        # At the focus, since a list of completions may cover the field.
        press_at_focus(self._session, "Enter")
        for _ in attempts(timeout):
            if has_taken_path(dialog, earlier, tree := self._session.app.tree()):
                return
        complaints = map(query.text_of, dialogs_since(earlier, tree))
        raise ActionError(f"{dialog} didn't take {path}", says="\n".join(complaints))

    def _undo_completion(self, field: LocatorActions, path: str, timeout: float) -> None:
        """Take back what GTK's completion added to the path, which may name another file."""
        for _ in attempts(timeout):
            found = field._query.find(self._session.app.tree())
            shown = query.text_of(found[0]) if found else path
            if shown == path:
                return
            if shown.startswith(path):
                press_at_focus(self._session, "End")
                for _ in shown[len(path) :]:
                    press_at_focus(self._session, "Backspace")
            else:
                field._fill(path, timeout, reads_back=False)
        raise ActionError(f"the file dialog changed the path {path} to {shown}")

    def _disabled_buttons(self, dialog: Node) -> set[str]:
        widgets = (find_again(dialog, self._session.app.tree()) or dialog).walk()
        return {node.ref for node in widgets if node.role == "button" and "disabled" in node.states}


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
