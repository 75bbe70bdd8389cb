"""Writes the source of a locator that finds one widget and no other."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from desklane.driver import query
from desklane.driver.query import Query
from desklane.records.tree import ROLES, Node
from desklane.redaction import redact
from desklane.text import one_line

_LONGEST_NAME = 80
# A window's title changes with its document, so it is no anchor.
_NOT_ANCHORS = ("window", "document", "generic")


def literal(text: str) -> str:
    """Return a Python string in double quotes that a terminal and a CI log leave as it is."""
    spelt = "".join('\\"' if letter == '"' else repr(letter)[1:-1] for letter in text)
    return '"' + spelt.replace("##[", "#\\x23[") + '"'


class _Candidate(NamedTuple):
    """A possible locator, as source and as the query that it runs."""

    source: str = "app"
    query: Query = Query()

    def to_role(self, role: str, name: str | None = None) -> "_Candidate":
        named = f", name={literal(name)}, exact=True" if name else ""
        step = query.by_role(role, name, bool(name))
        source = f"{self.source}.get_by_role({literal(role)}{named})"
        return _Candidate(source, self.query.then(step))

    def to_index(self, index: int) -> "_Candidate":
        step = query.by_index(index)
        return _Candidate(f"{self.source}.{step.source}", self.query.then(step))


class Locators:
    """Writes locators for the widgets of one tree. They use only the names that it `accepts`."""

    def __init__(self, tree: Node, accepts: Callable[[str], bool] = lambda name: True) -> None:
        self._tree, self._accepts = tree, accepts
        self._found: dict[str, list[Node]] = {}

    def of(self, node: Node) -> str | None:
        """Return the source of a locator for the widget, or None if no role leads to it."""
        if node.role not in ROLES:
            return None
        if node.ref:
            # The caller may have it from the part of the tree that is in view.
            node = query.find_again(node, self._tree) or node
        return next((c.source for c in self._candidates(node) if self._is_only(c, node)), None)

    def _candidates(self, node: Node) -> Iterator[_Candidate]:
        """Yield possible locators, from the plainest to the most brittle."""
        name = self._name_of(node)
        yield (direct := _Candidate().to_role(node.role, name))
        for ancestor in self._tree.path_to(node)[-2::-1]:
            if ancestor.role in ROLES and ancestor.role not in _NOT_ANCHORS:
                anchor = _Candidate().to_role(ancestor.role, self._name_of(ancestor))
                if self._is_only(anchor, ancestor):
                    yield anchor.to_role(node.role, name)
        for index, other in enumerate(self._find(direct)):
            if other is node:
                yield direct.to_index(index)

    def _name_of(self, node: Node) -> str | None:
        name = one_line(node.name)
        is_fit = 0 < len(name) <= _LONGEST_NAME and redact(name) == name and self._accepts(name)
        return name if is_fit else None

    def _is_only(self, candidate: _Candidate, node: Node) -> bool:
        found = self._find(candidate)
        return len(found) == 1 and found[0] is node

    def _find(self, candidate: _Candidate) -> list[Node]:
        if candidate.source not in self._found:
            self._found[candidate.source] = candidate.query.find(self._tree)
        return self._found[candidate.source]
