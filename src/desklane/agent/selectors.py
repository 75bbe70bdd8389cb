"""Describing a widget so that it is found again wherever it has moved, and no other is."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from desklane.desktop.gaps import WINDOW_ROLES
from desklane.records.flows import Place
from desklane.records.tree import Node
from desklane.text import one_line

_ITEM_ROLES = ("row", "listitem", "option", "treeitem", "article")
_LABEL_ROLES = ("text", "heading", "paragraph", "cell", "link", "generic")
_TOGGLE_ROLES = ("checkbox", "switch", "menuitemcheckbox")
_CLOCK = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AP]M)?"
)


def without_clock(text: str) -> str:
    """Dates and times of day differ in each run."""
    return _CLOCK.sub("<time>", text)


def name_of(node: Node) -> str:
    """What a person would call it. What is typed into it is no name."""
    is_label = node.role in _LABEL_ROLES and "editable" not in node.states
    return one_line(node.name or (is_label and node.text) or "")


def title_of(node: Node) -> str:
    name = without_clock(name_of(node)) if node.role in WINDOW_ROLES else name_of(node)
    return f'{node.role} "{name}"' if name else node.role


def is_on(node: Node) -> bool | None:
    """None for what isn't known to be a toggle."""
    if "checked" in node.states or "pressed" in node.states:
        return True
    return False if node.role in _TOGGLE_ROLES else None


def place_of(node: Node, tree: Node) -> Place:
    around = tree.path_to(node)[:-1]
    return Place(
        role=node.role,
        name=name_of(node),
        container=[title_of(outer) for outer in around if outer.name.strip()],
        beside=_beside(node, around),
    )


def _beside(node: Node, around: list[Node]) -> list[str]:
    """What tells one row's "Delete" from the next row's."""
    if item := next((outer for outer in around[::-1] if outer.role in _ITEM_ROLES), None):
        return [name_of(label) for label in _labels(item, node)]
    for outer in around[::-1]:
        if level := [label for label in _labels(outer, node) if _is_level(label, node)]:
            return [name_of(label) for label in level]
        if not all(_is_level(child, node) for child in outer.children):
            break  # This holds more than the node's own row.
    return []


def _labels(holder: Node, but: Node) -> Iterator[Node]:
    for child in holder.children:
        if child is but:
            continue
        if child.role in _LABEL_ROLES and name_of(child):
            yield child
        elif not child.name:
            yield from _labels(child, but)


def _is_level(one: Node, other: Node) -> bool:
    a, b = one.bounds, other.bounds
    return bool(a and b and (a.y <= b.centre.y < a.bottom or b.y <= a.centre.y < b.bottom))


def widgets_at(place: Place, tree: Node) -> list[Node]:
    """Every name must be the same to the letter. Only a row may have gained labels from none."""

    def is_there(node: Node) -> bool:
        found = place_of(node, tree)
        return found.container == place.container and place.beside in ([], found.beside)

    return [
        n for n in tree.walk() if (n.role, name_of(n)) == (place.role, place.name) and is_there(n)
    ]


def reworded(place: Place, reword: Callable[[str], str]) -> Place:
    return replace(
        place,
        name=reword(place.name),
        container=list(map(reword, place.container)),
        beside=list(map(reword, place.beside)),
    )


def in_words(place: Place) -> str:
    beside = f' beside "{" ".join(place.beside)}"' if place.beside else ""
    inside = f" in {place.container[-1]}" if place.container else ""
    return f'{place.role} "{place.name}"{beside}{inside}'
