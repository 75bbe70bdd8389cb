"""Reads a widget's description, placeholder or test id, which no tree holds."""

from collections.abc import Iterable
from typing import Any

from desklane.desktop.linux.atspi.calls import ROOT_PATH, Ask, Ref, unwrap
from desklane.desktop.linux.atspi.toolkit import Widget
from desklane.desktop.linux.dbus import Call, ErrorReply
from desklane.desktop.protocol import Attribute


def read_attribute(ask: Ask, widgets: Iterable[Widget | None], name: Attribute) -> list[str | None]:
    """Return the attribute of each widget, or None where its toolkit never tells that."""
    asked = list(widgets)
    answers = iter(ask([_question(widget, name) for widget in asked if widget]))
    values = [_value(widget, name, next(answers)) if widget else "" for widget in asked]
    paths = [w for w in asked if w and name == "test_id" and w.toolkit.makes_up_ids]
    if not (paths and any(values)):
        return values
    root = Ref(paths[0].ref.peer, ROOT_PATH).get("Accessible", "AccessibleId")
    start = f"{unwrap(ask([root])[0], '')}."
    return [v.rpartition(".")[2] if v and v.startswith(start) else v for v in values]


def _question(widget: Widget, name: Attribute) -> Call:
    ref, toolkit = widget.ref, widget.toolkit
    if name == "description" or (name == "placeholder" and toolkit.describes_by_placeholder):
        return ref.get("Accessible", "Description")
    if name == "test_id" and not toolkit.shows_pages:
        return ref.get("Accessible", "AccessibleId")
    return ref.call("Accessible", "GetAttributes")


def _value(widget: Widget, name: Attribute, answer: Any) -> str | None:
    if isinstance(answer, ErrorReply):
        return None
    if isinstance(answer, dict):
        keys = ("id",) if name == "test_id" else ("placeholder-text", "placeholder")
        text = str(next(filter(None, map(answer.get, keys)), ""))
    else:
        text = str(unwrap(answer, "")).strip()
    return text if text or name in widget.toolkit.tells else None
