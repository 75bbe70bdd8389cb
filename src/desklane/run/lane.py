"""One lane: plan, build, preflight, run, validate, and write its summary."""

import platform
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from desklane.desktop import PLATFORM, backend_for
from desklane.errors import DesklaneError, GaveUpError, Interrupted, UsageError, describe_os_error
from desklane.github import workflow_commands
from desklane.records.cells import Result
from desklane.records.flows import is_in_cache
from desklane.records.jsonfiles import write_json
from desklane.records.output_guard import mask_again, protect, save_finally
from desklane.records.run import LANE, LaneInfo
from desklane.records.verdict import EXIT_CODES
from desklane.redaction import known_secrets
from desklane.report.markdown.summary import write_summary
from desklane.report.terminal import OutputBuffer, say
from desklane.run import run_folder
from desklane.run.cells.runner import CellsRunner
from desklane.run.context import RunContext, Runner
from desklane.run.readiness import run_preflight, while_alive, write_environment
from desklane.system.filesystem import replace_folder, scratch_folder
from desklane.system.machine import describe_machine
from desklane.system.process.signals import heeding_signals
from desklane.system.services import Services
from desklane.validation.bundle import Bundle
from desklane.validation.decode_cache import Decoded
from desklane.validation.merge import lone_lane
from desklane.validation.validate import validate_bundle

_MAX_DIRTY_PATHS = 100


class LaneOutcome(NamedTuple):
    bundle: Bundle
    exit_code: int
    interruption: Interrupted | None
    # Returns the bundle without the secrets that other lanes have learnt since this one ended.
    read_again: Callable[[], Bundle]


