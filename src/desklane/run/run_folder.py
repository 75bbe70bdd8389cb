"""A run's folder: where it is, who may write to it, and what may be cleared from it."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from desklane.errors import NotReadyError, UsageError, describe_os_error
from desklane.records import report_files
from desklane.records.jsonfiles import UnreadableError, read_record
from desklane.records.run import LANE, LaneInfo
from desklane.report.render import write_reports
from desklane.report.terminal import say, shown
from desklane.system import filesystem
from desklane.validation.merge import Run

if TYPE_CHECKING:
    from desklane.run.source import Source


@contextmanager
def open_run_folder(source: "Source", artifact_dir: str | None) -> Iterator[Path]:
    """Yield the run's folder, once no other run is using it."""
    # Late, since judging a run needs no desktop.
    from desklane.desktop import PLATFORM

    default = source.home / "artifacts" / source.project.name / PLATFORM
    folder = (filesystem.expand_user(artifact_dir) if artifact_dir else default).resolve()
    try:
        if not folder.exists():
            filesystem.make_folder(folder)
        if not folder.is_dir():
            raise UsageError(f"{folder} is a file; give --artifact-dir a folder")
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise NotReadyError(
            f"preflight: can't write to {folder}: {error.strerror}",
            fix="choose an --artifact-dir that you may write to",
        ) from None
    name = hashlib.sha256(bytes(folder)).hexdigest()[:16]
    lock = filesystem.state_folder(source.home) / f"run-{name}.lock"
    with filesystem.locked(lock, lambda: say(f"waiting for another run that uses {shown(folder)}")):
        yield folder


def write_all_reports(run: Run, folder: Path) -> Path:
    """Write a run's reports, and return the one for a person to open."""
    written = write_reports(run, folder)
    for path in report_files.in_the_way(folder):
        say_left_alone(path)
    return (
        page
        if (page := folder / report_files.PAGE) in written
        else report_files.summary_path(folder)
    )


def say_left_alone(path: Path) -> None:
    """Say that a file in a report's place is somebody else's."""
    say(f"{shown(path)} is not desklane's, so it stays as it is", "yellow", to_stderr=True)


def try_reports(run: Run, folder: Path) -> Path | None:
    """Write a run's reports if possible, so that a run on a read-only disk gets its verdict."""
    try:
        return write_all_reports(run, folder)
    except OSError as error:
        say(f"no report was written: {describe_os_error(error)}", "yellow", to_stderr=True)
        return None


def drop_merged_reports(folder: Path) -> None:
    """Remove the run's reports, which would link to the evidence of a replaced lane."""
    scripts = report_files.our_cell_scripts(folder)
    for path in report_files.our_reports(folder):
        path.unlink()
    if scripts and not any(scripts[0].parent.iterdir()):
        scripts[0].parent.rmdir()


def clear_earlier_run(folder: Path, lanes: list[str]) -> None:
    """Remove our bundles and reports. Raises first if somebody's files are in the way."""
    filesystem.require_reports_replaceable(folder)
    for lane in lanes:
        filesystem.require_replaceable(folder / lane)
    drop_merged_reports(folder)
    for bundle in our_bundles(folder):
        filesystem.remove_folder(bundle)


def our_bundles(folder: Path) -> list[Path]:
    """Return the bundles that runs have left in a run's folder."""
    entries = sorted(folder.iterdir())
    return [
        entry for entry in entries if filesystem.is_ours(entry) and _lane_in(entry) == entry.name
    ]


def _lane_in(folder: Path) -> str | None:
    """Return a bundle's lane. A user's copy of one has our mark too, but has another name."""
    try:
        return read_record(folder / LANE, LaneInfo).lane
    except UnreadableError:
        return None
