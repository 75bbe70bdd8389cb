"""Naming a button that shows only an icon after its tooltip, as a browser does."""

from collections.abc import Iterator

from desklane.desktop.linux.atspi.calls import Ask, Ref, unwrap
from desklane.records.tree import NAMED_BY_TOOLTIP, Node


def name_icon_buttons(ask: Ask, top: Node) -> None:
    """Name the buttons in a normalized window that have no name by now."""
    buttons = [*_nameless_buttons(top)]
    answers = ask([Ref.of(button).get("Accessible", "Description") for button in buttons])
    for button, answer in zip(buttons, answers, strict=True):
        if name := str(unwrap(answer, "")).strip():
            button.name, button.states = name, [*button.states, NAMED_BY_TOOLTIP]


def _nameless_buttons(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.role == "button" and not child.name:
            yield child
        # A combobox's own button is no control of its own.
        if child.role != "combobox":
            yield from _nameless_buttons(child)
