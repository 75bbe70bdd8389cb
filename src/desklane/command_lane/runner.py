"""The work of a lane that runs a command on its desktop.

Showing a command's output as it comes.
"""

import os
import shlex
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from desklane.command_lane.clips import abandon
from desklane.command_lane.recorder import Recorder
from desklane.command_lane.workspace import (
    Seal,
    apply_removals,
    command_environment,
    open_workspace,
)
from desklane.config.model import locate
from desklane.desktop import start_desktop
from desklane.desktop.protocol import Desktop
from desklane.errors import DesklaneError, GaveUpError, Interrupted, NotReadyError
from desklane.evidence.recording import Recording
from desklane.preflight.needs import Needs
from desklane.records.recording import RECORDINGS, evidence_in, recording_name
from desklane.records.run import CASES, RESULTS, Job
from desklane.records.tree import Point
from desklane.redaction import redact
from desklane.report.terminal import OutputBuffer, indented, say
from desklane.run.viewer import Watching
from desklane.system.filesystem import full_disk, reserve
from desklane.system.process.keeper.cleanup import MAX_OUTPUT_BYTES
from desklane.system.process.managed import ManagedProcess
from desklane.system.process.signals import heeding_signals
from desklane.text import shorten

# Less than a keeper leaves of a log's start when it cuts it.
_MAX_BYTES = 200 * 2**10


class Echo:
    def __init__(self, log: Path, voice: OutputBuffer) -> None:
        self._log, self._voice = log, voice
        self._file = log.open("rb")
        self._unsaid = b""

    def catch_up(self) -> None:
        """Whole lines only, so that no secret gets through in halves."""
        if self._file.closed:
            return
        self._unsaid += self._file.read(_MAX_BYTES - self._file.tell())
        lines, _, self._unsaid = self._unsaid.rpartition(b"\n")
        self._say(lines)
        if self._file.tell() >= _MAX_BYTES:
            self._voice(say, f"  the output goes on in {self._log.name}")
            self._unsaid = b""
            self._file.close()

    def _say(self, lines: bytes) -> None:
        if lines:
            self._voice(say, indented(lines.decode(errors="replace").replace("\r\n", "\n")))

    def close(self) -> None:
        self.catch_up()
        self._say(self._unsaid)
        self._file.close()


if TYPE_CHECKING:
    from desklane.run.lane import Lane

COMMAND_LOG, DESKTOP_LOG = "command.log", "desktop.log"
_RESERVE_BYTES = 16 * 2**20
_TIME_TO_WRAP_UP = 2
_LOOK_SECONDS = 2


