"""Pages through a list that makes its rows only as they show, to find a widget or rule it out."""

import time
from collections.abc import Iterator

from desklane.desktop.gaps import PAGEABLE, SEARCHABLE, is_gap
from desklane.driver.app_session import STILL_AFTER_ACTION, AppSession
from desklane.driver.query import Query, SearchResult, find_again
from desklane.driver.scrolling import bar_of
from desklane.driver.searching import search_with_pixels
from desklane.records.tree import Node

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
    if not is_pageable or any(step.position is not None for step in query.steps):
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
        self._bar = bar = bar_of(area) or area
        self._start = bar.value or 0
        self._page = (bar.bounds.height if bar.bounds else 1) / session.desktop.appearance.scale
        self._has_moved = self.has_seen_all = False

    def page_count(self) -> float:
        lowest, highest, _ = self._controls.value_range(self._bar)
        return (highest - lowest) / (self._page * _PAGE_SHARE)

    def pages(self, deadline: float) -> Iterator[Node]:
        """Yield the full tree at each page, until the end, the deadline, or a move that fails."""
        position, highest, _ = self._controls.value_range(self._bar)
        # Less than a page for a bar that doesn't count in pixels, as Qt Quick's goes up to 100.
        step = min(self._page * _PAGE_SHARE, highest / 4)
        reached = position - step
        while time.monotonic() < deadline:
            tree = self._move_to(position)
            yield tree
            if not (bar := find_again(self._bar, tree)):
                return
            # A list guesses the height of rows that it hasn't made, so its range changes.
            last, reached, highest = reached, bar.value or 0, self._controls.value_range(bar)[1]
            # A bar stops short of its highest value by the length of its page.
            if reached <= last or reached >= highest:
                self.has_seen_all = reached + self._page / _PAGE_SHARE >= highest
                return
            position = min(reached + step, highest)

    def _move_to(self, position: float) -> Node:
        self._has_moved = True
        self._controls.set_value(self._bar, position)()
        self._session.wait_until_still(STILL_AFTER_ACTION)
        return self._session.app.full_tree()

    def put_back(self) -> None:
        if self._has_moved:
            self._move_to(self._start)
