"""The stages that need a project. Each returns its exit code."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from desklane.config.model import PLATFORM, Project
from desklane.config.options import LaneOptions, require_applicable
from desklane.errors import ExitCode, NotReadyError, UsageError
from desklane.evidence.scrubbing import guarding_output
from desklane.github import outputs, workflow_commands
from desklane.preflight.needs import Needs
from desklane.records.report_files import our_reports
from desklane.records.run import PREFLIGHT_FOLDER
from desklane.records.verdict import EXIT_CODES
from desklane.report.markdown.summary import write_environment_summary
from desklane.report.terminal import say, say_verdict
from desklane.run import replay_cache, run_folder
from desklane.run.builds import Builds
from desklane.run.cells.pytest_process import LanePytest
from desklane.run.cells.runner import choose_cells
from desklane.run.cells.selection import CellsGoneError
from desklane.run.context import RunContext, lanes_here, require_here
from desklane.run.history import keeping_earlier_run, rerun_folder
from desklane.run.lane import Lane
from desklane.run.last_failed import FailureMemory
from desklane.run.readiness import run_preflight, write_environment
from desklane.run.scheduler import Schedule
from desklane.run.shards import matrix_jobs
from desklane.run.source import Source, open_source
from desklane.system.filesystem import replace_folder, scratch_folder
from desklane.system.machine import usable_workers
from desklane.system.process.memory import reuse_freed_memory
from desklane.system.process.signals import holding_signals
from desklane.system.services import Services
from desklane.upload.destinations import default_destination
from desklane.upload.publish import keep_copy
from desklane.validation.merge import lone_lane, merge


@contextmanager
def _context(
    source: Source,
    artifact_dir: str | None,
    options: LaneOptions | None = None,
    *,
    lane: str | None = None,
    diagnostic: bool = False,
) -> Iterator[RunContext]:
    options = options or LaneOptions()
    if source.ref and options.switches.update_baselines:
        raise UsageError("--update-baselines would write into a copy of --ref; check that ref out")
    diagnostic = diagnostic or options.switches.update_baselines
    reuse_freed_memory()
    with run_folder.open_run_folder(source, artifact_dir) as folder, ExitStack() as stack:
        say(f"{source.project.name} at {source.sha}{' (dirty tree)' * bool(source.dirty_paths)}")
        failures = FailureMemory(source.home, folder)
        own = folder
        if lane and options.keep_report and ((folder / lane).exists() or our_reports(folder)):
            own = stack.enter_context(rerun_folder(folder, failures))
        stack.enter_context(guarding_output())
        yield RunContext(source, own, Builds(source.project, own), options, failures, diagnostic)


def _run_lanes(schedule: Schedule, context: RunContext) -> None:
    schedule.run()
    for outcome in schedule.outcomes:
        context.failures.record(outcome.bundle)


def _annotate(schedule: Schedule, source: Source) -> None:
    folder = Path(os.path.relpath(source.project.root.resolve(), source.checkout.top))
    bundles = [outcome.bundle for outcome in schedule.outcomes]
    workflow_commands.annotate(bundles, PurePosixPath(folder.as_posix()))


def e2e(ref: str | None, options: LaneOptions, artifact_dir: str | None) -> int:
    with (
        open_source(ref) as source,
        _context(source, artifact_dir, replay_cache.with_cache_settled(options, source)) as context,
        keeping_earlier_run(context.folder, None, context.failures),
    ):
        names = lanes_here(source.project)
        if others := [name for name in source.project.lanes if name not in names]:
            say(f"not for this system: {', '.join(others)}")
        run_folder.clear_earlier_run(context.folder, names)
        lanes = [Lane(context, name) for name in names]
        schedule = Schedule(lanes, options.workers or usable_workers())
        with holding_signals():
            _run_lanes(schedule, context)
            outcomes = schedule.outcomes
            _annotate(schedule, source)
            # The merge of a pinned run refuses diagnostic lanes.
            pinned = None if context.diagnostic else source.sha
            run = merge([each.read_again() for each in outcomes], context.plan, pinned, PLATFORM)
            say_verdict(run, run_folder.write_all_reports(run, context.folder))
            outputs.write_step_summary(run, context.folder)
        if schedule.interruption:
            return schedule.interruption.exit_code
        codes = [outcome.exit_code for outcome in outcomes]
        try:
            keep_copy(run, context.folder, default_destination(source.home))
        except NotReadyError as error:
            say(str(error), "red", to_stderr=True)
            codes.append(error.exit_code)
        return max([*codes, EXIT_CODES["invalid"] if run.problems else ExitCode.GREEN])


def lane(
    name: str, options: LaneOptions, ref: str | None, pinned: str | None, artifact_dir: str | None
) -> int:
    with open_source(ref, pinned) as source:
        options = _settled(options, source, name, artifact_dir)
        if options.heal and not options.cell_ids:
            return replay_cache.nothing_to_heal(name)
        diagnostic = pinned is None or options.is_filtered
        with (
            _context(source, artifact_dir, options, lane=name, diagnostic=diagnostic) as context,
            keeping_earlier_run(context.folder, name, context.failures),
            holding_signals(),
        ):
            schedule = Schedule([Lane(context, name)], 1, is_lone=True)
            try:
                _run_lanes(schedule, context)
            except CellsGoneError:
                if options.last_failed and not (options.pytest_arguments or ref):
                    context.failures.forget_all(name)
                raise
            if schedule.interruption and not schedule.outcomes:
                raise schedule.interruption
            _annotate(schedule, source)
            (outcome,) = schedule.outcomes
            run = lone_lane(outcome.bundle)
            page = run_folder.write_all_reports(run, outcome.bundle.folder)
        if options.heal:
            replay_cache.say_changes(outcome.bundle.results, source)
    say_verdict(run, page)
    return schedule.interruption.exit_code if schedule.interruption else outcome.exit_code


def list_cells(name: str, options: LaneOptions, ref: str | None, artifact_dir: str | None) -> int:
    with open_source(ref) as source, scratch_folder() as scratch:
        options, project = _settled(options, source, name, artifact_dir), source.project
        if options.heal and not options.cell_ids:
            return replay_cache.nothing_to_heal(name)
        if project.lanes[name].command:
            raise UsageError(f'lane "{name}" runs a command, and only that knows its tests')
        pytest = LanePytest(project, project.lanes[name], scratch, options.pytest_arguments)
        try:
            cells, _ = choose_cells(pytest, project, name, options)
        finally:
            pytest.stop()
    width = max((len(cell.case.cell_id) for cell in cells), default=0)
    for cell in cells:
        say(f"{cell.case.cell_id:<{width}}  {cell.node_id}")
    return ExitCode.GREEN


def _settled(options: LaneOptions, source: Source, lane: str, folder: str | None) -> LaneOptions:
    require_here(source.project, lane)
    config = source.project.lane(lane)
    if config.command:
        require_applicable(options, lane, config)
    options = replay_cache.with_cache_settled(options, source)
    if options.last_failed or options.heal:
        with run_folder.open_run_folder(source, folder) as opened:
            if options.heal:
                cell_ids = replay_cache.evicted_cells(opened / lane)
            else:
                cell_ids = FailureMemory(source.home, opened).last_failed(opened / lane)
        options = replace(options, cell_ids=cell_ids)
    return options


def resolve(ref: str | None) -> int:
    with open_source(ref) as source:
        source.require_healthy()
        if source.dirty_paths:
            say("dirty tree: a run would be labelled so", "yellow", to_stderr=True)
        outputs.set_output("sha", source.sha)
        print(source.sha)
    return ExitCode.GREEN


def matrix(ref: str | None) -> int:
    with open_source(ref) as source:
        source.require_healthy()
        jobs = matrix_jobs(source.project, source.sha)
    outputs.set_output("matrix", text := json.dumps({"include": jobs}))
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


def _all_needs(project: Project) -> Needs:
    lanes = {name: project.lanes[name] for name in lanes_here(project)}
    appearances = [project.desktop, *(lane.appearance for lane in lanes.values())]
    commands = tuple(name for name, lane in lanes.items() if lane.command)
    return Needs(
        list(project.apps), appearances, services=tuple(project.services), command_lanes=commands
    )


def preflight(artifact_dir: str | None) -> int:
    with open_source() as source, _context(source, artifact_dir) as context:
        folder = replace_folder(context.folder / PREFLIGHT_FOLDER)
        began, failure = time.monotonic(), None
        try:
            with closing(Services(source.project, folder)) as services:
                run_preflight(context, _all_needs(source.project), folder, services)
        except NotReadyError as error:
            failure = error
        record = write_environment(source, source.project.desktop, folder, began, failure)
        write_environment_summary(record, folder, source.dirty_paths)
    if failure:
        raise failure
    say(f"preflight passed in {record.duration_ms / 1000:.1f} s", "bold green")
    return ExitCode.GREEN