class CommandRunner:
    desktops = 1

    def __init__(self, lane: "Lane", scratch: Path) -> None:
        self._lane, self._config, self._scratch = lane, lane.config, scratch
        self._job = Job(
            command=list(map(redact, lane.config.command)), has_records=lane.config.records
        )
        self._workspace = lane.folder
        self._process: ManagedProcess | None = None
        self._watching: Watching | None = None
        self._was_interrupted = False

    def plan(self) -> None:
        """Only the command knows its tests."""

    def prepare(self) -> Needs:
        if watch := self._lane.options.watch:
            self._watching = Watching(self._scratch, pauses_on_failure=False)
        apps, lanes = list(dict.fromkeys(self._config.apps)), (self._lane.name,)
        return Needs(
            apps, [self._config.appearance], guards=False, watch=watch, command_lanes=lanes
        )

    def describe(self) -> str:
        return f"running {shorten(shlex.join(self._job.command), 200)}"

    def run(self, variables: dict[str, str]) -> Generator[None]:
        self._workspace = open_workspace(self._lane.folder)
        lane, seal = self._lane, Seal(self._workspace)
        lane.info.job = self._job
        try:
            with closing(reserve(lane.folder, _RESERVE_BYTES)), self._blaming_the_machine():
                yield from self._run_on_desktop(variables)
        except (GaveUpError, Interrupted) as error:
            if self._job.exit_status is None:
                cause = error.cause if isinstance(error, GaveUpError) else error
                self._job.message = f"the command didn't run to its end: {cause}"
            raise
        finally:
            if changed := seal.restore():
                fault = f"the command changed {', '.join(changed)}, which only desklane may write"
                lane.info.errors.append(fault)
        has_written = any((self._workspace / name).exists() for name in (CASES, RESULTS))
        if self._config.records and not has_written:
            raise DesklaneError(
                "the command wrote nothing to $DESKLANE_CASES or $DESKLANE_RESULTS",
                fix=f"if it never does, set records = false in [lanes.{lane.name}]",
            )

    @contextmanager
    def _blaming_the_machine(self) -> Iterator[None]:
        """A full disk goes first, since the other faults follow from it."""
        try:
            yield
        except (DesklaneError, OSError) as error:
            self._require_room()
            if isinstance(error, NotReadyError):
                raise GaveUpError(error.cause, **error.details) from None
            raise

    def _run_on_desktop(self, variables: dict[str, str]) -> Generator[None]:
        lane = self._lane
        with ExitStack() as stack:
            desktop = start_desktop(self._config.appearance, self._workspace / DESKTOP_LOG)
            stack.callback(desktop.close)
            # In the middle, the pointer would hover over whatever opens there.
            desktop.input.move(Point(desktop.size[0] - 1, desktop.size[1] - 1))
            if self._watching:
                desktop.share(self._watching.watch.port, Path(self._watching.watch.password_file))
                yield from self._watching.invite()
            recorder = None
            if self._config.records:
                recorder = stack.enter_context(
                    closing(Recorder(self._scratch, desktop, self._workspace))
                )
            else:
                stack.enter_context(self._filmed(desktop))
            address = recorder.address if recorder else None
            home = self._scratch / "home"
            env = command_environment(lane, self._workspace, desktop, home, address, variables)
            process = stack.enter_context(self._started(env))
            yield from self._follow(process, desktop, recorder)

    @contextmanager
    def _filmed(self, desktop: Desktop) -> Iterator[None]:
        recording = Recording(self._workspace / RECORDINGS / recording_name("job", os.getpid(), 1))
        with closing(recording):
            recording.prepare(desktop)
            recording.start()
            recording.complete_baseline()
            try:
                yield
            except BaseException:
                self._finish_clip(recording)
                raise
            if fault := self._finish_clip(recording):
                raise fault

    def _finish_clip(self, recording: Recording) -> Exception | None:
        try:
            recording.finalize()
        except (DesklaneError, OSError) as fault:
            abandon(recording, str(fault))
            return fault
        evidence = evidence_in(recording.folder)
        self._job.video, self._job.trajectory = evidence.video, evidence.trajectory
        return None

    @contextmanager
    def _started(self, env: dict[str, str]) -> Iterator[ManagedProcess]:
        folder, log = self._lane.project.root / self._config.cwd, self._workspace / COMMAND_LOG
        program, *arguments = self._config.command
        log.touch()
        self._job.log, began = COMMAND_LOG, time.monotonic()
        self._echo = Echo(log, self._lane.voice)
        command = [locate(program, folder, env) or program, *arguments]
        with (
            closing(self._echo),
            ManagedProcess(command, cwd=folder, env=env, log=log) as self._process,
        ):
            try:
                yield self._process
            finally:
                self.interrupt()
                self._process.wait(_TIME_TO_WRAP_UP)
                self._job.duration_ms = int((time.monotonic() - began) * 1000)

    def _follow(
        self, process: ManagedProcess, desktop: Desktop, recorder: Recorder | None
    ) -> Generator[None]:
        job, timeout = self._job, self._config.timeout
        began = looked = time.monotonic()
        while (status := process.wait()) is None and not job.message:
            self._echo.catch_up()
            if time.monotonic() - looked > _LOOK_SECONDS:
                _require_sound(desktop)
                looked = time.monotonic()
            self._require_room()
            if recorder:
                with heeding_signals():  # A frozen app holds a request up to its deadline.
                    recorder.serve(process)
            if process.has_flooded():
                job.message = f"the command printed over {MAX_OUTPUT_BYTES // 2**20} MiB"
            elif time.monotonic() - began > timeout:
                key = f"lanes.{self._lane.name}.timeout"
                job.message = f"the command timed out after {timeout:g} s, which is {key}"
            yield
        # Past its limit, no status counts.
        job.exit_status = None if job.message else status
        if job.exit_status:
            job.message = f"the command {process.ending()}"
        if job.message and (output := process.last_output()):
            job.message = redact(f"{job.message}\n{output}")
        self._require_room()
        _require_sound(desktop)

    def _require_room(self) -> None:
        # The run's folder, since the command may have removed the lane's.
        if cause := full_disk(self._lane.context.folder, self._scratch):
            raise GaveUpError(cause)

    def interrupt(self) -> None:
        if self._process and not self._was_interrupted:
            self._was_interrupted = True
            self._process.interrupt()

    def close(self, bundle: Path | None) -> None:
        if self._watching:
            self._watching.close()
        if bundle and self._workspace != bundle:
            apply_removals(self._workspace, bundle)


def _require_sound(desktop: Desktop) -> None:
    try:
        desktop.require_healthy()
    except NotReadyError as fault:
        raise GaveUpError(f"the desktop broke under the command: {fault.cause}") from None
