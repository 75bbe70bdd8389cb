"""The desktops that cells run on.

The layers above see only the Protocols in `protocol`. Each display server has a backend in a folder
of its own, which is imported only when it is used.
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

_AT_SPI = ("linux_at_spi_action", "linux_at_spi_value")


class RouteNames(NamedTuple):
    """The names that records give to each route into an app. Not every desktop can post keys."""

    input: str
    action: str
    value: str
    posted_keys: str | None = None


class BackendModule(Protocol):
    """What the `session` module of each backend offers."""

    def start(self, appearance: "DesktopConfig", log: Path) -> "Desktop":
        """Start a desktop, or attach to the one that there is."""

    def missing_programs(self, *, to_share: bool) -> list["Missing"]:
        """Return the programs that it lacks, with those for VNC if `to_share` is set."""


class Backend(NamedTuple):
    """What is known of a kind of desktop before one is started."""

    platform: Platform
    display_server: DisplayServer
    routes: RouteNames
    module: str
    # The remedy if the preflight finds that windows, input or capture don't work.
    fix: str
    # The sentinel's oracles that it can prove. No other enters a contract.
    guards: tuple[Oracle, ...] = GUARDS
    # It attaches to the one desktop that there is, and so has one worker.
    is_attached: bool = False

    def load(self) -> BackendModule:
        return cast(BackendModule, import_module(self.module))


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
    """Return the backend for a desktop. `server` counts only where a system has a choice."""
    chosen = (backend for backend in BACKENDS_HERE if backend.display_server == appearance.server)
    return next(chosen, BACKENDS_HERE[0])


def start_desktop(appearance: "DesktopConfig", log: Path) -> "Desktop":
    """Start a desktop that looks as asked, and return once it is ready."""
    return backend_for(appearance).load().start(appearance, log)


def missing_programs(appearance: "DesktopConfig", *, to_share: bool = False) -> list["Missing"]:
    """Return the programs that such a desktop needs and this machine lacks."""
    return backend_for(appearance).load().missing_programs(to_share=to_share)
