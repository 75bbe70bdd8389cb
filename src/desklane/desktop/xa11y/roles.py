"""xa11y's roles and flags in ARIA's words. Where it merges two, the system's own role decides."""

from typing import Any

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


def _native_roles(element: Any) -> list[object]:
    raw = element.raw
    return [raw.get(key) for key in ("ax_subrole", "ax_role", "control_type_id", "atspi_role")]


def is_showing(element: Any) -> bool:
    """Return whether an element is on the screen, and is no part of a window's frame."""
    if not element.visible or element.minimized or _FRAME.intersection(_native_roles(element)):
        return False
    # macOS lists a menu that is shut, with no size.
    rect = element.bounds
    return element.role not in ("menu", "menu_item") or bool(rect and rect.width * rect.height)


def may_be_scrolled_away(element: Any) -> bool:
    """Return whether a widget in a scroll area isn't showing, though it may have room there."""
    rect = element.bounds
    has_no_room = bool(rect and rect.width * rect.height <= 1)
    return not (element.visible or has_no_room or element.role in ("scroll_bar", "menu"))


def role_of(element: Any, parent_role: str, children: list[Any]) -> str:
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


def states_of(element: Any, role: str) -> list[str]:
    """Return our names for an element's states."""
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


def mark_current_tab(states_of_tabs: list[list[str]]) -> None:
    """Mark the current tab as selected. Cocoa calls it checked, and Qt focused."""
    for sign in ("checked", "focused"):
        if not any("selected" in states for states in states_of_tabs):
            for states in states_of_tabs:
                if sign in states:
                    states.append("selected")
