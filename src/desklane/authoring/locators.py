"""Writes the source of a locator that finds one widget and no other."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from desklane.desktop.protocol import Attribute
from desklane.driver import filters, query
from desklane.driver.page.dom import Attributes
from desklane.driver.query import Query, QueryStep
from desklane.records.tree import ROLES, Node
from desklane.redaction import redact
from desklane.text import one_line

_LONGEST_NAME = 80
# A window's title changes with its document, so it is no anchor.
_NOT_ANCHORS = ("window", "document", "generic")
_ROWS = ("row", "listitem", "option", "treeitem", "group")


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

    def to_filter(self, text: str) -> "_Candidate":
        step = filters.by_content(text, None, None, None)
        return _Candidate(f"{self.source}.filter(has_text={literal(text)})", self.query.then(step))

    def to_index(self, index: int) -> "_Candidate":
        step = query.by_index(index)
        return _Candidate(f"{self.source}.{step.source}", self.query.then(step))


class Locators:
    """Writes locators for the widgets of one tree. They use only the names that it `accepts`."""

    def __init__(
        self,
        tree: Node,
        accepts: Callable[[str], bool] = lambda name: True,
        attributes: Attributes | None = None,
    ) -> None:
        self._tree, self._accepts, self._attributes = tree, accepts, attributes or {}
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
        direct, by_attribute = _Candidate().to_role(node.role, name), [*self._by_attribute(node)]
        # A role alone is unique only until the app gets another such widget.
        yield from [direct, *by_attribute] if name else [*by_attribute, direct]
        ancestors = self._tree.path_to(node)[-2::-1]
        anchors = [one for one in ancestors if one.role in ROLES and one.role not in _NOT_ANCHORS]
        for ancestor in anchors:
            anchor = _Candidate().to_role(ancestor.role, self._name_of(ancestor))
            if self._is_only(anchor, ancestor):
                yield anchor.to_role(node.role, name)
        for row in (one for one in anchors if one.role in _ROWS):
            labels = (self._name_of(inner) for inner in row.walk() if inner.role == "text")
            if label := next(filter(None, labels), None):
                yield _Candidate().to_role(row.role).to_filter(label).to_role(node.role, name)
        for index, other in enumerate(self._find(direct)):
            if other is node:
                yield direct.to_index(index)

    def _by_attribute(self, node: Node) -> Iterator[_Candidate]:
        def read(nodes: list[Node], name: Attribute) -> list[str | None]:
            return [self._attributes.get((each.ref, name), "") for each in nodes]

        def candidate(call: str, step: QueryStep) -> _Candidate:
            return _Candidate(f"app.{call}", Query((step,)))

        test_id, placeholder, description = (
            self._if_fit(read([node], name)[0] or "")
            for name in ("test_id", "placeholder", "description")
        )
        # Qt gives a class's name where the app has set no id.
        if test_id and not re.fullmatch(r"Q[A-Z]\w+|qt_\w+", test_id):
            yield candidate(
                f"get_by_test_id({literal(test_id)})", filters.by_test_id(test_id, read)
            )
        if placeholder:
            call = f"get_by_placeholder({literal(placeholder)}, exact=True)"
            yield candidate(call, filters.by_placeholder(placeholder, True, read))
        if description:
            call = (
                f"get_by_role({literal(node.role)}, description={literal(description)}, exact=True)"
            )
            step = query.by_role(node.role, None, True)
            yield candidate(call, filters.narrowed_role(step, {}, description, True, read))

    def _name_of(self, node: Node) -> str | None:
        return self._if_fit(node.name)

    def _if_fit(self, text: str) -> str | None:
        name = one_line(text)
        is_fit = 0 < len(name) <= _LONGEST_NAME and redact(name) == name and self._accepts(name)
        return name if is_fit else None

    def _is_only(self, candidate: _Candidate, node: Node) -> bool:
        found = self._find(candidate)
        return len(found) == 1 and found[0] is node

    def _find(self, candidate: _Candidate) -> list[Node]:
        if candidate.source not in self._found:
            self._found[candidate.source] = candidate.query.find(self._tree)
        return self._found[candidate.source]
