"""Keeping a folder's earlier runs and its reruns, within a bound."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from desklane.errors import NotReadyError, describe_os_error
from desklane.records import report_files
from desklane.records.run import EARLIER_FOLDER, RERUNS_FOLDER, numbered_runs
from desklane.report.terminal import say, shown
from desklane.run.last_failed import FailureMemory, read_outcome, written_ns
from desklane.run.run_folder import our_bundles
from desklane.system import filesystem

KEPT_RED_RUNS, KEPT_GREEN_RUNS = 5, 2


@contextmanager
def keeping_earlier_run(folder: Path, lane: str | None, memory: FailureMemory) -> Iterator[None]:
    """Keep a copy of the bundles and reports that a run of this lane, or of all, will replace."""
    bundles = our_bundles(folder)
    for bundle in bundles:
        memory.catch_up(bundle)
    # The merged reports link to every lane.
    merged = report_files.our_reports(folder)
    bundles = [bundle for bundle in bundles if merged or lane in (None, bundle.name)]
    if not bundles:
        yield
        return
    copy = _copy_run(folder, bundles, merged)
    before = list(map(written_ns, bundles))
    try:
        yield
    finally:
        # A wrong filter ends a run before it replaces anything.
        if list(map(written_ns, bundles)) == before:
            filesystem.remove_folder(copy)
        else:
            pages = [place / report_files.PAGE for place in (copy, copy / bundles[0].name)]
            page = next((page for page in pages if page.exists()), copy)
            say(f"the earlier run is kept: {shown(page)}")
            _prune(copy.parent, memory)


@contextmanager
def rerun_folder(folder: Path, memory: FailureMemory) -> Iterator[Path]:
    """Yield a new folder for a run that leaves the one in `folder` as it is."""
    for bundle in our_bundles(folder):
        memory.catch_up(bundle)
    rerun = _next_folder(folder / RERUNS_FOLDER)
    try:
        yield rerun
    finally:
        if not our_bundles(rerun):
            filesystem.remove_folder(rerun)
        _prune(rerun.parent, memory)


def _next_folder(parent: Path) -> Path:
    filesystem.require_replaceable(parent)
    filesystem.make_folder(parent)
    number = max((int(run.name) for run in numbered_runs(parent)), default=0) + 1
    return filesystem.make_folder(parent / str(number))


def _copy_run(folder: Path, bundles: list[Path], merged: list[Path]) -> Path:
    copy = _next_folder(folder / EARLIER_FOLDER)
    try:
        for bundle in bundles:
            shutil.copytree(bundle, copy / bundle.name, symlinks=True, copy_function=_link_or_copy)
        for report in merged:
            target = copy / report.relative_to(folder)
            target.parent.mkdir(exist_ok=True)
            _link_or_copy(report, target)
    except OSError as error:
        filesystem.remove_folder(copy)
        # copytree gathers its errors in a list.
        cause = error.args[0][0][2] if isinstance(error, shutil.Error) else describe_os_error(error)
        raise NotReadyError(
            f"the earlier run in {shown(folder)} can't be kept: {cause}",
            fix="make room, delete that run, or choose another --artifact-dir",
        ) from None
    return copy


def _link_or_copy(source: Path | str, target: Path | str) -> None:
    """Link a file if possible. That is safe, since a run's files are replaced, never edited."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _prune(parent: Path, memory: FailureMemory) -> None:
    """Remove old runs, but for the last red one of each whole lane and of each failing cell."""
    room = {True: KEPT_RED_RUNS, False: KEPT_GREEN_RUNS}
    shown_already: set[tuple[str, str | None]] = set()
    for run in filter(filesystem.is_ours, reversed(numbered_runs(parent))):
        outcomes = {bundle.name: read_outcome(bundle) for bundle in our_bundles(run)}
        shows: set[tuple[str, str | None]] = set()
        for lane, outcome in outcomes.items():
            shows.update((lane, cell) for cell in outcome.failed & memory.failed_cells(lane))
            if outcome.failed and outcome.is_whole:
                shows.add((lane, None))
        is_red = any(outcome.is_red for outcome in outcomes.values())
        room[is_red] -= 1
        if room[is_red] < 0 and shows <= shown_already:
            try:
                filesystem.remove_folder(run)
            except OSError as error:
                say(f"an old run stays: {describe_os_error(error)}", "yellow", to_stderr=True)
        shown_already |= shows
