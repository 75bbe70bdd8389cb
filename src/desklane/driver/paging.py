"""Pages through a list that makes its rows only as they show, to find a widget or rule it out."""

import time
from collections.abc import Iterator

from desklane.desktop.gaps import PAGEABLE, SEARCHABLE, in_view, is_gap
from desklane.driver.app_session import STILL_AFTER_ACTION, AppSession
from desklane.driver.query import Query, SearchResult, find_again
from desklane.driver.scrolling import TREE_LAG_MS, bar_of
from desklane.driver.searching import search_with_pixels
from desklane.driver.waiting import attempts
from desklane.records.tree import Node, Rect

__tracebackhide__ = True

# A check of absence looks at no longer list, and allows each page a second.
MAX_PAGES = 100
# The rest of a page overlaps the next one, so that no row falls between them.
_PAGE_SHARE = 0.9


def search_by_scrolling(
    session: AppSession, query: Query, found: SearchResult, deadline: float
) -> None:
    """Page through the lists whose unread rows may match. One with no match is put back."""
    gaps = [gap for gap in found.unknowns if is_gap(gap) and SEARCHABLE not in gap.states]
    for area in _areas_of(gaps, found.tree):
        pager = _Pager(session, area)
        matches: list[Node] = []
        for tree in pager.pages(deadline):
            if matches := query.find(tree):
                if any(above.ref == area.ref for above in tree.path_to(matches[0])):
                    return
                break
        pager.put_back()
        if matches:
            return


def rule_out_by_paging(session: AppSession, query: Query, found: SearchResult) -> SearchResult:
    """Look at every page of the lists that keep a search with no match open, and put them back.

    The result has no unknowns only if no page had a match, or anything else that may hide one.
    """
    is_pageable = all(PAGEABLE in unknown.states for unknown in found.unknowns)
    # No single page shows which match is the third.
    if not is_pageable or any(step.position is not None for step in query.all_steps()):
        return found
    areas = _areas_of(found.unknowns, found.tree)
    refs = {area.ref for area in areas}

    def search(tree: Node) -> SearchResult:
        result = search_with_pixels(session.app, query, tree)
        others = [one for one in result.unknowns if not _is_paged(one, result.tree, refs)]
        return result._replace(unknowns=others)

    for area in areas:
        pager = _Pager(session, area)
        try:
            if pager.page_count() > MAX_PAGES:
                return found
            for tree in pager.pages(time.monotonic() + MAX_PAGES):
                if (page := search(tree)).nodes or page.unknowns:
                    return page
            if not pager.has_seen_all:
                return found
        finally:
            pager.put_back()
    return search(session.app.full_tree())


def _areas_above(gap: Node, tree: Node) -> list[Node]:
    return [node for node in tree.path_to(gap) if bar_of(node)]


def _areas_of(gaps: list[Node], tree: Node) -> list[Node]:
    """Return the nearest area with a scrollbar around each gap."""
    nearest = (area for gap in gaps for area in _areas_above(gap, tree)[-1:])
    return [*{area.ref: area for area in nearest}.values()]


def _is_paged(unknown: Node, tree: Node, refs: set[str]) -> bool:
    """Return whether paging these areas shows it. A list in another's row is new in each."""
    paged = [area.ref in refs for area in _areas_above(unknown, tree)]
    return PAGEABLE in unknown.states and paged[-1:] == [True] and sum(paged) == 1


class _Pager:
    """Moves one area's scrollbar from its start to its end."""

    def __init__(self, session: AppSession, area: Node) -> None:
        self._session, self._controls = session, session.desktop.controls
        self._area, self._bar = area, bar_of(area) or area
        self._start = self._position = self._bar.value or 0
        height = self._bar.bounds.height if self._bar.bounds else 1
        self._page = height / session.desktop.appearance.scale
        self._layout = _layout_of(area)
        # Whether it got to the end, and each page began where the one before it ended.
        self.has_seen_all = False

    def page_count(self) -> float:
        lowest, highest, _ = self._controls.value_range(self._bar)
        return (highest - lowest) / (self._page * _PAGE_SHARE)

    def pages(self, deadline: float) -> Iterator[Node]:
        """Yield the full tree at each page, until the end or the deadline."""
        lowest, highest, _ = self._controls.value_range(self._bar)
        # Less than a page for a bar that doesn't count in pixels, as Qt Quick's goes up to 100.
        step = min(self._page * _PAGE_SHARE, highest / 4)
        tree, is_unbroken = self._move_to(lowest)
        is_unbroken = is_unbroken and self._position == lowest
        while time.monotonic() < deadline:
            yield tree
            # A list guesses the height of rows that it hasn't made, so its range changes.
            highest = self._controls.value_range(self._bar)[1]
            last_position, last_layout = self._position, self._layout
            tree, _ = self._move_to(min(last_position + step, highest))
            if self._position <= last_position:
                # A bar may stop short of its highest value by the length of its page.
                is_at_the_end = self._position + self._page / _PAGE_SHARE >= highest
                self.has_seen_all = is_unbroken and is_at_the_end
                return
            has_moved_on = (self._layout.get(key, box) != box for key, box in last_layout.items())
            is_unbroken = is_unbroken and any(has_moved_on)

    def put_back(self) -> None:
        if self._position != self._start:
            self._move_to(self._start)

    def _move_to(self, position: float) -> tuple[Node, bool]:
        """Return the tree after a move, and whether its rows have followed the scrollbar."""
        self._controls.set_value(self._bar, position)()
        self._session.wait_until_still(STILL_AFTER_ACTION)
        for _ in attempts(TREE_LAG_MS):
            tree = self._session.app.full_tree()
            area, bar = (find_again(node, tree) for node in (self._area, self._bar))
            if not (area and bar):
                return tree, False
            reached, layout = bar.value or 0, _layout_of(area)
            if has_followed := reached == self._position or layout != self._layout:
                break
        self._position, self._layout = reached, layout
        return tree, has_followed


def _layout_of(area: Node) -> dict[tuple[str, str], Rect | None]:
    """Return where each widget in view is. A row's widget may be used again for another row."""
    inside = (node for node in in_view(area).walk() if node.role != "scrollbar")
    return {(node.ref, node.name): node.bounds for node in inside}
