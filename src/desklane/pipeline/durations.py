"""Reading a project's file of durations, and bringing it up to date from a run."""

import json
import os

import msgspec

from desklane.config.model import Project
from desklane.errors import UsageError
from desklane.pipeline.terminal import say, shown
from desklane.records.durations import DURATIONS, Durations
from desklane.records.jsonfiles import UnreadableError, read_record, replace_file
from desklane.records.run import Filters
from desklane.report.bundle import Bundle
from desklane.report.merge import Run
from desklane.text import counted

_STEP_MS = 100
# A smaller change is noise, and would only make a diff.
_TOLERANCE = 0.25


def read_durations(project: Project) -> Durations:
    path = project.root / DURATIONS
    try:
        return read_record(path, Durations) if os.path.lexists(path) else Durations()
    except UnreadableError as error:
        raise UsageError(
            f"{DURATIONS} {error}",
            fix="restore it from git, or delete it and run `desklane report DIR --save-durations`",
        ) from None


def save_durations(project: Project, run: Run) -> None:
    known = read_durations(project).lanes
    lanes = {
        lane: _updated(known.get(lane, {}), [b for b in run.bundles if b.lane == lane], run)
        for lane in sorted(project.lanes)
    }
    record = Durations(lanes={lane: cells for lane, cells in lanes.items() if cells})
    path = project.root / DURATIONS
    if record.lanes == known:
        say(f"durations: the run has nothing new for {shown(path)}")
        return
    replace_file(path, json.dumps(msgspec.to_builtins(record), indent=2) + "\n")
    cells = counted(sum(map(len, lanes.values())), "cell")
    say(f"durations: {shown(path)} now has {cells}; commit it")


def _updated(known: dict[str, int], bundles: list[Bundle], run: Run) -> dict[str, int]:
    """A failure's time is often a timeout's, so only passes and skips of valid bundles count."""
    measured: dict[str, int] = {}
    for bundle in (bundle for bundle in bundles if not bundle.problems):
        for result in (r for r in bundle.results if r.test_status in ("pass", "skip")):
            rounded = max(round(result.duration_ms / _STEP_MS), 1) * _STEP_MS
            measured[result.cell_id] = max(rounded, measured.get(result.cell_id, 0))
    if bundles and all(_is_whole(bundle, run) for bundle in bundles):
        ids = {result.cell_id for bundle in bundles for result in bundle.results}
        known = {cell_id: ms for cell_id, ms in known.items() if cell_id in ids}
    changed = {
        cell_id: ms
        for cell_id, ms in measured.items()
        if cell_id not in known
        or abs(ms - known[cell_id]) > max(known[cell_id] * _TOLERANCE, _STEP_MS)
    }
    return dict(sorted((known | changed).items()))


def _is_whole(bundle: Bundle, run: Run) -> bool:
    """Whether a cell that the run lacks is gone from the lane."""
    is_filtered = bundle.info is None or bundle.info.filters != Filters()
    may_lack_shards = bundle.shard and run.problems
    return not (is_filtered or may_lack_shards or bundle.problems or bundle.environment_error)
