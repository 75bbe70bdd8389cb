"""Finds the open menus that no widget of Qt lists: context menus, and those of buttons.

Qt numbers its accessible objects in a row, so such a menu is among the numbers that a read has
not come across.
"""

from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.toolkit import Reading, Toolkit, Widget
from desklane.records.tree import Node

_FIRST_NUMBER = 2**31
_POPUP_MENU = 41
# How many numbers are tried at a time, and how many batches each way from the highest known one.
_BATCH, _BATCHES = 256, 16


def add_unlisted_menus(root: Node, reading: Reading, toolkit: Toolkit) -> None:
    """Add a top-level node for each open menu that the tree lacks."""
    if not _lacks_a_popup(reading):
        return
    known = {ref: number for ref in reading.widgets if (number := _number_of(ref))}
    if not known:
        return
    newest = max(known, key=known.__getitem__)
    folder, highest = newest.path.rpartition("/")[0], known[newest]
    # A context menu is made when it opens, and the menu of a button at any time before.
    above = range(highest, highest + _BATCH * _BATCHES, _BATCH)
    below = range(highest - _BATCH, _FIRST_NUMBER - _BATCH, -_BATCH)[:_BATCHES]
    for starts in (above, below):
        for start in starts:
            refs = (Ref(newest.peer, f"{folder}/{n}") for n in range(start, start + _BATCH))
            found = _roles_of([ref for ref in refs if ref not in reading.widgets], reading)
            reading.read(root, [ref for ref in found if found[ref] == _POPUP_MENU], toolkit)
            if not _lacks_a_popup(reading):
                return
            if starts is above and not found:
                break


def _roles_of(refs: list[Ref], reading: Reading) -> dict[Ref, int]:
    """Return the role of each of these objects that exists."""
    answers = reading.ask([ref.call("Accessible", "GetRole") for ref in refs])
    return {ref: role for ref, role in zip(refs, answers, strict=True) if isinstance(role, int)}


def _lacks_a_popup(reading: Reading) -> bool:
    shown = sum(window.is_popup and not window.is_tooltip for window in reading.windows)
    return bool(shown) and shown > sum(map(_is_popup, reading.widgets.values()))


def _is_popup(widget: Widget) -> bool:
    is_list = widget.node.role == "listbox" and widget.parent.role == "combobox"
    return bool(widget.rect) and (widget.role_number == _POPUP_MENU or is_list)


def _number_of(ref: Ref) -> int:
    last = ref.path.rpartition("/")[2]
    return int(last) if last.isdecimal() else 0
