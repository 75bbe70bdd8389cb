"""Finding the few children of a long list that are in view, or that show a text.

GTK walks a whole list to find one child, so asking for 10,000 of them blocks it for half a minute.
Each step here therefore asks for as few as it can. A wrong guess only leaves a row in a gap.
"""

import contextlib
import re
import time
from collections.abc import Iterable

from desklane.desktop.linux.atspi.calls import Ask, Ref, as_rect, children_at, unwrap
from desklane.desktop.linux.atspi.offscreen import WRAP, unwrapped
from desklane.desktop.linux.atspi.toolkit import Widget
from desklane.records.tree import Rect, opens_in_popup

# The children at each end, which `first` and `last` ask for.
ENDS = 2
_BATCH, _MAX_STRIDE, _MAX_IN_VIEW = 8, 16, 2000
# How long one read looks for rows where it finds none, as in a list that is filtered.
_FRUITLESS_SECONDS = 1
# A search by text stops this often, so that its caller sees the rest of the app change.
_SLICE_SECONDS, _ROWS_A_SCAN, _MAX_FOUND = 1, 50, 8
# The part of a row in which its texts are looked for.
_ROW_DEPTH, _ROW_WIDTH, _SORT_COLUMNS = 4, 8, 3


class LongList:
    """What is known of one widget with many children. It lasts from one read to the next."""

    def __init__(self, ref: Ref, count: int) -> None:
        self.ref, self.count = ref, count
        # The positions of the rows that a search has found, which each read then includes.
        self.found: list[int] = []
        self._last_view: _RowsInView | None = None
        # For each text, the first row that its search hasn't seen.
        self._searched: dict[str, int] = {}

    def rows_to_read(self, ask: Ask, holder: Widget) -> dict[int, Ref]:
        """Return the rows in view, those at the ends, and those that a search has found."""
        rows: dict[int, Ref] = {}
        if holder.is_showing and (view := _view_of(holder)):
            if not (self._last_view and self._last_view.is_unchanged(ask, holder, view)):
                self._last_view = _RowsInView(ask, holder, view, self.count)
            rows = self._last_view.rows()
        others = {*range(ENDS), *range(self.count - ENDS, self.count), *self.found} - rows.keys()
        return dict(sorted((rows | children_at(ask, self.ref, others)).items()))

    def search(self, ask: Ask, text: str) -> None:
        """Look for rows that show a text, for a moment. The next call goes on from there.

        Long lists are often sorted, so the first call bisects. Later ones take each row in turn.
        """
        if text not in self._searched:
            self._searched[text] = 0
            if (index := self._bisect(ask, text)) is not None:
                self._keep([index])
                return
        end = time.monotonic() + _SLICE_SECONDS
        while time.monotonic() < end:
            start = self._searched[text]
            stop = min(start + _ROWS_A_SCAN, self.count)
            texts = self._texts(ask, range(start, stop))
            self._searched[text] = stop
            if stop == self.count:
                del self._searched[text]
            found = [index for index, own in texts.items() if _shows(own, text)]
            self._keep(found)
            if found or stop == self.count:
                return

    def _keep(self, indexes: list[int]) -> None:
        self.found = [*self.found, *indexes][-max(_MAX_FOUND, len(indexes)) :]

    def _bisect(self, ask: Ask, text: str) -> int | None:
        ends = self._texts(ask, (0, self.count - 1))
        columns = zip(ends.get(0, [])[:_SORT_COLUMNS], ends.get(self.count - 1, []), strict=False)
        for column, (first, last) in enumerate(columns):
            low, high = 0, self.count - 1
            while low <= high and first != last:
                middle = (low + high) // 2
                if len(own := self._texts(ask, [middle]).get(middle, [])) <= column:
                    break
                if _sort_key(own[column]) == _sort_key(text):
                    return middle
                is_rising = _sort_key(first) < _sort_key(last)
                if (_sort_key(own[column]) < _sort_key(text)) == is_rising:
                    low = middle + 1
                else:
                    high = middle - 1
            # A text that is only the start of a row's sorts just before it.
            for index, own in self._texts(ask, {max(high, 0), min(low, self.count - 1)}).items():
                if _shows(own, text):
                    return index
        return None

    def _texts(self, ask: Ask, indexes: Iterable[int]) -> dict[int, list[str]]:
        """Return the names in each of these rows, from the outside in."""
        level = [*children_at(ask, self.ref, indexes).items()]
        texts: dict[int, list[str]] = {index: [] for index, _ in level}
        for _ in range(_ROW_DEPTH):
            topics = ("Name", "ChildCount")
            answers = iter(ask([ref.get("Accessible", t) for _, ref in level for t in topics]))
            below = []
            for index, ref in level:
                if name := unwrap(next(answers), "").strip():
                    texts[index].append(name)
                places = range(min(unwrap(next(answers), 0), _ROW_WIDTH))
                below += [(index, ref.child_call(place)) for place in places]
            inner = zip(below, ask([call for _, call in below]), strict=True)
            level = [(index, ref) for (index, _), one in inner if one and (ref := Ref(*one))]
        return texts


def _shows(texts: list[str], wanted: str) -> bool:
    """Return whether a row may match a locator's text, which may be the source of a pattern."""
    with contextlib.suppress(re.error):
        if any(re.search(wanted, text, re.IGNORECASE) for text in texts):
            return True
    return wanted.casefold() in " ".join(texts).casefold()


