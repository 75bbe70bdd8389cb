"""Desktops. The layers above see one Protocol; each display server has a folder.

A backend's code is imported only when a desktop is wanted.

What the layers above know of a kind of desktop before they start one.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from desklane.config.model import PLATFORM as PLATFORM
from desklane.records.cells import DisplayServer, Oracle, Platform
from desklane.records.sentinel import GUARDS

if TYPE_CHECKING:
    from desklane.config.model import DesktopConfig
    from desklane.desktop.protocol import Desktop
    from desklane.system.programs import Missing


class RouteNames(NamedTuple):
    """What the records call each way into an app. Not every desktop can post keys."""

    input: str
    action: str
    value: str
    posted_keys: str | None = None


class Session(Protocol):
    """A backend's module."""

    def start(self, appearance: "DesktopConfig", log: Path) -> "Desktop": ...

    def missing_programs(self, *, to_share: bool) -> list["Missing"]: ...


class Backend(NamedTuple):
    platform: Platform
    display_server: DisplayServer
    routes: RouteNames
    module: str
    # The way out where the preflight finds that windows, input or capture don't work.
    fix: str
    # Those of the sentinel's oracles that it can prove. No other enters a contract.
    guards: tuple[Oracle, ...] = GUARDS
    # It attaches to the one desktop that there is, and so has one worker.
    is_attached: bool = False

    @property
    def session(self) -> Session:
        return cast("Session", import_module(self.module))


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


def backend_for(appearance: "DesktopConfig") -> Backend:
    """`server` chooses only where a system has a choice."""
    chosen = (backend for backend in BACKENDS_HERE if backend.display_server == appearance.server)
    return next(chosen, BACKENDS_HERE[0])


def start_desktop(appearance: "DesktopConfig", log: Path) -> "Desktop":
    return backend_for(appearance).session.start(appearance, log)


def missing_programs(appearance: "DesktopConfig", *, to_share: bool = False) -> list["Missing"]:
    return backend_for(appearance).session.missing_programs(to_share=to_share)