class Lane:
    def __init__(self, context: RunContext, name: str) -> None:
        self.context, self.name, self.options = context, name, context.options
        self.project = context.source.project
        self.config = replace(self.project.lane(name), **self.options.appearance)
        self.folder = context.folder / name
        self.voice = OutputBuffer()
        self.info = self._describe()
        self._runner: Runner | None = None
        self._services = Services(self.project, self.folder)
        self._decoded = Decoded()
        self._has_bundle = False
        self._exit_code: int | None = None

    @property
    def desktops(self) -> int:
        return self._runner.desktops if self._runner else 0

    @property
    def runs_alone(self) -> bool:
        """What it starts may hold a port, or anything else that there is only one of."""
        config = self.config
        return bool(config.command or config.services) or backend_for(config).is_attached

    def interrupt(self) -> None:
        if self._runner:
            self._runner.interrupt()

    def check_early(self, result: Result) -> None:
        """Decode a cell's evidence while the others run."""
        self._decoded.warm(self.folder, result)

    def steps(self, may_start: Callable[[], bool]) -> Generator[None, None, LaneOutcome]:
        """Yields wherever it would wait."""
        fold = ExitStack()
        self.voice(fold.enter_context, workflow_commands.folded(f"lane {self.name}"))
        self.voice(say, f"lane {self.name}", "bold")
        try:
            outcome = yield from self._run_and_judge(may_start)
        finally:
            self.voice(fold.close)
        return outcome

    def _run_and_judge(self, may_start: Callable[[], bool]) -> Generator[None, None, LaneOutcome]:
        interruption = None
        try:
            with self._saving_logs(), scratch_folder() as scratch, closing(self._services):
                self._runner = runner = self._new_runner(scratch)
                try:
                    yield from self._run(runner, may_start)
                finally:
                    self._runner = None
                    runner.close(self.folder if self._has_bundle else None)
            if self._has_bundle and self.project.vision.gate:
                from desklane.run.vision_gate import gate_lane

                yield from gate_lane(self)
            self.info.finished = True
        except Interrupted as signal:
            if not self._has_bundle:
                raise
            interruption, self._exit_code = signal, signal.exit_code
            self.info.errors.append(str(signal))
        except OSError as error:
            if not self._has_bundle:
                raise
            self.info.errors.append(describe_os_error(error))
        write_json(self.folder / LANE, self.info)
        mask_again(self.folder)
        bundle, secret_count = self._validate(), len(known_secrets)

        def read_again() -> Bundle:
            return bundle if len(known_secrets) == secret_count else self._validate()

        exit_code = self._exit_code or EXIT_CODES[bundle.verdict]
        return LaneOutcome(bundle, exit_code, interruption, read_again)

    @contextmanager
    def _saving_logs(self) -> Iterator[None]:
        try:
            yield
        finally:
            save_finally(self.folder)

    def _validate(self) -> Bundle:
        bundle = validate_bundle(self.folder, self._decoded)
        write_summary(lone_lane(bundle), self.folder)
        return bundle

    def _new_runner(self, scratch: Path) -> Runner:
        if not self.config.command:
            return CellsRunner(self, scratch)
        from desklane.command_lane.runner import CommandRunner

        return CommandRunner(self, scratch)

    def _run(self, runner: Runner, may_start: Callable[[], bool]) -> Generator[None]:
        began, source = time.monotonic(), self.context.source
        try:
            self._plan(runner)
            tell = partial(self.voice, say)
            wanted = tuple(name for name in self.project.services if name in self.config.services)
            needs = runner.prepare()._replace(services=wanted)
            with heeding_signals():
                run_preflight(self.context, needs, self.folder, self._services, self.name, tell)
        except DesklaneError as error:
            if not self._has_bundle:
                raise
            self.voice(say, f"  not ready: {error.cause}", "red")
            self._exit_code = error.exit_code if isinstance(error, UsageError) else None
            write_environment(source, self.config, self.folder, began, error)
            return
        seconds = (
            write_environment(source, self.config, self.folder, began, None).duration_ms / 1000
        )
        self.voice(say, f"  preflight passed in {seconds:.1f} s; {runner.describe()}")
        while not may_start():
            yield
        try:
            yield from while_alive(self._services, runner.run(self._services.variables))
        except GaveUpError as error:
            self.voice(say, f"  gave up: {error}", "red")
            self.info.gave_up = str(error)
        except DesklaneError as error:
            self.info.errors.append(str(error))
        if fault := source.head_fault():
            self.info.errors.append(f"at the lane's end, {fault}")
        else:
            # Tracked files only: builds and cells may well leave new ones.
            tracked = source.checkout.dirty_paths(untracked="no")
            # What the run did to its recordings is in its results.
            changed = [*self.info.dirty_paths, *(p for p in tracked if not is_in_cache(p))]
            self.info.dirty_paths = list(dict.fromkeys(changed))[:_MAX_DIRTY_PATHS]
            self.info.dirty = bool(changed)

    def _plan(self, runner: Runner) -> None:
        """At a desk, a wrong mark or filter leaves the earlier bundle as it is."""
        try:
            with heeding_signals():
                runner.plan()
        except DesklaneError as error:
            if not (isinstance(error, UsageError) and self.context.diagnostic):
                self._open_bundle()
            raise
        self._open_bundle()

    def _open_bundle(self) -> None:
        replace_folder(self.folder)
        protect(self.folder)
        run_folder.drop_merged_reports(self.context.folder)
        write_json(self.folder / LANE, self.info)
        self._has_bundle = True

    def _describe(self) -> LaneInfo:
        source, options, config = self.context.source, self.options, self.config
        return LaneInfo(
            lane=self.name,
            platform=PLATFORM,
            source_sha=source.sha,
            plan=self.context.plan,
            ref=source.ref,
            dirty=bool(source.dirty_paths),
            dirty_paths=source.dirty_paths[:_MAX_DIRTY_PATHS],
            diagnostic=self.context.diagnostic,
            updates_baselines=options.switches.update_baselines or None,
            filters=options.filters,
            shard=options.shard,
            # A filter asks for fewer cells, and pytest's -x for skips.
            min_cells=1 if options.is_filtered else config.min_cells,
            forbid_skips=config.forbid_skips and not options.pytest_arguments,
            fail_on_flaky=config.fail_on_flaky,
            refusal_codes=self.project.refusal_codes,
            screen="x".join(map(str, config.pixels)),
            locale=config.locale,
            theme=config.theme,
            scale=config.scale,
            versions={
                "desklane": version("desklane"),
                "pytest": version("pytest"),
                "python": platform.python_version(),
            },
            machine=describe_machine(),
            gated_captures=0 if self.project.vision.gate else None,
        )
