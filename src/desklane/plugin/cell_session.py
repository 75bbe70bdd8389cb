"""Starting a cell's apps, arranging their windows, and then starting its video."""

import shlex
from contextlib import ExitStack, suppress
from pathlib import Path

from desklane.config.launch import LaunchOptions
from desklane.config.model import Project
from desklane.config.secret_variables import learn_secrets
from desklane.desktop.protocol import Desktop, Sentinel
from desklane.driver.action_log import ActionLog
from desklane.driver.app_session import AppSession
from desklane.driver.readiness import wait_until_ready
from desklane.driver.running_app import RunningApp
from desklane.driver.waiting import ACTION_TIMEOUT_MS, attempts
from desklane.errors import NotReadyError
from desklane.evidence.recording import Recording
from desklane.messages import PlannedCell
from desklane.records.cells import Notification, Oracle
from desklane.records.output_guard import live_path
from desklane.records.recording import APP_LOG, SENTINEL
from desklane.records.sentinel import SentinelEvent, guard_faults
from desklane.redaction import secrets_of_one_cell

__tracebackhide__ = True

_SETTLING_SECONDS = 0.15


class CellSession:
    """A running cell's desktop, apps, sentinel and action log."""

    def __init__(self, planned: PlannedCell, recording: Recording) -> None:
        self._planned, self._recording = planned, recording
        self.action_log = ActionLog()
        self.desktop: Desktop | None = None
        # Those that were started, the cell's first app first.
        self.apps: list[RunningApp] = []
        # Empty until the clip has started.
        self.app_sessions: dict[str, AppSession] = {}
        self.notifications: list[Notification] = []
        self._sentinel: Sentinel | None = None
        self._journal: list[SentinelEvent] | None = None

    def open(
        self,
        project: Project,
        desktop: Desktop,
        launch: LaunchOptions,
        log: Path,
        cleanup: ExitStack,
    ) -> None:
        """Start the apps, the first with `launch`, and the video. `cleanup` will end them all."""
        case, folder = self._planned.case, self._recording.folder
        # A fixture may have set more variables.
        learn_secrets(project)
        cleanup.enter_context(secrets_of_one_cell())
        self.desktop = desktop
        # After the apps have ended, since a release is input that no turn would show.
        cleanup.callback(_release_input, desktop)
        self._recording.prepare(desktop)
        cleanup.callback(self._recording.close)
        if case.delivery == "background":
            self._sentinel = desktop.start_sentinel(live_path(folder / SENTINEL), log)
            cleanup.callback(self._sentinel.close)
        # The first app starts last, and so stands in front.
        for name in reversed(self._planned.apps):
            is_first = name == self._planned.apps[0]
            app_log = live_path(folder / (APP_LOG if is_first else f"app-{name}.log"))
            by_page = case.targeting == "page" and (is_first or project.apps[name].shows_pages)
            own, captures = launch if is_first else LaunchOptions(), self._planned.captures
            command = shlex.join([*project.apps[name].command, *own.args])
            self._recording.note(f'starting app "{name}": {command}')
            app = RunningApp(
                project, name, desktop, app_log, own, by_page=by_page, captures=captures
            )
            self.apps.insert(0, app)
            cleanup.callback(app.stop)
            wait_until_ready(app)
            if captures:
                app.console.listen()
            self._recording.note(f'app "{name}" is ready, as process {app.pid}')
        self._arrange_windows(app)
        self._recording.start()
        self.app_sessions |= {
            a.name: AppSession(a, case, self._recording, self.action_log) for a in self.apps
        }
        # Once more, now that the capture is attached. What the sentinel saw so far is dropped.
        self._arrange_windows(app)
        # The video's baseline takes this long anyway, and the first action needs this tree.
        if tree := (session := self.app_sessions[app.name]).settle(_SETTLING_SECONDS):
            session.remember(tree)
        self._recording.complete_baseline()

    def _arrange_windows(self, first: RunningApp) -> None:
        """Put the sentinel in front in a background cell, and else the first app."""
        if self._sentinel:
            self._sentinel.cover()
            return
        for _ in attempts(ACTION_TIMEOUT_MS):
            if not (window := first.main_window()) or first.bring_forward(window):
                return

    def guard_faults(self) -> dict[Oracle, str] | None:
        """Return the disturbances that the sentinel noticed, or None if there is no sentinel."""
        if not self._sentinel:
            return None
        if self._journal is None:
            self._journal = self._sentinel.read()
        return guard_faults(self._journal)

    def finalize(self, *, allow_gaps: bool) -> None:
        """Show each app's final state, and finish the recording."""
        for session in self.app_sessions.values():
            session.show_final_state()
        with suppress(NotReadyError):
            self.notifications = [sent for app in self.apps for sent in app.notifications()]
        self.guard_faults()
        count = None if self._journal is None else len(self._journal)
        self._recording.finalize(count, allow_gaps=allow_gaps)


def _release_input(desktop: Desktop) -> None:
    with suppress(NotReadyError):
        desktop.input.release_all()
