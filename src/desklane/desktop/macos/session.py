"""The desktop of the user who is logged in."""

import sys
from pathlib import Path

from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.attached.desktop import AttachedDesktop, require_plain
from desklane.desktop.attached.desktop import missing_programs as missing_programs
from desklane.desktop.macos.input import QuartzInput
from desklane.desktop.macos.permissions import require_permissions, require_session
from desklane.desktop.macos.screen import Screen, display_mode
from desklane.desktop.macos.windows import QuartzWindows
from desklane.desktop.protocol import Desktop, Frame, Window
from desklane.errors import NotReadyError

if sys.platform != "darwin":
    raise ImportError("this is for macOS")


def start(look: DesktopConfig, log: Path) -> Desktop:
    require_plain(look)
    require_session()
    require_permissions()
    return MacDesktop(look, log)


class MacDesktop(AttachedDesktop):
    package = "desklane.desktop.macos"
    # Cocoa takes the home from the first, and not from HOME.
    home_folders = (("CFFIXED_USER_HOME", "."), ("TMPDIR", ".tmp"))

    def __init__(self, look: DesktopConfig, log: Path) -> None:
        self._screen = screen = Screen()
        self.size = screen.size
        super().__init__(look, log, QuartzWindows(screen), QuartzInput(screen.scale), screen.scale)

    def grab(self) -> Frame:
        return self._screen.grab()

    def own_image(self, window: Window) -> Image.Image | None:
        return self._screen.own_image(window)

    def require_alive(self) -> None:
        if display_mode() != (self.size, self._screen.scale):
            raise NotReadyError("the screen has changed its size", fix="keep one display connected")

    def require_sound(self) -> None:
        require_session()
        self.require_alive()