def _sort_key(text: str) -> list[tuple[int, str]]:
    """Return a key by which "Row 9" comes before "Row 10"."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [(len(part) if place % 2 else 0, part) for place, part in enumerate(parts)]


def _view_of(holder: Widget) -> Rect | None:
    """Return the area in which a list's rows can show, or None if the list lies outside it."""
    top = holder
    while top.holder and not opens_in_popup(top.node):
        top = top.holder
    view = holder.view or top.rect or holder.rect
    return view if view and (holder.rect or view).intersect(view).area else None


def _rects_of(ask: Ask, holder: Widget, rows: dict[int, Ref]) -> dict[int, Rect | None]:
    answers = ask([holder.toolkit.extents_call(ref) for ref in rows.values()])
    return {i: unwrapped(as_rect(answer), holder) for i, answer in zip(rows, answers, strict=True)}


class _RowsInView:
    """The search for a list's rows in view: first for one of them, and then outwards from it."""

    def __init__(self, ask: Ask, holder: Widget, view: Rect, count: int) -> None:
        self._ask, self._holder, self._view, self._count = ask, holder, view, count
        self._box = holder.rect
        self._refs: dict[int, Ref] = {}
        self._rects: dict[int, Rect | None] = {}
        self._fruitless_seconds = 0.0
        start = self._find_one()
        self._is_whole = all([self._extend(start, 1), self._extend(start, -1)])

    def rows(self) -> dict[int, Ref]:
        """Return the rows in view, with their neighbours, since a box may be a little off."""
        near = {index + step for index in self._shown() for step in (-1, 0, 1)}
        return {index: ref for index, ref in self._refs.items() if index in near}

    def is_unchanged(self, ask: Ask, holder: Widget, view: Rect) -> bool:
        """Return whether the same rows still fill the view, which is cheap to ask."""
        if not self._is_whole or (holder.rect, view) != (self._box, self._view):
            return False
        rows = self.rows()
        return _rects_of(ask, holder, rows) == {index: self._rects[index] for index in rows}

    def _find_one(self) -> int:
        """Return the position of a row in view, or else the best guess."""
        box = self._box or self._view
        rows_a_pixel, scrolled = self._count / box.height, max(self._view.y - box.y, 0)
        offsets = [scrolled]
        if self._holder.toolkit.wraps_positions:
            offsets = [*range(scrolled % WRAP, box.height, WRAP)] or offsets
        guesses = [min(int(offset * rows_a_pixel), self._count - 1) for offset in offsets]
        if shown := self._probe(guesses):
            return shown[0]
        low, high, guess = 0, self._count - 1, guesses[0]
        while (side := self._side(guess)) and low < high:
            low, high = (low, guess - 1) if side > 0 else (guess + 1, high)
            self._probe([guess := max((low + high) // 2, 0)])
        if side is not None:
            return guess
        # GTK 3 tells no position for a row that is out of view, so nothing shows the way.
        stride = min(max(int(self._view.height * rows_a_pixel / 2), 1), _MAX_STRIDE)
        for distance in range(stride, self._count, stride):
            if shown := self._probe([one + s * distance for one in guesses for s in (1, -1)]):
                return shown[0]
            if self._must_stop():
                break
        return guess

    def _extend(self, index: int, step: int) -> bool:
        """Take in rows in one direction. Returns whether it got past the view or to the end."""
        while index != (self._count - 1 if step > 0 else 0):
            if self._side(index) == step or (self._side(index) != 0 and self._fills_view(step)):
                break
            if self._must_stop():
                return False
            self._probe([index + step * distance for distance in range(1, _BATCH + 1)])
            index = min(max(index + step * _BATCH, 0), self._count - 1)
        return True

    def _fills_view(self, step: int) -> bool:
        """Return whether the rows so far leave no room for another at that edge of the view."""
        rects = [rect for index in self._shown() if (rect := self._rects[index])]
        if step > 0:
            return any(self._view.bottom - rect.bottom < rect.height // 2 for rect in rects)
        return any(rect.y - self._view.y < rect.height // 2 for rect in rects)

    def _must_stop(self) -> bool:
        return self._fruitless_seconds > _FRUITLESS_SECONDS or len(self._shown()) > _MAX_IN_VIEW

    def _probe(self, indexes: list[int]) -> list[int]:
        """Ask where these rows are, and return those that are in view."""
        began = time.monotonic()
        new = [index for index in indexes if 0 <= index < self._count and index not in self._refs]
        refs = children_at(self._ask, self._holder.ref, new)
        self._refs |= refs
        self._rects |= _rects_of(self._ask, self._holder, refs)
        if not (shown := [index for index in indexes if self._side(index) == 0]):
            self._fruitless_seconds += time.monotonic() - began
        return shown

    def _shown(self) -> list[int]:
        return [index for index in self._rects if self._side(index) == 0]

    def _side(self, index: int) -> int | None:
        """Return -1 for a row before the view, 0 for one in it, 1 after it, or else None."""
        if not (rect := self._rects.get(index)):
            return None
        view = self._view
        down = (rect.y >= view.bottom) - (rect.bottom <= view.y)
        return down or (rect.x >= view.right) - (rect.right <= view.x)
