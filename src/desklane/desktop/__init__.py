"""Desktops. The layers above see one Protocol; each display server has a folder.

A backend's code is imported only when a desktop is wanted.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from desklane.config.platforms import PLATFORM as PLATFORM
from desklane.desktop.backend import Backend, RouteNames

if TYPE_CHECKING:
    from desklane.config.model import DesktopConfig
    from desklane.desktop.protocol import Desktop
    from desklane.system.programs import Missing

_AT_SPI = ("linux_at_spi_action", "linux_at_spi_value")
BACKENDS = (
    Backend(
        "linux",
        "x11",
        RouteNames("linux_x_test", *_AT_SPI, "linux_x_send_event"),
        "desklane.desktop.x11.session",
        fix="put the system's own Xvfb and openbox first on PATH",
    ),
    Backend(
        "linux",
        "wayland",
        RouteNames("linux_wayland_virtual_pointer", *_AT_SPI),
        "desklane.desktop.wayland.session",
        fix="put the system's own sway first on PATH",
        guards=("focus", "z_order", "no_leaked_input"),
    ),
    Backend(
        "windows",
        "win32",
        RouteNames("windows_send_input", "uia_invoke", "uia_value"),
        "desklane.desktop.windows.session",
        fix="run in an unlocked interactive session, and leave the mouse and keyboard alone",
        is_attached=True,
    ),
    Backend(
        "macos",
        "quartz",
        RouteNames("macos_cg_event_hid", "macos_ax_action", "macos_ax_value"),
        "desklane.desktop.macos.session",
        fix="run in an unlocked login session, and leave the mouse and keyboard alone",
        is_attached=True,
    ),
)
BACKENDS_HERE = tuple(backend for backend in BACKENDS if backend.platform == PLATFORM)


def backend_for(look: "DesktopConfig") -> Backend:
    """`server` chooses only where a system has a choice."""
    chosen = (backend for backend in BACKENDS_HERE if backend.display_server == look.server)
    return next(chosen, BACKENDS_HERE[0])


def start_desktop(look: "DesktopConfig", log: Path) -> "Desktop":
    return backend_for(look).session.start(look, log)


def missing_programs(look: "DesktopConfig", *, to_share: bool = False) -> list["Missing"]:
    return backend_for(look).session.missing_programs(to_share=to_share)
