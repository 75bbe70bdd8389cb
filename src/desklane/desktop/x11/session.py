"""One private desktop: Xvfb, a session bus, AT-SPI and openbox."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.linux import buses, looks
from desklane.desktop.linux.atspi.client import AtSpi
from desklane.desktop.linux.atspi.controls import AtSpiControls
from desklane.desktop.linux.startup import await_line
from desklane.desktop.protocol import Desktop, Frame, Probe, Sentinel, Window
from desklane.desktop.x11.backing import Backing
from desklane.desktop.x11.connection import Connection, RefusedError
from desklane.desktop.x11.damage import Damage
from desklane.desktop.x11.input import X11Input
from desklane.desktop.x11.keymap import Keymap
from desklane.desktop.x11.probe import open_probe
from desklane.desktop.x11.screen import Screen
from desklane.desktop.x11.sentinel import X11Sentinel
from desklane.desktop.x11.server import XServer
from desklane.desktop.x11.sharing import serve_vnc
from desklane.desktop.x11.windows import X11Windows
from desklane.errors import NotReadyError
from desklane.records.tree import Rect
from desklane.system.environment import without_desktop
from desklane.system.folders import scratch_folder
from desklane.system.processes import Kept, is_stopped
from desklane.system.programs import Missing, missing_from_path

_TOOLKIT_SETTINGS = {
    "ACCESSIBILITY_ENABLED": "1",
    "GDK_BACKEND": "x11",
    "GIO_USE_VFS": "local",
    "GSETTINGS_BACKEND": "memory",
    # On a software OpenGL, GTK 4 takes seconds to start and may never publish its tree.
    "GSK_RENDERER": "cairo",
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
    "QT_QPA_PLATFORM": "xcb",
    "XDG_SESSION_TYPE": "x11",
}
_HOME_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_RUNTIME_DIR": ".run",
    "TMPDIR": ".tmp",
}


def missing_programs(*, to_share: bool) -> list[Missing]:
    missing = missing_from_path(
        {"Xvfb": "the display", "openbox": "the window manager", "dbus-daemon": "the session bus"}
        | ({"x11vnc": "--watch"} if to_share else {})
    )
    if not buses.find_accessibility_service():
        missing.append(Missing("at-spi-bus-launcher", "the accessibility bus"))
    return missing


def start(look: DesktopConfig, log: Path) -> Desktop:
    return X11Desktop(look, log)


class X11Desktop:
    def __init__(self, look: DesktopConfig, log: Path) -> None:
        self.look, self._log = look, log
        self.size = size = look.pixels
        self._addresses: dict[str, str] = {}
        self._parts: dict[str, Kept] = {}
        with ExitStack() as stack:
            folder = stack.enter_context(scratch_folder())
            self._look_variables = looks.variables_for(look, folder)
            self._server = XServer(size, folder, log)
            stack.callback(self._server.stop)
            self._parts["the X server"] = self._server.process
            self._addresses["DISPLAY"] = f":{self._server.display}"
            self._addresses["XAUTHORITY"] = str(self._server.authority)
            connection = stack.enter_context(closing(self._connect()))
            self._require_admitted(connection)
            self._backing = stack.enter_context(closing(Backing(self._connect())))

            bus, address = buses.start_session_bus(folder, self.environment(folder), log)
            self._parts["the session bus"] = stack.enter_context(bus)
            self._addresses["DBUS_SESSION_BUS_ADDRESS"] = address
            # Apps ask the session bus for it. Given AT_SPI_BUS_ADDRESS, Qt 6.4 shows no tree.
            self._buses = stack.enter_context(closing(buses.Buses(address)))
            self._start_window_manager(stack, folder, log)

            self.windows = X11Windows(connection)
            self.input = X11Input(connection, Keymap(connection, self.windows))
            self.accessibility = AtSpi(self._buses.accessibility, look.scale)
            stack.callback(self.accessibility.close)
            self.controls = AtSpiControls(self.accessibility)
            damage = stack.enter_context(closing(Damage(self._connect(), size[1])))
            self._screen = stack.enter_context(closing(Screen(self._connect(), damage, size)))
            self._screen.grab()  # Connects now, while the display number is surely ours.
            self._stack = stack.pop_all()

    def _connect(self) -> Connection:
        return Connection(self._server.display, self._server.cookie)

    def _require_admitted(self, connection: Connection) -> None:
        try:
            with connection.use():
                pass
        except RefusedError as refusal:
            raise NotReadyError(
                f"X authority: our own cookie was refused: {refusal.cause}",
                fix="put the system's own Xvfb first on PATH, not a wrapper that changes -auth",
            ) from None

    def _start_window_manager(self, stack: ExitStack, folder: Path, log: Path) -> None:
        # A named pipe, because openbox closes other descriptors before it runs --startup.
        ready = folder / "openbox-ready"
        os.mkfifo(ready)
        reader = os.open(ready, os.O_RDWR)
        stack.callback(os.close, reader)
        config = Path(__file__).with_name("openbox.xml")
        command = ["openbox", "--sm-disable", "--config-file", str(config)]
        command += ["--startup", f"/bin/sh -c 'echo > {ready}'"]
        manager = stack.enter_context(Kept(command, env=self.environment(folder), log=log))
        self._parts["the window manager"] = manager
        await_line(reader, manager, "the window manager (openbox)", "openbox")

    def environment(self, home: Path) -> dict[str, str]:
        folders = {name: home / path for name, path in _HOME_FOLDERS.items()}
        for folder in folders.values():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The caller's language would rename every widget.
        inherited = {
            name: value
            for name, value in without_desktop().items()
            if not name.startswith(("LC_", "LANG"))
        }
        own_folders = {name: str(folder) for name, folder in {**folders, "HOME": home}.items()}
        return inherited | _TOOLKIT_SETTINGS | self._look_variables | own_folders | self._addresses

    def grab(self) -> Frame:
        return self._screen.grab()

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        return self._screen.picture(windows, area)

    def start_sentinel(self, journal: Path, log: Path) -> Sentinel:
        return X11Sentinel(without_desktop() | self._addresses, self._backing, journal, log)

    def open_probe(self, picture: Image.Image) -> AbstractContextManager[Probe]:
        return open_probe(self._connect(), picture)

    def require_private(self) -> None:
        try:
            with closing(Connection(self._server.display, None)) as stranger, stranger.use():
                pass
        except RefusedError:
            return
        raise NotReadyError(
            "X authority: the display lets in clients without our cookie",
            fix="put the system's own Xvfb first on PATH, not a wrapper that adds -ac",
        )

    def share(self, port: int, password_file: Path) -> None:
        env = without_desktop() | self._addresses
        self._stack.enter_context(serve_vnc(env, port, password_file, self._log))

    def require_alive(self) -> None:
        for name, part in self._parts.items():
            if part.wait() is not None:
                raise NotReadyError(f"{name} {part.ending()}")

    def require_sound(self) -> None:
        self.require_alive()
        # What is stopped is known at once, where a question would sit out its deadline.
        pids = {name: part.pid for name, part in self._parts.items()} | self._buses.pids
        for name, pid in pids.items():
            if is_stopped(pid):
                raise NotReadyError(f"{name} is frozen: its process is stopped")
        try:
            self.windows.await_manager()
            self._buses.require_answers()
            self.accessibility.tree(())
        except NotReadyError:
            # A process closes its sockets a moment before its status is known.
            self._server.process.wait(0.2)
            self.require_alive()
            raise

    def close(self) -> None:
        self._stack.close()
