"""Choosing which of a lane's cells a run asks for."""

import fnmatch

from msgspec.structs import replace

from desklane.config.model import Project
from desklane.config.options import REPEAT_SUFFIX, LaneOptions, without_repeat
from desklane.errors import UsageError
from desklane.messages import PlannedCell
from desklane.records.rules import MAX_CELL_ID_LENGTH
from desklane.report.terminal import say
from desklane.run.shards import share_of
from desklane.text import listed, suggest


class CellsGoneError(UsageError):
    """The lane has none of the cells that were asked for by their ids."""


def choose_cells(
    collected: list[PlannedCell], project: Project, lane: str, options: LaneOptions
) -> tuple[list[PlannedCell], list[str]]:
    """Return the cells to run here, and the ids of those that all shards together run."""
    cells = _filtered(collected, options, lane)
    ids = [cell.case.cell_id for cell in cells]
    ours = set(share_of(project, lane, ids, options.shard) if options.shard else ids)
    return [cell for cell in cells if cell.case.cell_id in ours], ids


def _filtered(cells: list[PlannedCell], options: LaneOptions, lane: str) -> list[PlannedCell]:
    if options.cell_ids is not None:
        cells = _with_ids(cells, options.cell_ids, lane)
    if options.cell_glob is not None:
        cells = _matching(cells, options.cell_glob, lane)
    again = [_repeated(cell, n) for n in range(2, options.repeat + 1) for cell in cells]
    return cells + again


def _with_ids(cells: list[PlannedCell], ids: list[str], lane: str) -> list[PlannedCell]:
    known = {cell.case.cell_id for cell in cells}
    wanted = {one if one in known else without_repeat(one) for one in ids}
    gone = f'lane "{lane}" has no cell {listed(sorted(wanted - known))}'
    if not wanted & known:
        raise CellsGoneError(f"{gone}; see `desklane lane {lane} --list`")
    if wanted - known:
        say(gone, "yellow", to_stderr=True)
    return [cell for cell in cells if cell.case.cell_id in wanted]


def _matching(cells: list[PlannedCell], glob: str, lane: str) -> list[PlannedCell]:
    """Try the glob on the cells' ids, and then on their tests' names and pytest ids."""
    for pattern in (glob, without_repeat(glob)):
        if by_id := [cell for cell in cells if fnmatch.fnmatchcase(cell.case.cell_id, pattern)]:
            return by_id
    if by_test := [cell for cell in cells if matches_test(cell.node_id, glob)]:
        return by_test
    hint = suggest(glob, [cell.case.cell_id for cell in cells])
    raise UsageError(f'--cell "{glob}" matches no cell of lane "{lane}"; {hint}')


def matches_test(node_id: str, glob: str) -> bool:
    """Return whether a glob matches a test's name or its pytest id."""
    name = node_id.partition("[")[0].rpartition("::")[2]
    return bool(node_id) and (
        glob == node_id or any(fnmatch.fnmatchcase(text, glob) for text in (name, node_id))
    )


def _repeated(cell: PlannedCell, number: int) -> PlannedCell:
    suffix = f"{REPEAT_SUFFIX}{number}"
    cell_id = cell.case.cell_id[: MAX_CELL_ID_LENGTH - len(suffix)] + suffix
    return replace(cell, case=replace(cell.case, cell_id=cell_id))
