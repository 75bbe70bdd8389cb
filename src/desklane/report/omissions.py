"""The recordings that a partial upload lacks on purpose, by its manifest."""

from pathlib import Path, PurePosixPath

from desklane.records.cells import Result
from desklane.records.jsonfiles import UnreadableError, read_record
from desklane.records.run import MANIFEST, Manifest, is_upload
from desklane.report.files import normal_path


def recording_folder(result: Result) -> PurePosixPath | None:
    anchor = result.evidence.video or result.evidence.trajectory
    return normal_path(anchor).parent if anchor else None


def omitted_cells(bundle: Path, results: list[Result]) -> set[str]:
    """Only a pass is excused, and only if its whole recording is absent."""
    try:
        top = next(filter(is_upload, (bundle, *bundle.parents)), None)
        if top is None:
            return set()
        listed = {top / each.path for each in read_record(top / MANIFEST, Manifest).omitted or []}
        return {
            result.cell_id
            for result in results
            if result.test_status == "pass" and (folder := recording_folder(result))
            if bundle / folder in listed and not (bundle / folder).exists()
        }
    except (OSError, UnreadableError):
        return set()
