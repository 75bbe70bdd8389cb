"""Which recordings --only-failed leaves out."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from desklane.records.cells import Result
from desklane.records.run import OmittedRecording
from desklane.report.bundle import Bundle
from desklane.report.files import normal_path
from desklane.report.merge import Run
from desklane.report.omissions import recording_folder


def omitted_recordings(run: Run, top: Path, *, only_failed: bool) -> list[OmittedRecording]:
    """With those that the run lacks already, if it is itself a partial upload."""
    found, kept = [], set()
    for bundle in run.bundles:
        spare = set(_clean_passes(bundle)) if only_failed else set()
        for result in bundle.results:
            folder = recording_folder(result)
            if folder and (result.cell_id in spare or result.cell_id in bundle.omitted):
                path = (bundle.folder.relative_to(top) / folder).as_posix()
                found.append(OmittedRecording(lane=bundle.lane, cell_id=result.cell_id, path=path))
            else:
                kept.add((bundle.lane, result.cell_id))
    # Reports know a cell by lane and id, which two platforms may share.
    return [each for each in found if (each.lane, each.cell_id) not in kept]


def _clean_passes(bundle: Bundle) -> Iterator[str]:
    # A command that failed though no cell did leaves no telling which recording shows why.
    is_unexplained = bundle.job and bundle.job.exit_status != 0 and not bundle.counts["failed"]
    if bundle.problems or is_unexplained or bundle.updates_baselines:
        return
    # Another tool's bundle may keep other evidence in the folder of a pass.
    kept = [
        path for result in bundle.results if not _is_clean(result) for path in _paths_of(result)
    ]
    if bundle.job:
        kept += filter(None, (bundle.job.log, bundle.job.video, bundle.job.trajectory))
    needed = {PurePosixPath()} | {folder for path in kept for folder in normal_path(path).parents}
    doubted = {capture.cell_id for capture in bundle.captures if capture.verdict != "PASS"}
    for result in (result for result in bundle.results if result.cell_id not in doubted):
        if _is_clean(result) and recording_folder(result) not in needed:
            yield result.cell_id


def _is_clean(result: Result) -> bool:
    return result.test_status == "pass" and not result.attempts


def _paths_of(result: Result) -> Iterator[str]:
    for each in (result.evidence, *(attempt.evidence for attempt in result.attempts or [])):
        yield from filter(None, (each.video, each.trajectory, each.screenshot, each.log))
