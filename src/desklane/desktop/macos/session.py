"""The desktop of the user who is logged in.

Whether there is a desktop, and whether macOS lets us drive it and see it.
"""

import contextlib
import functools
import sys
from pathlib import Path

import ApplicationServices
import psutil
import Quartz
from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.attached.desktop import AttachedDesktop, require_plain
from desklane.desktop.attached.desktop import missing_programs as missing_programs
from desklane.desktop.macos.input import QuartzInput
from desklane.desktop.macos.screen import Screen, display_mode
from desklane.desktop.macos.windows import QuartzWindows
from desklane.desktop.protocol import Desktop, Frame, Window
from desklane.errors import NotReadyError

if sys.platform != "darwin":
    raise ImportError("this is for macOS")


_SETTINGS = "System Settings > Privacy & Security"


def require_session() -> None:
    session = Quartz.CGSessionCopyCurrentDictionary()
    if not session or not session.get("kCGSSessionOnConsoleKey"):
        raise NotReadyError(
            "this is no login session that has the screen",
            fix="start desklane from a terminal on the Mac's own desktop, or from a launch agent",
        )
    if session.get("CGSSessionScreenIsLocked"):
        raise NotReadyError(
            "the desktop is locked",
            fix="unlock it, and turn the screen saver and the automatic lock off",
        )


@functools.cache
def require_permissions() -> None:
    """Once for a process, and without the system's prompt, which would stand over the apps."""
    granted = {
        "Accessibility": ApplicationServices.AXIsProcessTrusted(),
        "Screen Recording": Quartz.CGPreflightScreenCaptureAccess(),
    }
    if lacking := [name for name, is_granted in granted.items() if not is_granted]:
        program = _responsible_program()
        steps = [f"add it and turn it on in {_SETTINGS} > {name}" for name in lacking]
        raise NotReadyError(
            f"{program} lacks the permission for {' and '.join(lacking)}",
            fix="\n".join([*steps, "then quit that program, and start it again"]),
        )


def _responsible_program() -> str:
    """A grant is for the program that launchd started, such as a terminal, and all below it."""
    ours = psutil.Process()
    for process in reversed([ours, *ours.parents()]):
        with contextlib.suppress(psutil.Error):
            if process.pid > 1 and (path := process.exe()):
                return "".join(path.partition(".app/")[:2]).rstrip("/")
    return sys.executable


if sys.platform != "darwin":
    raise ImportError("this is for macOS")


def start(appearance: DesktopConfig, log: Path) -> Desktop:
    require_plain(appearance)
    require_session()
    require_permissions()
    return MacDesktop(appearance, log)


class MacDesktop(AttachedDesktop):
    package = "desklane.desktop.macos"
    # Cocoa takes the home from the first, and not from HOME.
    home_folders = (("CFFIXED_USER_HOME", "."), ("TMPDIR", ".tmp"))

    def __init__(self, appearance: DesktopConfig, log: Path) -> None:
        self._screen = screen = Screen()
        self.size = screen.size
        super().__init__(
            appearance, log, QuartzWindows(screen), QuartzInput(screen.scale), screen.scale
        )

    def grab(self) -> Frame:
        return self._screen.grab()

    def own_image(self, window: Window) -> Image.Image | None:
        return self._screen.own_image(window)

    def require_alive(self) -> None:
        if display_mode() != (self.size, self._screen.scale):
            raise NotReadyError("the screen has changed its size", fix="keep one display connected")

    def require_healthy(self) -> None:
        require_session()
        self.require_alive()
