"""Searches an app's tree until a deadline, and looks further when the answer depends on it.

A toolkit doesn't say that it leaves something out, as GTK 4 does with the rows of a tree view. So
before a check concludes that something is absent, the app's pixels are compared with its tree.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace
from PIL import Image, ImageChops, ImageFilter

from desklane.desktop.gaps import (
    OFFSCREEN,
    READABLE,
    SEARCHABLE,
    WINDOW_ROLES,
    Content,
    is_gap,
    new_gap,
)
from desklane.desktop.protocol import Window, window_of
from desklane.driver.app_session import AppSession
from desklane.driver.query import Query, SearchResult, explain_unknown, gaps_in_text
from desklane.driver.running_app import RunningApp
from desklane.driver.waiting import attempts
from desklane.records.tree import CLIPPING_ROLES, SCROLLING_ROLES, Node, Rect, opens_in_popup

# Picks the unknowns of a result that must be cleared up before there is an answer.
OpenUnknowns = Callable[[SearchResult], list[Node]]
# These draw no text of their own, unless the tree reports some.
_CONTAINER_ROLES = {
    *(*WINDOW_ROLES, *SCROLLING_ROLES, "application", "canvas", "combobox", "form", "generic"),
    *("group", "list", "region", "tablist", "toolbar"),
}
# Sizes are in pixels at scale 1. The margin allows for boxes that a toolkit places a little off.
_MARGIN, _TITLE_HEIGHT, _CONTRAST = 3, 28, 48
_LETTER_WIDTH, _LETTER_HEIGHT, _LINE_LENGTH = 9, 11, 21
_EDGES_OF_A_LETTER, _LETTERS_OF_A_WORD = 14, 4
# Most waits are for something that is about to come into view, which the usual read shows.
_SECONDS_BEFORE_A_THOROUGH_READ = 0.3
_NARROW_IT = (
    "narrow the locator by role or by nesting, so that it leaves that part out, "
    "or check what the app stores"
)


def unless_found(found: SearchResult) -> list[Node]:
    """Return the unknowns that matter to a search for one widget."""
    return [] if found.nodes else found.unknowns


def unknowns_in_text(found: SearchResult) -> list[Node]:
    """Return the unknowns that matter to a search for one widget and all of its text."""
    return gaps_in_text(found.nodes[0]) if len(found.nodes) == 1 else unless_found(found)


def searches(
    app: RunningApp, query: Query, timeout_ms: float, open_unknowns: OpenUnknowns = unless_found
) -> Iterator[SearchResult]:
    """Yield what the query finds, until the time is up.

    A long list is searched by the query's text. A thorough read of a big tree takes seconds, so
    such reads get a third of the time at most.
    """
    if not query.root:
        app.require_tree()

    def search(*, is_thorough: bool = False) -> SearchResult:
        tree = app.full_tree(is_thorough=is_thorough)
        negates = any(step.negates for step in query.all_steps())
        return query.search(with_blind_spots(app, tree) if negates else tree)

    deadline = time.monotonic() + timeout_ms / 1000
    search_due = due = time.monotonic() + _SECONDS_BEFORE_A_THOROUGH_READ
    for _ in attempts(timeout_ms):
        found = search()
        if time.monotonic() >= min(search_due, deadline) and open_unknowns(found):
            found = search() if _search_long_lists(app, query, found) else found
        is_due = (began := time.monotonic()) >= min(due, deadline)
        if is_due and any(READABLE in unknown.states for unknown in open_unknowns(found)):
            found = search(is_thorough=True)
            due = began + 3 * (time.monotonic() - began)
            if time.monotonic() > deadline and open_unknowns(found):
                yield found
                return
        yield found


def _search_long_lists(app: RunningApp, query: Query, found: SearchResult) -> bool:
    """If nothing matches so far, have the rows with the query's text read, and return True."""
    text = next((step.label for step in query.steps[::-1] if step.label), "")
    lists = {gap.ref: gap for gap in found.unknowns if SEARCHABLE in gap.states}
    if found.nodes or not (text and lists):
        return False
    for gap in lists.values():
        app.search(gap, text)
    return True


def cell_searches(
    session: AppSession, query: Query, timeout_ms: float, open_unknowns: OpenUnknowns = unless_found
) -> Iterator[SearchResult]:
    """Search as `searches` does, and note each read, so that a check after it earns oracles."""
    for found in searches(session.app, query, timeout_ms, open_unknowns):
        session.action_log.note_read("ax_state")
        if session.case.targeting == "page":
            session.action_log.note_read("protocol")
        yield found


