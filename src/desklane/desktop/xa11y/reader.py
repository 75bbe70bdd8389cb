"""The process that calls xa11y. It answers each line of JSON with one.

Roles and flags are put in ARIA's words. Where xa11y merges two roles, the system's own decides.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from desklane.desktop.gaps import new_gap
from desklane.records.tree import SCROLLING_ROLES

_RENAMED = {
    "check_box": "checkbox",
    "combo_box": "combobox",
    "image": "img",
    "list_item": "listitem",
    "menu_bar": "menubar",
    "menu_item": "menuitem",
    "navigation": "region",
    "progress_bar": "progressbar",
    "radio_button": "radio",
    "scroll_bar": "scrollbar",
    "spin_button": "spinbutton",
    "static_text": "text",
    "tab_group": "tablist",
    "table_cell": "cell",
    "table_row": "row",
    "text_area": "textbox",
    "text_field": "textbox",
    "tree_item": "treeitem",
    "web_area": "document",
}
_UNCHANGED = (
    *("alert", "button", "dialog", "group", "heading", "link", "list", "menu", "separator"),
    *("slider", "status", "switch", "tab", "table", "toolbar", "tooltip", "window"),
)
# By UI Automation's control type, the AX role or subrole, or AT-SPI's role.
_BY_NATIVE_ROLE: dict[object, str] = {
    **dict.fromkeys((50023, "AXOutline", "tree"), "tree"),
    **dict.fromkeys(
        (50035, "AXSortButton", "column header", "table column header"), "columnheader"
    ),
    **dict.fromkeys(("AXScrollArea", "scroll pane"), "scrollarea"),
    **dict.fromkeys(("AXToggle", "toggle button"), "button"),
    "AXDocumentArticle": "article",
    "paragraph": "paragraph",
}
# A window's frame, which is in no tree on Linux.
_FRAME = {50037, "AXCloseButton", "AXMinimizeButton", "AXZoomButton", "AXFullScreenButton"}
_SECRET = {"AXSecureTextField", "password text"}
_FLAGS = ("active", "editable", "expanded", "focusable", "focused", "modal", "selected")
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
            tops += [
                self._node(pid, ref, top, "", 1, scrolls=False)
                for ref, top in own
                if _is_showing(top)
            ]
        return None if name is None else {"role": "application", "name": name, "children": tops}

    def _node(
        self, pid: int, ref: str, element: Any, parent_role: str, depth: int, scrolls: bool
    ) -> dict[str, Any]:
        self._elements[pid][ref] = element
        # A failure here fails the whole read: a tree with a part missing would pass for the app's.
        children = element.children() if depth < _MAX_DEPTH else []
        role = _role_of(element, parent_role, children)
        name = (element.name or (element.value if role == "text" else "") or "").strip()
        text = element.value or (name if role == "text" else "")
        scrolls = scrolls or role in SCROLLING_ROLES
        inner = [
            self._node(pid, own, child, role, depth + 1, scrolls=scrolls)
            for own, child in _named(ref, children)
            if _is_showing(child)
        ]
        # The systems say the same of a widget that is hidden and of one that is scrolled away.
        if scrolls and any(map(_may_be_scrolled_away, children)):
            reason = f"what is scrolled away in {name or role}"
            gap = new_gap("cells" if role in ("table", "row") else "rows", reason)
            inner.append(msgspec.to_builtins(gap))
        _mark_current_tab([node["states"] for node in inner if node["role"] == "tab"])
        return {
            "role": role,
            "name": name,
            "text": text if role in _WITH_TEXT and (text or role == "textbox") else None,
            "value": element.numeric_value if role in _WITH_NUMBER else None,
            "states": _states_of(element, role),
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
            "actions": element.actions,
            "range": [element.min_value, element.max_value],
        }

    def attributes(self, refs: list[str], name: str) -> list[str]:
        """Return the description or the test id of each widget, as of the last tree."""
        field = "stable_id" if name == "test_id" else name
        return [getattr(self._known(ref), field, None) or "" for ref in refs]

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


def _native_roles(element: Any) -> list[object]:
    raw = element.raw
    return [raw.get(key) for key in ("ax_subrole", "ax_role", "control_type_id", "atspi_role")]


def _is_showing(element: Any) -> bool:
    """Return whether an element is on the screen, and is no part of a window's frame."""
    if not element.visible or element.minimized or _FRAME.intersection(_native_roles(element)):
        return False
    # macOS lists a menu that is shut, with no size.
    rect = element.bounds
    return element.role not in ("menu", "menu_item") or bool(rect and rect.width * rect.height)


def _may_be_scrolled_away(element: Any) -> bool:
    """Return whether a widget in a scroll area isn't showing, though it may have room there."""
    rect = element.bounds
    has_no_room = bool(rect and rect.width * rect.height <= 1)
    return not (element.visible or has_no_room or element.role in ("scroll_bar", "menu"))


def _role_of(element: Any, parent_role: str, children: list[Any]) -> str:
    """Return an element's role. An empty `parent_role` means that it is a window."""
    role = _RENAMED.get(element.role) or (element.role if element.role in _UNCHANGED else "generic")
    role = next(
        (_BY_NATIVE_ROLE[own] for own in _native_roles(element) if own in _BY_NATIVE_ROLE), role
    )
    if not parent_role:
        return {"dialog": role, "alert": "alertdialog", "menu": role}.get(role, "window")
    if role == "window" or (role == "group" and not element.name):
        return "generic"
    if role == "document" and "edit" in str(element.raw.get("class_name")).lower():
        return "textbox"  # Windows' own text view.
    if role == "list" and any(c.focusable or c.selected or "select" in c.actions for c in children):
        return "listbox"
    return "option" if role == "listitem" and parent_role == "listbox" else role


def _states_of(element: Any, role: str) -> list[str]:
    states = [flag for flag in _FLAGS if getattr(element, flag)]
    # UI Automation tells a field from a text view only in the second case.
    has_lines = element.role in ("text_area", "web_area") or "\n" in (element.value or "")
    implied = {
        "pressed" if role == "button" else "checked": element.checked == "on",
        "mixed": element.checked == "mixed",
        "disabled": not element.enabled,
        "multiline": role == "textbox" and has_lines,
        "editable": (role, element.role) == ("textbox", "web_area"),
        "password": bool(_SECRET.intersection(_native_roles(element))),
    }
    return states + [state for state, holds in implied.items() if holds]


def _mark_current_tab(states_of_tabs: list[list[str]]) -> None:
    """Mark the current tab as selected. Cocoa calls it checked, and Qt focused."""
    for sign in ("checked", "focused"):
        if not any("selected" in states for states in states_of_tabs):
            for states in states_of_tabs:
                if sign in states:
                    states.append("selected")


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
