"""Remembering which cells of a lane have failed and not passed since, for --last-failed."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from desklane.config.options import without_repeat
from desklane.errors import UsageError
from desklane.records.cells import Case, Result
from desklane.records.jsonfiles import Record, UnreadableError, read_lines, read_record, write_json
from desklane.records.rules import is_flaky, outcome_of
from desklane.records.run import CASES, LANE, RESULTS, LaneInfo, later_reruns
from desklane.report.terminal import shown
from desklane.system.filesystem import state_folder
from desklane.validation.bundle import Bundle
from desklane.validation.captures import cells_with_red_captures


@dataclass
class BundleOutcome:
    """What a bundle's records say of its cells. A repeat counts as the cell that it repeats.

    `failed` also has the cells without a result. `existing` has those of the cells `asked_for`,
    or of all, that the lane still has. It is None if the run doesn't show that.
    """

    is_red: bool = True
    is_whole: bool = False
    failed: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)
    asked_for: list[str] | None = None
    existing: set[str] | None = None


def read_outcome(bundle: Path, with_bad_evidence: Iterable[str] = ()) -> BundleOutcome:
    """Read a bundle's records, without decoding its evidence."""
    try:
        info = read_record(bundle / LANE, LaneInfo)
    except UnreadableError:
        return BundleOutcome()
    filters = info.filters

    def cells(ids: Iterable[str]) -> set[str]:
        return set(map(without_repeat, ids) if filters.repeat else ids)

    declared = {case.cell_id for case in _records(bundle / CASES, Case)}
    results = _records(bundle / RESULTS, Result)
    red = {
        result.cell_id
        for result in results
        if outcome_of(result) == "failed" or (info.fail_on_flaky and is_flaky(result))
    }
    red |= declared & {*cells_with_red_captures(bundle), *with_bad_evidence}
    failed = cells(red | (declared - {result.cell_id for result in results}))
    passed = cells(result.cell_id for result in results if result.test_status == "pass")
    ended_well = info.finished and not (info.errors or info.gave_up)
    ran = info.job.exit_status == 0 if info.job else bool(results)
    is_narrowed = bool(filters.cell or filters.pytest_arguments)
    sees_all = declared and ended_well and not (info.ref or is_narrowed)
    return BundleOutcome(
        is_red=bool(failed) or not (ended_well and ran),
        is_whole=not (is_narrowed or filters.cell_ids),
        failed=failed,
        # Writing a baseline is no proof that a failure is gone.
        passed=set() if info.updates_baselines else passed - failed,
        asked_for=filters.cell_ids,
        existing=cells(info.shard.planned if info.shard else declared) if sees_all else None,
    )


def _records(path: Path, kind: type[Record]) -> list[Record]:
    try:
        return [record for _, record in read_lines(path, kind) if isinstance(record, kind)]
    except UnreadableError:
        return []


class _Remembered(Struct):
    failed: set[str] = set()
    # When the last bundle that this takes into account was written.
    as_of_ns: int = 0


class FailureMemory:
    """The failures of the runs in one folder and its reruns. The caller holds the folder's lock."""

    def __init__(self, home: Path, run_folder: Path) -> None:
        self._state = state_folder(home)
        self._key = hashlib.sha256(bytes(run_folder)).hexdigest()[:16]

    def failed_cells(self, lane: str) -> set[str]:
        """Return the lane's cells that have failed and not passed since."""
        return self._read(lane).failed

    def last_failed(self, bundle: Path) -> list[str]:
        """Return the cells for --last-failed, given where the lane's bundle is."""
        self.catch_up(bundle)
        if failed := self.failed_cells(bundle.name):
            return sorted(failed)
        if not (bundle / CASES).exists():
            raise UsageError(f"{shown(bundle)} holds no cells that ran; leave --last-failed out")
        raise UsageError(
            f"no cell failed in {shown(bundle)} that hasn't passed since; leave --last-failed out"
        )

    def record(self, bundle: Bundle) -> None:
        """Take in a lane that has just ended."""
        with_bad_evidence = filter(None, (problem.cell_id for problem in bundle.problems))
        self._update(bundle.folder, read_outcome(bundle.folder, with_bad_evidence))

    def catch_up(self, bundle: Path) -> None:
        """Take in a lane's bundle and reruns if they weren't recorded, as when a run was killed."""
        for each in (bundle, *later_reruns(bundle)):
            if written_ns(each) > self._read(bundle.name).as_of_ns:
                self._update(each, read_outcome(each))

    def forget_all(self, lane: str) -> None:
        write_json(self._path(lane), _Remembered(set(), self._read(lane).as_of_ns))

    def _update(self, bundle: Path, outcome: BundleOutcome) -> None:
        failed = (self.failed_cells(bundle.name) - outcome.passed) | outcome.failed
        if outcome.existing is not None:
            failed -= set(outcome.asked_for or failed) - outcome.existing
        write_json(self._path(bundle.name), _Remembered(failed, written_ns(bundle)))

    def _path(self, lane: str) -> Path:
        return self._state / f"failed-{self._key}-{lane}.json"

    def _read(self, lane: str) -> _Remembered:
        try:
            return read_record(self._path(lane), _Remembered)
        except UnreadableError:
            return _Remembered()


def written_ns(bundle: Path) -> int:
    """Return when the bundle's lane.json was last written, or 0 if it has none."""
    return (bundle / LANE).stat().st_mtime_ns if (bundle / LANE).exists() else 0
