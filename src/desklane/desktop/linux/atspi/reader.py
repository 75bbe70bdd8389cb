"""Reading an app's tree a level at a time, with all of a level's calls in flight."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from desklane.desktop import gaps
from desklane.desktop.linux.atspi import offscreen, roles
from desklane.desktop.linux.atspi.calls import (
    SCREEN,
    CallSender,
    Ref,
    as_rect,
    ask,
    labels_in,
    refs_in,
    short_names,
    unwrap,
)
from desklane.desktop.linux.atspi.toolkit import Toolkit, Widget
from desklane.desktop.linux.dbus import Call, ErrorReply
from desklane.desktop.protocol import Window
from desklane.errors import AppError
from desklane.records.tree import Node, Rect
from desklane.text import shorten

MAX_NODES = 20_000
MAX_DEPTH = 150

_NAMED_BY_LABEL = ("textbox", "combobox", "spinbutton", "slider", "listbox", "switch")
_PROBE_STEP, _ENDS = 8, 2


class TreeReader:
    """Implements `Reading`: it reads one app's tree, as its toolkit directs.

    `limit` is the number of widgets out of view that it takes in. It leaves gaps for the rest.
    """

    def __init__(self, bus: CallSender, limit: int, windows: Sequence[Window]) -> None:
        self._bus, self._limit, self._remaining = bus, limit, limit
        self.windows = windows
        self.widgets: dict[Ref, Widget] = {}
        # For each widget with children that weren't read, the positions of those.
        self._unread: dict[Ref, list[int]] = {}

    def ask(self, calls: Sequence[Call]) -> list[Any]:
        return ask(self._bus, calls)

    def read_app(self, root: Node, tops: list[Ref], toolkit: Toolkit) -> None:
        """Add an app's windows that are showing to root."""
        self.read(root, tops, toolkit)
        offscreen.mark_unshown(self.widgets.values())
        toolkit.finish(root, self)

    def read(self, parent: Node, refs: list[Ref], toolkit: Toolkit) -> None:
        level = [Widget(parent, ref, toolkit) for ref in refs]
        seen: set[Ref] = set()
        for _ in range(MAX_DEPTH):
            # A child that names its ancestor would be walked for ever.
            level = [widget for widget in level if widget.ref not in seen]
            seen.update(widget.ref for widget in level)
            if not level:
                self._add_gaps()
                return
            level = self._read_details(self._read_basics(level))
            if len(self.widgets) > MAX_NODES:
                break
        raise AppError(f"its tree has over {MAX_NODES} widgets or {MAX_DEPTH} levels")

    def _read_basics(self, level: list[Widget]) -> list[Widget]:
        """Give each widget its node, and return those that are showing or scrolled away."""
        states = self.ask([widget.ref.call("Accessible", "GetState") for widget in level])
        wanted = self._worth_reading(list(zip(level, states, strict=True)))
        questions = [_basics(widget, state) for widget, state in wanted]
        answers = iter(self.ask([call for asked in questions for call in asked]))
        found = []
        for (widget, state), asked in zip(wanted, questions, strict=True):
            role, name, interfaces, *placed = (next(answers) for _ in asked)
            extents = placed[0] if placed else None
            widget.rect, widget.interfaces = as_rect(extents), short_names(interfaces)
            if isinstance(role, ErrorReply):
                continue
            widget.is_joint = widget.toolkit.is_joint(state)
            widget.role_number, widget.size = role, tuple(extents[2:]) if extents else (0, 0)
            if widget.holder and widget.toolkit.fills_its_holder(widget):
                widget.rect, widget.is_showing = widget.holder.rect, widget.holder.is_showing
            name = unwrap(name, "").strip()
            widget.node = Node(
                role=widget.toolkit.role_of(widget, _role_of(widget, name), state),
                name=name,
                states=[] if widget.is_joint else _states_of(widget, role, state),
                bounds=widget.rect,
                ref=widget.ref.peer + widget.ref.path,
                children=[],
            )
            widget.view = offscreen.view_of(widget)
            if not (widget.holder and widget.toolkit.is_hidden(widget, widget.holder, state)):
                found.append(widget)
        return found

    def _worth_reading(self, level: list[tuple[Widget, Any]]) -> list[tuple[Widget, Any]]:
        """Return the widgets that are showing, and as many others as the limit allows."""
        wanted = []
        away: dict[Ref, list[Widget]] = {}
        for widget, state in level:
            toolkit, above = widget.toolkit, widget.holder
            widget.is_showing = bool(state) and toolkit.is_showing(widget, state)
            if widget.is_showing or (
                state and above and toolkit.may_be_scrolled_away(widget, above, state)
            ):
                wanted.append((widget, state))
                # A table has chosen its cells already.
                if not widget.is_showing and widget.holder and not widget.holder.row_length:
                    away.setdefault(widget.holder.ref, []).append(widget)
        is_too_many = sum(map(len, away.values())) > self._remaining
        left_out: set[Ref] = set()
        for holder, children in away.items():
            # Those at the two ends are what `first` and `last` ask for.
            skipped = children[_ENDS:-_ENDS] if is_too_many else []
            if len(children) - len(skipped) > self._remaining:
                skipped = children
            self._remaining -= len(children) - len(skipped)
            if skipped:
                self._unread.setdefault(holder, []).extend(child.index for child in skipped)
                left_out.update(child.ref for child in skipped)
        return [(widget, state) for widget, state in wanted if widget.ref not in left_out]

    def _add_gaps(self) -> None:
        """Put one gap in the place of each run of children that weren't read."""
        while self._unread:
            ref, indexes = self._unread.popitem()
            holder = self.widgets[ref]
            node = holder.node
            read = [(self.widgets[Ref.of(child)].index, child) for child in node.children]
            entries = sorted([*read, *((index, None) for index in indexes)], key=lambda e: e[0])
            node.children = []
            for _, child in entries:
                if child or not (node.children and gaps.is_gap(node.children[-1])):
                    node.children.append(child or self._gap_in(holder))

    def _gap_in(self, holder: Widget) -> Node:
        content: gaps.Content = "page" if holder.toolkit.shows_pages else "widgets"
        if holder.row_length:
            content = "cells"
        elif holder.node.role in ("list", "listbox", "listitem", "option", "table", "row"):
            content = "rows"
        title = f'{holder.node.role} "{holder.node.name}"'.removesuffix(' ""')
        reason = f"all that is scrolled away in the {shorten(title, 80)}, which is too big to read"
        return gaps.new_gap(content, reason, is_readable=self._limit < gaps.THOROUGH_LIMIT)

    def _read_details(self, level: list[Widget]) -> list[Widget]:
        """Add the widgets to their parents. Returns the next level."""
        questions = [dict(self._questions(widget)) for widget in level]
        answers = iter(self.ask([call for asked in questions for call in asked.values()]))
        below: list[Widget] = []
        # A label that gives a widget its name, or the chosen option that gives it its text.
        borrowed: list[tuple[Node, str, Ref]] = []
        for widget, asked in zip(level, questions, strict=True):
            widget.details = details = {topic: next(answers) for topic in asked}
            if not widget.toolkit.accept(widget, self):
                continue
            node = widget.node
            widget.parent.children.append(node)
            self.widgets[widget.ref] = widget
            if isinstance(text := details.get("text"), str):
                node.text = text
            if math.isfinite(value := unwrap(details.get("value"), math.nan)):
                node.value = value
            children = widget.toolkit.children(widget, self._children(widget, details), self)
            if node.role == "combobox" and "editable" not in node.states:
                chosen = widget.toolkit.choice(widget, [*children.values()], self)
                borrowed += [(node, "text", ref) for ref in chosen]
            borrowed += [(node, "name", ref) for ref in labels_in(details.get("relations"))[:1]]
            for index, ref in children.items():
                toolkit = widget.toolkit if ref.peer == widget.ref.peer else widget.toolkit.guest()
                below.append(
                    Widget(node, ref, toolkit, widget.is_joint, holder=widget, index=index)
                )
        names = self.ask([ref.get("Accessible", "Name") for *_, ref in borrowed])
        for (node, attribute, _), name in zip(borrowed, names, strict=True):
            if name:
                setattr(node, attribute, unwrap(name, "").strip())
        return below

    def _questions(self, widget: Widget) -> Iterator[tuple[str, Call]]:
        """Yield the calls for a widget, by topic. GTK logs a critical for what it lacks."""
        ref, node, toolkit = widget.ref, widget.node, widget.toolkit
        if is_table := "Table" in widget.interfaces and toolkit.has_flat_tables:
            yield "rows", ref.get("Table", "NRows")
            yield "columns", ref.get("Table", "NColumns")
        if widget.is_joint or is_table:
            yield "child_count", ref.get("Accessible", "ChildCount")
        else:
            yield "children", ref.call("Accessible", "GetChildren")
        if "Text" in widget.interfaces:
            yield "text", toolkit.text_call(ref)
        if "Value" in widget.interfaces:
            yield "value", ref.get("Value", "CurrentValue")
        if not node.name and node.role in _NAMED_BY_LABEL:
            yield "relations", ref.call("Accessible", "GetRelationSet")
        yield from toolkit.questions(widget)

    def _children(self, widget: Widget, details: dict[str, Any]) -> dict[int, Ref]:
        """Return the children that are to be read, by their position."""
        if "children" in details:
            return dict(enumerate(refs_in(details["children"])))
        count = unwrap(details["child_count"], 0)
        indexes: Sequence[int] = range(count)
        if "rows" in details:
            rows, columns = unwrap(details["rows"], 0), max(unwrap(details["columns"], 1), 1)
            # A table of Qt has a header before each row, as well as above each column.
            widget.row_length = columns + (count == (rows + 1) * (columns + 1))
        if count > self._limit and widget.row_length:
            indexes = self._cells_to_read(widget, count)
            starts = {index + 1 for index in indexes} - {*indexes, count}
            self._unread[widget.ref] = sorted(starts)
        calls = [widget.ref.call("Accessible", "GetChildAtIndex", "i", i) for i in indexes]
        answers = zip(indexes, self.ask(calls), strict=True)
        return {index: ref for index, answer in answers for ref in refs_in([answer])}

    def _cells_to_read(self, table: Widget, count: int) -> list[int]:
        """Return the cells of a big table's header, first and last row, and rows in view."""
        area, length = table.rect or Rect(0, 0, 0, 0), table.row_length
        # In Qt, the left edge may be a row's header, and the middle may be empty.
        insets = {_PROBE_STEP, min(8 * _PROBE_STEP, area.width // 4), area.width // 2}
        probes = [
            table.ref.call("Component", "GetAccessibleAtPoint", "iiu", area.x + inset, y, SCREEN)
            for inset in insets
            for y in range(area.y, area.bottom, _PROBE_STEP)
        ]
        hits = set(refs_in(self.ask(probes)))
        calls = [ref.call("Accessible", "GetIndexInParent") for ref in hits]
        found = [index // length for index in self.ask(calls) if isinstance(index, int)]
        rows = {0, 1, (count - 1) // length, *(row + step for row in found for step in (-1, 0, 1))}
        cells = (row * length + column for row in sorted(rows) for column in range(length))
        return [index for index in cells if 0 <= index < count]


def _role_of(widget: Widget, name: str) -> str:
    role = roles.role_name(widget.role_number, name, widget.parent.role)
    if widget.parent.role == "application" and role in ("generic", "group"):
        return "window"
    if role == "window" and widget.parent.role != "application":
        return "generic"  # Qt's name for a frame around some widgets.
    return role


def _states_of(widget: Widget, role: int, state: Any) -> list[str]:
    names = roles.state_names(state)
    if role == roles.PASSWORD:
        names.append("password")
    return widget.toolkit.states_of(names, state)


def _basics(widget: Widget, state: Any) -> list[Call]:
    calls = [
        widget.ref.call("Accessible", "GetRole"),
        widget.ref.get("Accessible", "Name"),
        widget.ref.call("Accessible", "GetInterfaces"),
    ]
    toolkit = widget.toolkit
    return [*calls, toolkit.extents_call(widget.ref)] if toolkit.has_extents(state) else calls
