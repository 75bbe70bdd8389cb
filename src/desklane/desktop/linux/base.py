"""The part of a private Linux desktop that doesn't depend on its display server."""

from contextlib import ExitStack, closing
from pathlib import Path

from desklane.config.model import DesktopConfig
from desklane.desktop.linux import buses
from desklane.desktop.linux.appearance import variables_for
from desklane.desktop.linux.dbus import Bus
from desklane.desktop.protocol import Accessibility, Windows
from desklane.errors import NotReadyError
from desklane.system.environment import make_home, without_desktop
from desklane.system.filesystem import scratch_folder
from desklane.system.process.managed import ManagedProcess, is_stopped
from desklane.system.programs import Missing, missing_from_path

_TOOLKIT_SETTINGS = {
    "ACCESSIBILITY_ENABLED": "1",
    "GIO_USE_VFS": "local",
    "GSETTINGS_BACKEND": "memory",
    # On a software OpenGL, GTK 4 takes seconds to start and may never publish its tree.
    "GSK_RENDERER": "cairo",
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
}
_HOME_FOLDERS = {"XDG_RUNTIME_DIR": ".run", "TMPDIR": ".tmp"}


class BaseDesktop:
    """The folder, buses and environment of a private desktop.

    `processes` has its servers by name, the display server first. `addresses` lead an app to them.
    """

    def __init__(
        self, appearance: DesktopConfig, settings: dict[str, str], stack: ExitStack
    ) -> None:
        self.folder = stack.enter_context(scratch_folder())
        self.addresses: dict[str, str] = {}
        self.processes: dict[str, ManagedProcess] = {}
        self._settings = _TOOLKIT_SETTINGS | settings | variables_for(appearance, self.folder)
        self._stack = stack

    def start_buses(self, log: Path) -> Bus:
        """Start the session bus and the accessibility bus, and return the second."""
        bus, address = buses.start_session_bus(self.folder, self.environment(self.folder), log)
        self.processes["the session bus"] = self._stack.enter_context(bus)
        # Apps ask the session bus for the other. Given AT_SPI_BUS_ADDRESS, Qt 6.4 shows no tree.
        self.addresses["DBUS_SESSION_BUS_ADDRESS"] = address
        started = buses.Buses(address, self.environment(self.folder), log)
        self._buses = self._stack.enter_context(closing(started))
        return self._buses.accessibility

    def environment(self, home: Path) -> dict[str, str]:
        # The caller's language would rename every widget.
        inherited = {
            name: value
            for name, value in without_desktop().items()
            if not name.startswith(("LC_", "LANG"))
        }
        return inherited | self._settings | make_home(home, _HOME_FOLDERS) | self.addresses

    def require_alive(self) -> None:
        for name, process in self.processes.items():
            if process.wait() is not None:
                raise NotReadyError(f"{name} {process.describe_exit()}")

    def require_healthy(self, windows: Windows, accessibility: Accessibility) -> None:
        self.require_alive()
        # What is stopped is known at once, where a call would wait for its whole deadline.
        pids = {name: process.pid for name, process in self.processes.items()} | self._buses.pids
        for name, pid in pids.items():
            if is_stopped(pid):
                raise NotReadyError(f"{name} is frozen: its process is stopped")
        try:
            windows.await_manager()
            self._buses.require_answers()
            accessibility.tree(())
        except NotReadyError:
            # A process closes its sockets a moment before its status is known.
            next(iter(self.processes.values())).wait(0.2)
            self.require_alive()
            raise


def missing_desktop_programs(own: dict[str, str], *, to_share: bool) -> list[Missing]:
    """Return the programs that a Linux desktop lacks. `own` has those of its display server."""
    sharing = {"x11vnc": "--watch"} if to_share else {}
    missing = missing_from_path(own | {"dbus-daemon": "the session bus"} | sharing)
    if not buses.find_accessibility_service():
        missing.append(Missing("at-spi-bus-launcher", "the accessibility bus"))
    return missing
