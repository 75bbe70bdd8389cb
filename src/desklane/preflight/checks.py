"""The checks, in order. The first that fails raises NotReadyError with its cause and fix."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from PIL import Image

from desklane import desktop as desktops
from desklane.config.model import DesktopConfig, Project
from desklane.desktop import Backend
from desklane.desktop.protocol import DEADLINE, Desktop, Probe, Window
from desklane.driver.page.client import require_playwright
from desklane.driver.running_app import RunningApp
from desklane.driver.waiting import attempts
from desklane.errors import DesklaneError, NotReadyError, describe_os_error
from desklane.evidence import playback, video
from desklane.evidence.recording import Recording
from desklane.preflight.guards import check_guards, desktop_fault
from desklane.preflight.needs import Needs
from desklane.preflight.pattern import difference, new_pattern
from desklane.preflight.scripts import find_scripts, run_script
from desklane.preflight.trial import PreflightDesktop
from desklane.records.jsonfiles import UnreadableError
from desklane.records.media import decode_video
from desklane.records.output_guard import live_path
from desklane.records.recording import PREFLIGHT_RECORDING, RECORDINGS, VIDEO, recording_name
from desklane.records.run import PREFLIGHT_LOG
from desklane.records.tree import Point, Rect
from desklane.system.app_setup import toolchains
from desklane.system.process.managed import ManagedProcess
from desklane.system.programs import (
    Missing,
    missing_for_app,
    missing_for_lanes,
    missing_for_services,
    require_none_missing,
)
from desklane.system.services import Services

MIN_FREE_BYTES = 200 * 2**20
# What lossy encoding may cost; another picture is ten times as far off.
_VIDEO_TOLERANCE = 12
_PROBE_PATIENCE_MS = DEADLINE * 1000 / 2


class Preflight:
    def __init__(self, project: Project, needs: Needs, bundle: Path, lane: str = "") -> None:
        self._project, self._needs, self._bundle, self._lane = project, needs, bundle, lane
        self.log = bundle / PREFLIGHT_LOG

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        self._write_log(f"== {name}")
        try:
            yield
        except OSError as error:
            raise self._failure(name, DesklaneError(describe_os_error(error))) from None
        except DesklaneError as error:
            raise self._failure(name, error) from None
        self._write_log("ok")

    def _failure(self, step: str, error: DesklaneError) -> NotReadyError:
        failure = NotReadyError(f"preflight: {error.cause}", **error.details)
        failure.details |= {"check": step, "log": str(self.log)}
        self._write_log(str(failure))
        return failure

    def _write_log(self, text: str) -> None:
        with live_path(self.log).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text + "\n")

    def check_programs(self) -> None:
        """Before the builds, so that one answer names all that there is to install."""
        with self.step("programs"):
            for_apps = [
                missing_for_app(self._project, app, built=False) for app in self._needs.apps
            ]
            require_none_missing(
                [
                    *(
                        missing
                        for appearance in self._one_look_a_server()
                        for missing in desktops.missing_programs(
                            appearance, to_share=self._needs.watch
                        )
                    ),
                    *playback.missing_programs(),
                    *(missing for of_app in for_apps for missing in of_app),
                    *self._missing_commands(built=False),
                ]
            )
            if self._needs.pages:
                require_playwright()

    def _one_look_a_server(self) -> list[DesktopConfig]:
        """The first that has it."""
        appearances: dict[Backend, DesktopConfig] = {}
        for appearance in self._needs.appearances:
            appearances.setdefault(desktops.backend_for(appearance), appearance)
        return list(appearances.values())

    def _missing_commands(self, *, built: bool) -> list[Missing]:
        return [
            *missing_for_services(self._project, self._needs.services, built=built),
            *missing_for_lanes(self._project, self._needs.command_lanes, built=built),
        ]

    def start_services(self, services: Services) -> None:
        """After the builds, which may make a service's program or a lane's."""
        if self._needs.services or self._needs.command_lanes:
            with self.step("built programs"):
                require_none_missing(self._missing_commands(built=True))
        for name in self._needs.services:
            with self.step(f'service "{name}"'):
                services.start(name)

    def check_desktop(self) -> None:
        for number, appearance in enumerate(self._one_look_a_server(), start=1):
            self._check_desktop(appearance, number)

    def _check_desktop(self, appearance: DesktopConfig, number: int) -> None:
        with ExitStack() as stack:
            with self.step("output folder"):
                _check_room(self._bundle)
            with self.step("display, window manager and accessibility bus"):
                trial = (self._needs.trial if number == 1 else None) or PreflightDesktop(appearance)
                stack.callback(trial.close)
                scratch, desktop_log = trial.scratch, stack.enter_context(self._side_log(trial.log))
                desktop = trial.desktop()
            with self.step("the display's privacy"):
                desktop.require_private()
            # Any other look differs only in what its locale needs of the machine.
            others = {other.locale: other for other in self._needs.appearances}
            del others[desktop.appearance.locale]
            for locale, other in others.items():
                with self.step(f"locale {locale}"):
                    desktops.start_desktop(other, desktop_log).close()
            pattern, pixels = new_pattern(), scratch / "played.rgb"
            clip, area = self._check_with_probe(desktop, pattern, scratch, number)
            with self.step("video player"):
                # It plays while the apps start.
                player = playback.start_playing(clip, area, pixels, scratch / "player.log")
                stack.callback(player.stop)
            for name in self._needs.apps:
                with (
                    self.step(f'app "{name}"'),
                    self._side_log(scratch / f"app-{name}.log") as log,
                ):
                    by_page = name in self._needs.only_by_page
                    app = RunningApp(self._project, name, desktop, log, by_page=by_page)
                    try:
                        app.wait_until_ready()
                    finally:
                        app.stop()
            with self.step("video playback"):
                _check_played(player, pixels, pattern)
            for index, script in enumerate(find_scripts(self._project.root)):
                with (
                    self.step(f"preflight/{script.name}"),
                    self._side_log(scratch / f"script-{index}.log") as log,
                ):
                    env = desktop.environment(scratch / "home")
                    env = toolchains.for_runner(env, {"DESKLANE_LANE": self._lane})
                    run_script(script, self._project.root, env, log)

    def _check_with_probe(
        self, desktop: Desktop, pattern: Image.Image, scratch: Path, number: int
    ) -> tuple[Path, Rect]:
        """Returns a clip, and where the pattern is in it."""
        name = recording_name(PREFLIGHT_RECORDING, os.getpid(), number)
        folder = self._bundle / RECORDINGS / name
        with ExitStack() as stack:
            with self.step("window manager"):
                probe = stack.enter_context(desktop.open_probe(pattern))
                window = _await_managed(desktop, probe)
            with self.step("input injection"):
                _check_input(desktop, probe, window)
            with self.step("capture"):
                _check_capture(desktop, window, pattern)
            with self.step("video"):
                _record_probe(desktop, folder)
            if self._needs.guards:
                with self.step("background guards"), self._side_log(scratch / "guards.log") as log:
                    check_guards(desktop, window, pattern, scratch / "sentinel.jsonl", log)
        return folder / VIDEO, window.bounds

    @contextmanager
    def _side_log(self, path: Path) -> Iterator[Path]:
        try:
            yield path
        finally:
            if path.exists():
                with path.open("rb") as side, live_path(self.log).open("ab") as log:
                    shutil.copyfileobj(side, log)


def _check_room(folder: Path) -> None:
    if (free := shutil.disk_usage(folder).free) < MIN_FREE_BYTES:
        raise NotReadyError(
            f"{folder} has {free // 2**20} MiB free; a lane needs {MIN_FREE_BYTES // 2**20}",
            fix="free some space, or choose another --artifact-dir",
        )


def _await_managed(desktop: Desktop, probe: Probe) -> Window:
    for _ in attempts(_PROBE_PATIENCE_MS):
        desktop.require_alive()
        # The focus first: a list from before then may show the window where it hasn't been placed.
        if desktop.windows.active() == probe.id:
            for window in desktop.windows.stack():
                if window.id == probe.id:
                    return window
    raise desktop_fault(desktop, "the window manager didn't show and focus a window")


def _check_input(desktop: Desktop, probe: Probe, window: Window) -> None:
    desktop.input.move(window.bounds.centre)
    desktop.input.click("left")
    desktop.input.press([], "a", window)
    desktop.input.move(Point(0, 0))
    for _ in attempts(_PROBE_PATIENCE_MS):
        if not (lost := {"click", "key"} - probe.received()):
            return
    raise desktop_fault(
        desktop, f"an injected {' and '.join(sorted(lost))} never reached the window"
    )


def _check_capture(desktop: Desktop, window: Window, pattern: Image.Image) -> None:
    for _ in attempts(_PROBE_PATIENCE_MS):
        if difference(desktop.grab().image(window.bounds), pattern) == 0:
            return
    raise desktop_fault(desktop, "a capture doesn't show the pattern on the screen")


def _record_probe(desktop: Desktop, folder: Path) -> None:
    with closing(Recording(folder)) as recording:
        recording.prepare(desktop)
        recording.start()
        recording.finalize()
    try:
        decode_video(folder / VIDEO)
    except UnreadableError as error:
        raise NotReadyError(f"the test video {error}", fix=video.FIX) from None


def _check_played(player: ManagedProcess, pixels: Path, pattern: Image.Image) -> None:
    playback.require_success(player)
    size = pattern.width * pattern.height * 3
    last_frame = (pixels.read_bytes() if pixels.exists() else b"")[-size:].rjust(size, b"\0")
    if difference(Image.frombytes("RGB", pattern.size, last_frame), pattern) > _VIDEO_TOLERANCE:
        raise NotReadyError(
            "the test video doesn't show the pattern on the screen", fix=playback.FIX
        )