def search_with_pixels(app: RunningApp, query: Query, tree: Node) -> SearchResult:
    """Search once more, with a gap for all text on the screen that the tree lacks."""
    if query.root:
        return query.search(tree)
    found = query.search(with_blind_spots(app, tree))
    # Asked last, since a tree that was read while the app's window went may lack anything.
    has_window = bool(app.managed_windows())
    if query.role in WINDOW_ROLES or (has_window and tree.children):
        return found
    if app.minimized_windows():
        state = "is minimized"
    else:
        state = "shows no tree" if has_window else "has quit or shows no window"
    return found._replace(unknowns=[new_gap("window", f'anything, as app "{app.name}" {state}')])


def explain_unknowns(unknowns: list[Node]) -> str:
    """Return why a check can't be made, and the way out."""
    reason = explain_unknown(unknowns[0])
    if unknowns[0].states[:1] == ["window"]:
        return f'{reason}; to check that a window has gone, use get_by_role("window")'
    return f"{reason}; {_NARROW_IT}"


class _Placed(NamedTuple):
    """A widget that is in view, with its ancestors and the part of its box that shows."""

    node: Node
    above: tuple[Node, ...]
    box: Rect


def with_blind_spots(app: RunningApp, tree: Node) -> Node:
    """Return a copy of a full tree, with a gap wherever the app shows text that it lacks."""
    tree, windows = _copied(tree), app.windows()
    managed = [window for window in windows if not window.is_popup]
    top_windows = [(top, window_of(top, windows)) for top in tree.children if not is_gap(top)]
    for window in windows:
        tops = [top for top, its_window in top_windows if its_window == window]
        if window.is_popup:
            if not app.is_read_as_page:
                _check_popup(app, tree, window, tops)
        elif tops:
            _check_window(app, window, tops)
        elif len(top_windows) < len(managed):
            reason = f'into the window "{window.title}", which is in no tree'
            tree.children.append(new_gap("window", reason))
    for node in [*tree.walk()]:
        if OFFSCREEN in node.states and node.role in ("canvas", "scrollarea") and _is_empty(node):
            content: Content = "text" if node.role == "canvas" else "items"
            node.children.append(new_gap(content, f"what a {node} draws while it is scrolled away"))
    return tree


def _copied(node: Node) -> Node:
    return replace(node, children=[_copied(child) for child in node.children])


def _is_empty(node: Node) -> bool:
    return not any(_has_own_text(inner) and inner.role != "scrollbar" for inner in node.walk())


def _has_own_text(node: Node) -> bool:
    is_named_leaf = bool(node.name) and not node.children and node.role == "generic"
    has_text = bool((node.text or "").strip())
    return not is_gap(node) and (node.role not in _CONTAINER_ROLES or has_text or is_named_leaf)


def _is_combobox_button(node: Node, above: tuple[Node, ...]) -> bool:
    """Return whether it is the nameless button in which a combobox draws its choice."""
    is_in_combobox = any(outer.role == "combobox" for outer in above)
    return is_in_combobox and node.role == "button" and not node.name


def _placed(node: Node, view: Rect, above: tuple[Node, ...] = ()) -> Iterator[_Placed]:
    if node.bounds and OFFSCREEN not in node.states:
        yield _Placed(node, above, node.bounds.intersect(view))
        view = node.bounds.intersect(view) if node.role in CLIPPING_ROLES else view
    for child in node.children:
        yield from _placed(child, view, (*above, node))


def _check_window(app: RunningApp, window: Window, tops: list[Node]) -> None:
    widgets = [placed for top in tops for placed in _placed(top, window.bounds)]
    holders = [w for w in widgets if w.box.area and not _has_own_text(w.node)]
    if app.is_read_as_page:
        # A page's document has all of its text, but for what a canvas draws.
        widgets = holders = [placed for placed in holders if placed.node.role == "canvas"]
    if not holders or not (marks := _TextMarks.of(app, window, widgets)):
        return
    is_bare = all(map(_is_empty, tops))
    for node, above, box in sorted(holders, key=lambda w: (w.box.area, -len(w.above))):
        is_list_view = bool(above) and above[-1].role == "scrollarea" and _has_only_headers(node)
        needs_one_letter = is_bare or is_list_view or node.role in ("canvas", "combobox")
        if marks.take(box, even_a_letter=needs_one_letter):
            roles = {one.role for one in (*above, node)} - {"document"}
            content: Content = "items" if roles.intersection(SCROLLING_ROLES) else "text"
            x, y = box.x - window.bounds.x, box.y - window.bounds.y
            reason = (
                f"what is drawn in the {box.width}x{box.height} pixels at ({x}, {y}) of the "
                f'window "{window.title}", because the app\'s tree leaves it out'
            )
            node.children.append(new_gap("page" if is_bare else content, reason))


