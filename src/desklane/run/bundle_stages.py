"""The stages that work on bundles alone. Each returns its exit code."""

from pathlib import Path

from desklane.config.load import load_project
from desklane.errors import ExitCode, UsageError, describe_os_error
from desklane.github import outputs
from desklane.records.report_files import PAGE, is_our_report
from desklane.records.run import EXIT_CODES, SUMMARY, RunPlan
from desklane.report.formatting import formatted
from desklane.report.markdown.summary import write_summary
from desklane.report.terminal import say, say_verdict, shown, write_line
from desklane.run import run_folder, shards
from desklane.run.context import plan_of
from desklane.run.source import checked_sha, home_folder
from desklane.system.filesystem import expand_user, require_reports_replaceable
from desklane.text import suggest
from desklane.upload import destinations, publish
from desklane.upload.base import checked_public_url
from desklane.validation.merge import Run, find_bundles, lone_lane, merge
from desklane.validation.validate import is_bundle, validate_bundle


def validate(directory: str, *, as_json: bool) -> int:
    """Validate one bundle, and print its verdict."""
    folder = _existing_folder(directory)
    if not is_bundle(folder) and (below := [p for p in folder.iterdir() if is_bundle(p)]):
        raise UsageError(
            f"{directory} is a run, not one lane's bundle; "
            f"try `desklane report {directory}`, or `desklane validate {shown(min(below))}`"
        )
    run = lone_lane(validate_bundle(folder))
    # In a folder that is no bundle, a summary.md is somebody's own.
    may_write = is_bundle(folder) or not (folder / SUMMARY).exists()
    summary = _try_summary(run, folder) if may_write else None
    if as_json:
        write_line(formatted(run.as_validation(), "json"))
    else:
        say_verdict(run, summary)
    return EXIT_CODES[run.verdict]


def report(directory: str, pinned: str | None, *, save_durations: bool = False) -> int:
    """Validate and merge the bundles under a folder, and write their reports."""
    plan = None
    timed = load_project(Path.cwd()) if save_durations else None
    if pinned := checked_sha(pinned):
        # The plan of the checkout, so that even a run with no bundle at all names its lanes.
        plan = plan_of(load_project(Path.cwd()))
        if not expand_user(directory).exists():
            expand_user(directory).mkdir(parents=True)
    folder = _existing_folder(directory)
    run = _validate_all(folder, plan, pinned)
    # A report whose bundles are elsewhere is all that the folder has left of its run.
    is_only_a_report = not (run.bundles or pinned) and is_our_report(folder / PAGE)
    say_verdict(run, None if is_only_a_report else run_folder.try_reports(run, folder))
    outputs.write_step_summary(run, folder)
    if timed:
        shards.save_durations(timed, run)
    return EXIT_CODES[run.verdict]


def upload(directory: str, to: str | None, public_url: str | None, *, only_failed: bool) -> int:
    """Upload a run. The exit code is the upload's own, so a red run is like any other."""
    folder = _existing_folder(directory)
    destination = None if to is None else destinations.destination_of(to)
    public_url = checked_public_url(public_url) if public_url else None
    if not find_bundles(folder):
        raise UsageError(f"{directory} holds no bundle; give the folder of a run or of a lane")
    run = lone_lane(validate_bundle(folder)) if is_bundle(folder) else _validate_all(folder)
    say_verdict(run, run_folder.try_reports(run, folder))
    destination = destination or destinations.default_destination(home_folder())
    publish.upload(run, folder, destination, only_failed=only_failed, public_url=public_url)
    return ExitCode.GREEN


def _validate_all(folder: Path, plan: RunPlan | None = None, pinned: str | None = None) -> Run:
    if not is_bundle(folder):
        require_reports_replaceable(folder)
    bundles = [validate_bundle(found) for found in find_bundles(folder)]
    for bundle in bundles:
        # A lane that ran alone has a page too, which must not keep an older verdict.
        has_page = bundle.folder != folder and is_our_report(bundle.folder / PAGE)
        (run_folder.try_reports if has_page else _try_summary)(lone_lane(bundle), bundle.folder)
    return merge(bundles, plan, pinned)


def _existing_folder(directory: str) -> Path:
    folder = expand_user(directory)
    if folder.is_dir():
        return folder.resolve()
    if folder.exists():
        raise UsageError(f"{directory} is a file; give a folder, and unpack an archive first")
    siblings = [p.name for p in folder.parent.glob("*/")] if folder.parent.is_dir() else []
    raise UsageError(f"there is no folder {directory}; {suggest(folder.name, siblings)}")


def _try_summary(run: Run, folder: Path) -> Path | None:
    """Write a summary if possible, so that a bundle on a read-only disk gets its verdict."""
    try:
        summary = write_summary(run, folder)
    except OSError as error:
        say(f"no summary was written: {describe_os_error(error)}", "yellow", to_stderr=True)
        return None
    if summary.name != SUMMARY:
        run_folder.say_left_alone(folder / SUMMARY)
    return summary
