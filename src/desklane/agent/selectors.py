"""Describes a widget so that a replay finds it again wherever it has moved, and finds no other."""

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
_TIMES = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AP]M)?"
)


def without_times(text: str) -> str:
    """Replace dates and times of day, which differ in each run, by a fixed word."""
    return _TIMES.sub("<time>", text)


def name_of(node: Node) -> str:
    """Return what a person would call the widget. Text that was typed into it is no name."""
    is_label = node.role in _LABEL_ROLES and "editable" not in node.states
    return one_line(node.name or (is_label and node.text) or "")


def title_of(node: Node) -> str:
    """Return the widget's role and name, such as `button "Save"`."""
    name = without_times(name_of(node)) if node.role in WINDOW_ROLES else name_of(node)
    return f'{node.role} "{name}"' if name else node.role


def is_on(node: Node) -> bool | None:
    """Return whether a toggle is on, or None for a widget that isn't known to be one."""
    if "checked" in node.states or "pressed" in node.states:
        return True
    return False if node.role in _TOGGLE_ROLES else None


def selector_for(node: Node, tree: Node) -> Place:
    """Describe a widget by its role, its name, its containers and the labels in its row."""
    around = tree.path_to(node)[:-1]
    return Place(
        role=node.role,
        name=name_of(node),
        container=[title_of(outer) for outer in around if outer.name.strip()],
        beside=_beside(node, around),
    )


def _beside(node: Node, around: list[Node]) -> list[str]:
    """Return the labels in the widget's row, which tell one row's "Delete" from the next's."""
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


def find_widgets(selector: Place, tree: Node) -> list[Node]:
    """Return the widgets that fit a selector exactly. One with no row labels fits any row."""

    def is_there(node: Node) -> bool:
        found = selector_for(node, tree)
        return found.container == selector.container and selector.beside in ([], found.beside)

    return [
        n
        for n in tree.walk()
        if (n.role, name_of(n)) == (selector.role, selector.name) and is_there(n)
    ]


def map_texts(selector: Place, change: Callable[[str], str]) -> Place:
    """Return a copy of the selector in which each name and label has gone through `change`."""
    return replace(
        selector,
        name=change(selector.name),
        container=list(map(change, selector.container)),
        beside=list(map(change, selector.beside)),
    )


def describe_selector(selector: Place) -> str:
    beside = f' beside "{" ".join(selector.beside)}"' if selector.beside else ""
    inside = f" in {selector.container[-1]}" if selector.container else ""
    return f'{selector.role} "{selector.name}"{beside}{inside}'