def _has_only_headers(node: Node) -> bool:
    return node.role == "generic" and all(child.role == "button" for child in node.children)


def _check_popup(app: RunningApp, tree: Node, window: Window, tops: list[Node]) -> None:
    # A menu's entries hang in the tree of the window that opened it.
    floating = [
        _Placed(node, (), node.bounds)
        for holder in tree.walk()
        if opens_in_popup(holder) or any(holder is top for top in tops)
        for node in (holder, *holder.walk())
        if node.bounds and window.bounds.contains(node.bounds.centre)
    ]
    marks = _TextMarks.of(app, window, floating)
    if marks and marks.take(window.bounds, even_a_letter=not floating):
        reason = "what a popup shows, because the app's tree leaves it out"
        tree.children.append(new_gap("page", reason))


class _TextMarks:
    """The places in a window that look like letters or words, and that no widget accounts for."""

    def __init__(self, picture: Image.Image, area: Rect, scale: int, known: list[Rect]) -> None:
        self._area, self._scale = area, scale
        grey = picture.convert("L").reduce(scale)
        # Letters are upright strokes, close together. Shades, and the lines of frames, are not.
        edges = _at_least(ImageChops.difference(grey, ImageChops.offset(grey, 1, 0)), _CONTRAST)
        along = ImageFilter.BoxBlur((0, _LINE_LENGTH // 2))
        lines = _at_least(_at_least(edges.filter(along), 250).filter(along), 1)
        edges = ImageChops.subtract(edges, lines)
        for box in known:
            edges.paste(0, self._inside(box, _MARGIN))
        density = edges.filter(ImageFilter.BoxBlur((_LETTER_WIDTH // 2, _LETTER_HEIGHT // 2)))
        least = 255 * _EDGES_OF_A_LETTER // (_LETTER_WIDTH * _LETTER_HEIGHT)
        self._letters = self._words = _at_least(density, least)
        for place in range(1, _LETTERS_OF_A_WORD):
            following = ImageChops.offset(self._letters, -place * (_LETTER_WIDTH - 1), 0)
            self._words = ImageChops.darker(self._words, following)

    @classmethod
    def of(cls, app: RunningApp, window: Window, widgets: list[_Placed]) -> "_TextMarks | None":
        area = window.bounds.intersect(Rect(0, 0, *app.desktop.size))
        if not (area.area and (picture := app.desktop.picture([window], area))):
            return None
        scale = app.desktop.appearance.scale
        known = [
            box
            for node, above, box in widgets
            if box.area and _has_own_text(node) and not _is_combobox_button(node, above)
        ]
        titled = ("group", "window") if window.outer == window.bounds else ("group",)
        # A group's title, and that of a window which draws its own frame, is no widget.
        known += [
            replace(box, height=min(box.height, _TITLE_HEIGHT * scale))
            for node, _, box in widgets
            if node.name and node.role in titled and not _is_empty(node)
        ]
        return cls(picture, area, scale, known)

    def take(self, box: Rect, *, even_a_letter: bool) -> bool:
        """Return whether the box has marks, which then count for no larger box."""
        inside = self._inside(box, 0)
        if found := bool((self._letters if even_a_letter else self._words).crop(inside).getbbox()):
            for marks in (self._letters, self._words):
                marks.paste(0, self._inside(box, _MARGIN))
        return found

    def _inside(self, box: Rect, margin: int) -> tuple[int, int, int, int]:
        x, y = (box.x - self._area.x) // self._scale, (box.y - self._area.y) // self._scale
        width, height = box.width // self._scale, box.height // self._scale
        return x - margin, y - margin, x + width + margin, y + height + margin


def _at_least(image: Image.Image, least: int) -> Image.Image:
    return image.point([255 * (value >= least) for value in range(256)])
