"""Choosing the cells to read of a big table whose children are its cells, row after row."""

from desklane.desktop.linux.atspi.calls import SCREEN, Ask, Ref, as_rect, refs_in
from desklane.desktop.linux.atspi.toolkit import Widget
from desklane.records.tree import Rect

# AT-SPI counts children in 32 bits. A spreadsheet has more cells, and claims the largest number.
_MAX_COUNT, _WRAP = 2**31 - 1, 2**32
_MAX_WRAPS = 16
# Of a wider table, only the columns in view are read.
_FEW_COLUMNS = 40
_PROBE_STEP = 8
# A table may be as large as its content, but no screen shows more than this of it.
_MAX_PIXELS = 4096


def cells_to_read(ask: Ask, table: Widget, count: int, row_count: int) -> dict[int, Ref]:
    """Return the cells that are in view, in the header, or in the first or the last row."""
    length, is_overflowing = table.row_length, count == _MAX_COUNT
    indexes = _indexes_in_view(ask, table, is_full=is_overflowing)
    if is_overflowing:
        indexes = _unwrapped(ask, table, indexes, row_count)
    rows = {0, 1, *_with_neighbours({index // length for index in indexes})}
    if not is_overflowing:
        rows.add((count - 1) // length)
    columns = {0, *_with_neighbours({index % length for index in indexes})}
    cells = [
        (row, column)
        for row in sorted(rows)
        for column in (sorted(columns) if length > _FEW_COLUMNS else range(length))
        if 0 <= column < length and 0 <= row * length + column < max(count, row_count * length)
    ]
    calls = [
        table.ref.call("Table", "GetAccessibleAt", "ii", row, column)
        if is_overflowing
        else table.ref.child_call(row * length + column)
        for row, column in cells
    ]
    answers = zip(cells, ask(calls), strict=True)
    return {row * length + column: ref for (row, column), a in answers for ref in refs_in([a])}


def _with_neighbours(numbers: set[int]) -> set[int]:
    return {number + step for number in numbers for step in (-1, 0, 1)}


def _indexes_in_view(ask: Ask, table: Widget, *, is_full: bool) -> set[int]:
    """Return the positions of the cells that hit tests find, down the table and across it."""
    box = table.view or table.rect or Rect(0, 0, 0, 0)
    area = box.intersect(Rect(box.x, box.y, _MAX_PIXELS, _MAX_PIXELS))
    # Unless it is full of cells, as a sheet is, an edge may be a header and the middle empty.
    lefts, tops = _insets(area.width, 8), _insets(area.height, 5)
    if is_full:
        lefts = tops = {1}
    points = [(area.x + left, y) for left in lefts for y in range(area.y, area.bottom, _PROBE_STEP)]
    if table.row_length > _FEW_COLUMNS:
        across = range(area.x, area.right, _PROBE_STEP)
        points += [(x, area.y + top) for top in tops for x in across]
    probes = [
        table.ref.call("Component", "GetAccessibleAtPoint", "iiu", *p, SCREEN) for p in points
    ]
    hits = set(refs_in(ask(probes))) - {table.ref}
    answers = ask([ref.call("Accessible", "GetIndexInParent") for ref in hits])
    return {index % _WRAP for index in answers if isinstance(index, int) and index != -1}


def _insets(size: int, steps: int) -> set[int]:
    return {_PROBE_STEP, min(steps * _PROBE_STEP, size // 4), size // 2}


def _unwrapped(ask: Ask, table: Widget, indexes: set[int], row_count: int) -> set[int]:
    """Return the true positions of cells in view, whose numbers may have wrapped around."""
    if not indexes:
        return indexes
    for wraps in range(min(row_count * table.row_length // _WRAP + 1, _MAX_WRAPS)):
        place = divmod(max(indexes) + wraps * _WRAP, table.row_length)
        cells = refs_in(ask([table.ref.call("Table", "GetAccessibleAt", "ii", *place)]))
        if any(map(as_rect, ask([table.toolkit.extents_call(cell) for cell in cells]))):
            return {index + wraps * _WRAP for index in indexes}
    return indexes
