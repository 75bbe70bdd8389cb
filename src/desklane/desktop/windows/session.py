"""The interactive desktop of the session that we run in."""

import sys
from pathlib import Path

from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.attached.desktop import AttachedDesktop, require_default_appearance
from desklane.desktop.attached.desktop import missing_programs as missing_programs
from desklane.desktop.protocol import Desktop, Frame, Window
from desklane.desktop.windows import station
from desklane.desktop.windows.input import WindowsInput
from desklane.desktop.windows.screen import ScreenGrabber, screen_size
from desklane.desktop.windows.windows import Win32Windows
from desklane.errors import NotReadyError

if sys.platform != "win32":
    raise ImportError("this is for Windows")


def start(appearance: DesktopConfig, log: Path) -> Desktop:
    require_default_appearance(appearance)
    station.require_interactive()
    station.use_real_pixels()
    return WindowsDesktop(appearance, log)


class WindowsDesktop(AttachedDesktop):
    """Implements `Desktop` on Windows."""

    package = "desklane.desktop.windows"
    home_folders = (
        ("USERPROFILE", "."),
        ("APPDATA", "AppData/Roaming"),
        ("LOCALAPPDATA", "AppData/Local"),
        ("TEMP", "AppData/Local/Temp"),
        ("TMP", "AppData/Local/Temp"),
    )

    def __init__(self, appearance: DesktopConfig, log: Path) -> None:
        # xa11y's stubs call its bounds logical, but on Windows they are real pixels at any zoom.
        super().__init__(appearance, log, Win32Windows(), WindowsInput())
        if station.session_state() is None:
            self.note("session state: not checked, since the system doesn't tell it")
        self._screen = ScreenGrabber()
        self.size = self._screen.size

    def grab(self) -> Frame:
        return self._screen.grab()

    def window_image(self, window: Window) -> Image.Image | None:
        return self._screen.window_image(window)

    def require_alive(self) -> None:
        if screen_size() != self.size:
            raise NotReadyError("the screen has changed its size", fix="keep one display connected")

    def require_healthy(self) -> None:
        station.require_interactive()
        self.require_alive()

    def close(self) -> None:
        super().close()
        self._screen.close()
