"""Private desktops. The layers above see one Protocol; each platform has a folder.

A platform's code is imported only when a desktop is wanted.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from desklane.desktop.x11 import DISPLAY_SERVER, PLATFORM, ROUTES

if TYPE_CHECKING:
    from desklane.config.model import DesktopConfig
    from desklane.desktop.protocol import Desktop
    from desklane.system.programs import Missing

__all__ = ["DISPLAY_SERVER", "PLATFORM", "ROUTES", "missing_programs", "start_desktop"]


def start_desktop(look: "DesktopConfig", log: Path) -> "Desktop":
    from desklane.desktop.x11.session import X11Desktop

    return X11Desktop(look, log)


def missing_programs(*, to_share: bool = False) -> list["Missing"]:
    from desklane.desktop.x11 import session

    return session.missing_programs(to_share=to_share)
