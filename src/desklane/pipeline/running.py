"""The stages that need a project. Each returns its exit code."""

import json
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from desklane.desktop import PLATFORM
from desklane.errors import DesklaneError, ExitCode, Interrupted, NotReadyError
from desklane.evidence.scrubbing import scrub
from desklane.pipeline import github, output
from desklane.pipeline.builds import Builds
from desklane.pipeline.lane import Lane, LaneOutcome, RunContext, run_preflight, write_environment
from desklane.pipeline.options import LaneOptions
from desklane.pipeline.source import Source, open_source
from desklane.pipeline.terminal import say, say_verdict
from desklane.pipeline.upload.destinations import default_destination
from desklane.pipeline.upload.publish import keep_copy
from desklane.preflight.checks import Needs
from desklane.records.run import BUILD_FOLDER, PREFLIGHT_FOLDER
from desklane.records.verdict import EXIT_CODES
from desklane.report.merge import lone_lane, merge
from desklane.report.summary import write_environment_summary
from desklane.system.folders import replace_folder


@contextmanager
def _context(
    source: Source,
    artifact_dir: str | None,
    workers: int | None = None,
    *,
    diagnostic: bool = False,
    cell_glob: str | None = None,
) -> Iterator[RunContext]:
    with output.open_run_folder(source, artifact_dir) as folder:
        say(f"{source.project.name} at {source.sha}{' (dirty tree)' * bool(source.dirty_paths)}")
        builds = Builds(source.project, folder)
        try:
            yield RunContext(source, folder, builds, workers, diagnostic, cell_glob)
        finally:
            scrub(folder / BUILD_FOLDER)
            scrub(folder / PREFLIGHT_FOLDER)


def e2e(ref: str | None, workers: int | None, artifact_dir: str | None) -> int:
    with open_source(ref) as source, _context(source, artifact_dir, workers) as context:
        output.clear_earlier_run(context.folder, context.plan.lanes)
        outcomes, stop_code = _run_lanes(context)
        run = merge([outcome.bundle for outcome in outcomes], context.plan, source.sha)
        say_verdict(run, output.write_all_reports(run, context.folder))
        github.write_step_summary(run, context.folder)
        if stop_code:
            return stop_code
        codes = [outcome.exit_code for outcome in outcomes]
        try:
            keep_copy(run, context.folder, default_destination(source.home))
        except NotReadyError as error:
            say(str(error), "red", to_stderr=True)
            codes.append(error.exit_code)
        return max([*codes, EXIT_CODES["invalid"] if run.problems else ExitCode.GREEN])


def _run_lanes(context: RunContext) -> tuple[list[LaneOutcome], int | None]:
    """Also returns the exit code of a signal that cut the run short."""
    outcomes: list[LaneOutcome] = []
    for name in context.plan.lanes:
        try:
            outcome = Lane(context, name).run()
        except Interrupted as interruption:
            return outcomes, interruption.exit_code
        except Exception as error:
            # The merge names the lane as missing, and the others still run, even after a bug.
            is_bug = not isinstance(error, DesklaneError | OSError)
            say(f"  lane {name} broke off: {traceback.format_exc() if is_bug else error}", "red")
            continue
        outcomes.append(outcome)
        if outcome.was_interrupted:
            return outcomes, outcome.exit_code
    return outcomes, None


def lane(
    name: str, options: LaneOptions, ref: str | None, pinned: str | None, artifact_dir: str | None
) -> int:
    diagnostic = pinned is None or options.is_filtered
    with open_source(ref, pinned) as source:
        source.project.lane(name)
        with _context(
            source,
            artifact_dir,
            options.workers,
            diagnostic=diagnostic,
            cell_glob=options.cell_glob,
        ) as context:
            outcome = Lane(context, name).run()
            run = lone_lane(outcome.bundle)
            page = output.write_all_reports(run, outcome.bundle.folder)
    say_verdict(run, page)
    return outcome.exit_code


def resolve(ref: str | None) -> int:
    with open_source(ref) as source:
        source.require_sound()
        if source.dirty_paths:
            say("dirty tree: a run would be labelled so", "yellow", to_stderr=True)
        github.set_output("sha", source.sha)
        print(source.sha)
    return ExitCode.GREEN


def matrix(ref: str | None) -> int:
    with open_source(ref) as source:
        source.require_sound()
        jobs = [
            {
                "lane": name,
                "sha": source.sha,
                "archive": github.archive_name(source.project.name, PLATFORM, name),
            }
            for name in source.project.lanes
        ]
    github.set_output("matrix", text := json.dumps({"include": jobs}))
    print(text)
    return ExitCode.GREEN


def build(artifact_dir: str | None) -> int:
    code = ExitCode.GREEN
    with open_source() as source, _context(source, artifact_dir) as context:
        for app in source.project.apps:
            try:
                context.builds.ensure(app)
            except NotReadyError as error:
                say(str(error), "red", to_stderr=True)
                code = ExitCode.NOT_READY
    return code


def preflight(artifact_dir: str | None) -> int:
    with open_source() as source, _context(source, artifact_dir) as context:
        folder = replace_folder(context.folder / PREFLIGHT_FOLDER)
        began, failure = time.monotonic(), None
        try:
            run_preflight(context, Needs(list(source.project.apps)), folder)
        except NotReadyError as error:
            failure = error
        record = write_environment(source, folder, began, failure)
        write_environment_summary(record, folder, source.dirty_paths)
    if failure:
        raise failure
    say(f"preflight passed in {record.duration_ms / 1000:.1f} s", "bold green")
    return ExitCode.GREEN
