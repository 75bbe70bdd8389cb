"""Giving the widgets of GTK 4 and libadwaita the roles and names that they have elsewhere."""

from desklane.desktop.gaps import PAGEABLE, new_gap
from desklane.desktop.linux.atspi.roles import NAMED_BY_CONTENT, content_of
from desklane.desktop.linux.atspi.toolkits.gtk4.reading import CLASS_NAME, PAGE, outside_popups
from desklane.records.tree import Node

_PLACEHOLDERS = (("tab", "Tab"), ("tablist", "Tab list"))


def normalize(node: Node) -> None:
    _correct_role(node)
    _correct_name(node)
    # A page has the name of its tab, and only in some versions.
    if node.role == PAGE or (node.role == "group" and not node.name):
        node.role, node.name = "generic", ""
    _drop_repeated_labels(node)
    if node.role == "combobox":
        _unwrap_combobox(node)
    elif node.role == "button" and "focusable" not in node.states:
        _unwrap_menu_button(node)
    elif node.role == "switch" and any(inner.role == "switch" for inner in node.walk()):
        node.role, node.name = "listitem", ""  # Adw.SwitchRow holds the switch that does the work.
    elif node.role == "scrollbar" and node.children:
        node.ref, node.value, node.children = node.children[0].ref, node.children[0].value, []
    elif node.role == "scrollarea":
        _add_gaps_to_list_view(node)


def _correct_role(node: Node) -> None:
    if node.role == "treegrid":
        node.role = "table"
    if node.role == "table":
        for body in node.children:
            if body.role in ("list", "listbox"):
                body.role = "generic"
    # A drop-down's popover claims the role of the list that is in it.
    if node.role == "listbox" and "popup" in node.states:
        node.role = "generic"
    # GTK 4.8 has no roles for these, but names them after their classes.
    if node.name == "GtkColumnViewTitle":
        node.role = "columnheader"
    elif node.name == "GtkColumnListView":
        node.role = "generic"


def _correct_name(node: Node) -> None:
    if CLASS_NAME.fullmatch(node.name) or (node.role, node.name) in _PLACEHOLDERS:
        node.name = ""
    # A name may repeat its label, and keep the underscore of its mnemonic.
    if node.role in NAMED_BY_CONTENT and (label := content_of(node)):
        is_just_label = node.name.replace("_", "") in (label, f"{label} {label}")
        node.name = label if is_just_label else node.name


def _drop_repeated_labels(node: Node) -> None:
    """Drop a label that lies on its twin, as the fading title of Adw.EntryRow does."""
    labels: list[Node] = []
    for child in [child for child in node.children if child.role == "text"]:
        if any(_lies_on(child, other) for other in labels if other.name == child.name):
            node.children = [other for other in node.children if other is not child]
        else:
            labels.append(child)


def _lies_on(one: Node, other: Node) -> bool:
    return bool(one.bounds and other.bounds and other.bounds.contains(one.bounds.centre))


def _only_button_in(node: Node) -> Node | None:
    buttons = [child for child in node.children if child.role == "button"]
    return buttons[0] if len(buttons) == 1 else None


def _unwrap_menu_button(node: Node) -> None:
    """Let the inner button, which does the work, stand for a menu button."""
    if button := _only_button_in(node):
        is_doubled = node.name.replace("_", "") == f"{button.name} {button.name}"
        button.name = button.name if is_doubled else node.name or button.name
        button.states = [*button.states, "haspopup"]
        node.role, node.name = "generic", ""


def _unwrap_combobox(node: Node) -> None:
    """Take a combobox's text from its button, or for Adw.ComboRow from its list of one."""
    if button := _only_button_in(node):
        node.text = content_of(button) or (button.name if button.name != node.name else "")
        button.role, button.name, button.states = "generic", "", [*button.states, "haspopup"]
        return
    parts = list(outside_popups(node))
    if shown := next((part for part in parts if part.role in ("list", "listbox")), None):
        node.text = content_of(shown)
        for part in (shown, *shown.children):
            part.role, part.name = "generic", ""
    elif subtitles := [part for part in parts if part.role == "text" and part.name != node.name]:
        node.text = subtitles[-1].name


def _add_gaps_to_list_view(area: Node) -> None:
    """Mark where a GTK 4 list view has more rows. It makes widgets only for those in view."""
    bars = [bar for bar in area.children if bar.role == "scrollbar" and bar.bounds]
    upright = [bar for bar in bars if bar.bounds and bar.bounds.height > bar.bounds.width]
    content = [child for child in area.children if child.role != "scrollbar"]
    # A clamp may lie around it, and a column view has its header first.
    while len(content) == 1 and content[0].role == "generic":
        content = content[0].children
    if not (upright and area.bounds and len(content) == 1):
        return
    view = content[0]
    if view.role not in ("list", "listbox", "table") or not (view.bounds and view.children):
        return
    if view.bounds.height > area.bounds.height:
        return  # A list box, which has a widget for every row.
    body = view.children[-1] if view.children[-1].role == "generic" else view
    last = body.children[-1].bounds if body.children else None
    reason = f"the rows of {view} that are scrolled away, which GTK 4 makes only when they show"
    if is_scrolled := bool(upright[0].value):
        body.children.insert(0, new_gap("rows", reason, PAGEABLE))
    if not (is_scrolled and last and last.bottom <= area.bounds.bottom):
        body.children.append(new_gap("rows", reason, PAGEABLE))
