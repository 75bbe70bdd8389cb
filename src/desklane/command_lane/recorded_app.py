"""An app that a lane's command started, as far as its evidence needs it."""

import contextlib
import functools
import time
from collections.abc import Generator

import psutil
from PIL import Image

from desklane.desktop.protocol import DEADLINE, Desktop, NotRespondingError, Window
from desklane.driver.app_session import PAINT_INTERVAL, STILL_AFTER_ACTION
from desklane.driver.waiting import attempts
from desklane.errors import ActionError, AppError, NotReadyError
from desklane.evidence.turn import AppState
from desklane.records.tree import Node, Rect
from desklane.redaction import secret
from desklane.system.process.managed import ManagedProcess

# An app may be blank by design, so this wait ends without an error.
_BLANK_SECONDS = 3


class RecordedApp:
    """A process of the command's with its descendants or, with no pid, all of its processes."""

    def __init__(
        self, desktop: Desktop, command: ManagedProcess, pid: int | None, scope: str
    ) -> None:
        self.pid = pid or command.pid
        self._desktop, self._command, self._root, self._scope = desktop, command, pid, scope
        self._screen = Rect(0, 0, *desktop.size)
        self._is_frozen = False

    def __contains__(self, pid: object) -> bool:
        if not self._root:
            return pid in self._command
        with contextlib.suppress(psutil.Error):
            while isinstance(pid, int) and pid > 1:
                if pid == self._root:
                    return True
                pid = psutil.Process(pid).ppid()
        return False

    def _has_exited(self) -> bool:
        with contextlib.suppress(psutil.Error):
            return bool(psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE)
        return True

    def _windows(self) -> list[Window]:
        stack = self._desktop.windows.stack()
        return [window for window in stack if not window.is_minimized and window.pid in self]

    def await_ready(self, seconds: float) -> Generator[None]:
        """Yield until the app has a painted window, and a tree that shows it."""
        deadline = time.monotonic() + seconds
        while missing := self._missing():
            if self._has_exited():
                fix = "for an app that forks and exits, leave the pid out"
                raise AppError(f"process {self.pid} ended before it showed a {missing}", fix=fix)
            if time.monotonic() > deadline:
                raise AppError(f"process {self.pid} showed no {missing} in {seconds:g} s")
            yield
        deadline = time.monotonic() + _BLANK_SECONDS
        while self._is_blank() and time.monotonic() < deadline:
            yield
        self.settle()

    def _missing(self) -> str | None:
        if not (windows := self._windows()):
            return "window"
        # It may only be busy starting.
        with contextlib.suppress(NotRespondingError):
            if (tree := self._desktop.accessibility.tree(self, windows)) and tree.children:
                self.pid = windows[0].pid or self.pid
                return None
        return "tree"

    def _is_blank(self) -> bool:
        windows = self._windows()[:1]
        picture = self._desktop.picture(windows, windows[0].bounds) if windows else None
        return bool(picture and picture.getcolors(maxcolors=1))

    def settle(self) -> None:
        """Wait until the app has read its input and painted. An animation has a time limit."""
        managed = [window for window in self._windows() if not window.is_popup]
        try:
            if managed and not self._is_frozen:
                self._desktop.windows.catch_up(managed[-1])
        except NotRespondingError:
            self._is_frozen = True
        deadline = time.monotonic() + STILL_AFTER_ACTION
        earlier, later = None, self._desktop.grab()
        while earlier != later and time.monotonic() < deadline:
            time.sleep(PAINT_INTERVAL)
            earlier, later = later, self._desktop.grab()

    def state(self) -> AppState:
        """Return the app's tree and picture as they are now."""
        tree = self._tree()
        placeholder = Node(role="application", name="", note="the app shows no tree", children=[])
        blind = None if tree or self._has_quit() else "tree_unreadable"
        return AppState(tree or placeholder, *self._picture(), blind)

    def _has_quit(self) -> bool:
        """Return whether the app has ended. Only the command knows if that is right."""
        return not self._is_frozen and any(self._has_exited() for _ in attempts(2000))

    def _tree(self) -> Node | None:
        try:
            if self._is_frozen:
                return None
            tree = self._desktop.accessibility.tree(self, self._windows())
        except (AppError, ActionError) as error:
            # Remembered, so that each later turn doesn't sit out the deadline again.
            self._is_frozen = isinstance(error, NotRespondingError)
            return None
        for node in tree.walk() if tree else ():
            if "password" in node.states and len(set(node.text or "")) > 1:
                secret(node.text or "")
        return tree

    def _picture(self) -> tuple[Image.Image, Rect]:
        if self._scope == "desktop":
            return self._desktop.grab().image(), self._screen
        for _ in attempts(DEADLINE * 1000):
            windows = self._windows()
            parts = [window.bounds.intersect(self._screen) for window in windows]
            area = functools.reduce(Rect.union, [p for p in parts if p.area] or [self._screen])
            if image := self._desktop.picture(windows, area):
                return image, area
        raise NotReadyError("the app's windows never held still for a picture")
