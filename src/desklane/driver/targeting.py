"""Waiting until a query has one widget that input can reach."""

import time
from typing import NamedTuple

from desklane.desktop.protocol import Window
from desklane.driver.query import Query
from desklane.driver.stage import PAINT_INTERVAL, Stage
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import Node, Point, Rect

__tracebackhide__ = True

_CLIPPING_ROLES = ("window", "dialog", "alertdialog", "document", "scrollarea")
# Their entries are drawn in a popup, which may reach past what holds them in the tree.
_POPUP_OWNERS = ("menubar", "menu", "combobox")


class Target(NamedTuple):
    node: Node
    tree: Node
    point: Point
    window: Window


def await_one(stage: Stage, query: Query, timeout_ms: float) -> Node:
    for _ in attempts(timeout_ms):
        tree = stage.read_tree()
        if len(found := query.find(tree)) == 1:
            return found[0]
    raise ActionError(f"after {timeout_ms:g} ms, {query} {query.explain_mismatch(tree)}")


def await_target(stage: Stage, query: Query, timeout_ms: float) -> Target:
    """Wait until the widget is showing, enabled, in front and still."""
    for _ in attempts(timeout_ms):
        outcome = _try_target(stage, query)
        if isinstance(outcome, Target):
            return outcome
    raise ActionError(f"after {timeout_ms:g} ms, {query} {outcome}")


def _try_target(stage: Stage, query: Query) -> Target | str:
    tree = stage.app.tree()
    if len(found := query.find(tree)) != 1:
        return query.explain_mismatch(tree)
    node = found[0]
    if "disabled" in node.states:
        return f"is disabled: {node}"
    path = tree.path_to(node)
    if not (visible := _visible_part(path, stage.screen)).area:
        return f"is not on the screen: {node}"
    own_windows = stage.app.windows()
    window = _window_of(path[0], own_windows)
    if not window or not stage.app.bring_forward(window):
        return "is in a window that doesn't have the focus"
    under_aim = [w for w in stage.desktop.windows.showing() if w.bounds.contains(visible.centre)]
    reachable = {window.id, *(popup.id for popup in own_windows if popup.is_popup)}
    if not under_aim or under_aim[-1].id not in reachable:
        return f"is covered by another window: {node}"
    if stage.desktop.windows.active() != window.id:
        return f"is behind a modal dialog: {node}"
    time.sleep(PAINT_INTERVAL / 2)
    if stage.desktop.accessibility.bounds(node) != node.bounds:
        return f"keeps moving: {node}"
    return Target(node, tree, visible.centre, window)


def _visible_part(path: list[Node], screen: Rect) -> Rect:
    visible = (path[-1].bounds or Rect(0, 0, 0, 0)).intersect(screen)
    for ancestor in reversed(path[:-1]):
        if ancestor.role in _POPUP_OWNERS:
            break
        if ancestor.role in _CLIPPING_ROLES and ancestor.bounds:
            visible = visible.intersect(ancestor.bounds)
    return visible


def _window_of(top: Node, windows: list[Window]) -> Window | None:
    """A tree doesn't name its windows: take the one that best fits the top widget's place."""

    def fit(window: Window) -> float:
        bounds = top.bounds or window.bounds
        return bounds.intersect(window.bounds).area / bounds.union(window.bounds).area

    # From the top down, so that the upper of two equal windows wins.
    best = max(reversed(windows), key=fit, default=None)
    if best and best.is_popup:
        return next((window for window in reversed(windows) if not window.is_popup), None)
    return best
