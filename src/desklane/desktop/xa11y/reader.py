"""The process that calls xa11y. It answers each line of JSON with one."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from desklane.desktop.gaps import new_gap
from desklane.desktop.xa11y import roles
from desklane.records.tree import SCROLLING_ROLES

_MAX_DEPTH, _SLOW_SECONDS = 150, 2
_WITH_TEXT = ("textbox", "text", "combobox", "spinbutton", "cell", "heading", "paragraph")
_WITH_NUMBER = ("slider", "spinbutton", "scrollbar", "progressbar")


class Reader:
    """Answers the client's requests, each of which names one of its methods.

    A ref is the path to a widget, since none of xa11y's ids is both lasting and unique.
    """

    def __init__(self, scale: float) -> None:
        import xa11y

        self._xa11y, self._scale = xa11y, scale
        # Of the last tree of each process.
        self._elements: dict[int, dict[str, Any]] = {}

    def tree(self, pids: list[int]) -> dict[str, Any] | None:
        """Return the tree of these processes as JSON, or None if none of them has one."""
        name, tops = None, []
        for pid in pids:
            began = time.monotonic()
            try:
                app = self._xa11y.App.by_pid(pid, timeout=0)
                root = app.as_element()
                children = root.children()
            except (self._xa11y.SelectorNotMatchedError, self._xa11y.TimeoutError):
                # A system that gave up on a frozen app says the same as of one with no tree.
                if time.monotonic() - began > _SLOW_SECONDS:
                    raise
                continue
            name, self._elements[pid] = name or app.name, {str(pid): root}
            # On macOS, the menu bar is the app's and in none of its windows.
            own = [(ref, top) for ref, top in _named(str(pid), children) if top.role != "menu_bar"]
            tops += [self._node(pid, ref, top, "", 1) for ref, top in own if roles.is_showing(top)]
        return None if name is None else {"role": "application", "name": name, "children": tops}

    def _node(
        self,
        pid: int,
        ref: str,
        element: Any,
        parent_role: str,
        depth: int,
        *,
        scrolls: bool = False,
    ) -> dict[str, Any]:
        self._elements[pid][ref] = element
        # A failure here fails the whole read: a tree with a part missing would pass for the app's.
        children = element.children() if depth < _MAX_DEPTH else []
        role = roles.role_of(element, parent_role, children)
        name = (element.name or (element.value if role == "text" else "") or "").strip()
        text = element.value or (name if role == "text" else "")
        scrolls = scrolls or role in SCROLLING_ROLES
        inner = [
            self._node(pid, own, child, role, depth + 1, scrolls=scrolls)
            for own, child in _named(ref, children)
            if roles.is_showing(child)
        ]
        # The systems say the same of a widget that is hidden and of one that is scrolled away.
        if scrolls and any(map(roles.may_be_scrolled_away, children)):
            gap = new_gap(
                "cells" if role in ("table", "row") else "rows",
                f"what is scrolled away in {name or role}",
            )
            inner.append(msgspec.to_builtins(gap))
        roles.mark_current_tab([node["states"] for node in inner if node["role"] == "tab"])
        return {
            "role": role,
            "name": name,
            "text": text if role in _WITH_TEXT and (text or role == "textbox") else None,
            "value": element.numeric_value if role in _WITH_NUMBER else None,
            "states": roles.states_of(element, role),
            "bounds": self._bounds(element),
            "ref": ref,
            "children": inner,
        }

    def _bounds(self, element: Any) -> dict[str, int] | None:
        if not (rect := element.bounds):
            return None
        keys = ("x", "y", "width", "height")
        return {key: round(getattr(rect, key) * self._scale) for key in keys}

    def _known(self, ref: str) -> Any:
        return self._elements.get(int(ref.partition("/")[0]), {}).get(ref)

    def node_of(self, ref: str) -> dict[str, Any] | None:
        """Describe a widget as it is now. An element is a snapshot, so its parent is asked."""
        if (element := self._fresh(ref)) is None:
            return None
        return {
            "name": (element.name or "").strip(),
            "bounds": self._bounds(element),
            "text": element.value or "",
            "description": element.description,
            "actions": element.actions,
            "range": [element.min_value, element.max_value],
        }

    def _fresh(self, ref: str) -> Any:
        above = ref.rpartition("/")[0]
        parent = self._known(above)
        return dict(_named(above, parent.children())).get(ref) if parent else None

    def act(self, ref: str, method: str, *arguments: object) -> bool:
        """Call a method of a widget's element, and return whether the widget is known."""
        if element := self._known(ref):
            getattr(element, method)(*arguments)
        return element is not None


def _named(parent: str, children: list[Any]) -> Iterator[tuple[str, Any]]:
    """Yield each child with its ref, made of its role, its id and its index among its like."""
    seen: Counter[str] = Counter()
    for child in children:
        # Windows are listed in the order in which they stand, which changes.
        label = child.stable_id or ("/" not in parent and child.name) or ""
        kind = f"{child.role}:{label}".replace("/", "|")
        yield f"{parent}/{kind}#{seen[kind]}", child
        seen[kind] += 1


def main() -> None:
    reader = None
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            reader = reader or Reader(float(sys.argv[1]))
            answer = {"value": getattr(reader, method)(*arguments)}
        except Exception as error:
            answer = {"error": type(error).__name__, "message": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
