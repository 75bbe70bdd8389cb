"""Private desktops. The layers above see one Protocol; each platform has a folder."""

from pathlib import Path

from desklane.desktop.protocol import Desktop
from desklane.desktop.x11.session import (
    DISPLAY_SERVER,
    PLATFORM,
    ROUTES,
    X11Desktop,
    missing_programs,
)

__all__ = ["DISPLAY_SERVER", "PLATFORM", "ROUTES", "Desktop", "missing_programs", "start_desktop"]


def start_desktop(size: tuple[int, int], log: Path) -> Desktop:
    return X11Desktop(size, log)
