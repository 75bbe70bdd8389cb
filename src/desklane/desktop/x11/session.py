"""One private desktop: Xvfb, a session bus, AT-SPI and openbox."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.linux.atspi.client import AtSpi
from desklane.desktop.linux.atspi.controls import AtSpiControls
from desklane.desktop.linux.atspi.gtk4.placing import Display
from desklane.desktop.linux.base import BaseDesktop, missing_desktop_programs
from desklane.desktop.linux.sentinel import SentinelProcess
from desklane.desktop.linux.startup import await_line, serve_vnc
from desklane.desktop.protocol import Desktop, Frame, Probe, Sentinel, Window
from desklane.desktop.x11.connection import RefusedError, X11Connection
from desklane.desktop.x11.input import Keymap, X11Input
from desklane.desktop.x11.probe import X11Probe
from desklane.desktop.x11.screen import Backing, Damage, ScreenGrabber
from desklane.desktop.x11.server import XServer
from desklane.desktop.x11.windows import X11Windows
from desklane.errors import NotReadyError
from desklane.records.tree import Rect
from desklane.system.environment import without_desktop
from desklane.system.process.managed import ManagedProcess
from desklane.system.programs import Missing

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_TOOLKIT_SETTINGS = {"GDK_BACKEND": "x11", "QT_QPA_PLATFORM": "xcb", "XDG_SESSION_TYPE": "x11"}


def missing_programs(*, to_share: bool) -> list[Missing]:
    own = {"Xvfb": "the display", "openbox": "the window manager"}
    return missing_desktop_programs(own, to_share=to_share)


def start(appearance: DesktopConfig, log: Path) -> Desktop:
    return X11Desktop(appearance, log)


class X11Desktop:
    """Implements `Desktop` on Xvfb."""

    def __init__(self, appearance: DesktopConfig, log: Path) -> None:
        self.appearance, self._log = appearance, log
        self.size = size = appearance.pixels
        # On Wayland, the compositor tells each app of the scale.
        scale = str(appearance.scale)
        scales = {"GDK_SCALE": scale, "QT_SCALE_FACTOR": scale} if appearance.scale != 1 else {}
        with ExitStack() as stack:
            self._base = base = BaseDesktop(appearance, _TOOLKIT_SETTINGS | scales, stack)
            self.environment, self.require_alive = base.environment, base.require_alive
            folder = base.folder
            self._server = XServer(size, folder, log)
            stack.callback(self._server.stop)
            base.processes["the X server"] = self._server.process
            base.addresses["DISPLAY"] = f":{self._server.display}"
            base.addresses["XAUTHORITY"] = str(self._server.authority)

            def connect() -> X11Connection:
                return stack.enter_context(closing(self._connect()))

            connection = connect()
            self._require_admitted(connection)
            self._backing = Backing(connect())

            bus = base.start_buses(log)
            self._start_window_manager(stack, folder, log)

            self.windows = X11Windows(connection)
            self.input = X11Input(connection, Keymap(connection, self.windows))
            self.accessibility = AtSpi(bus, Display(appearance.scale, self.picture))
            stack.callback(self.accessibility.close)
            self.controls = AtSpiControls(self.accessibility)
            self._screen = ScreenGrabber(connect(), Damage(connect(), size[1]), size)
            self._screen.grab()  # Connects now, while the display number is surely ours.
            self._stack = stack.pop_all()

    def _connect(self) -> X11Connection:
        return X11Connection(self._server.display, self._server.cookie)

    def _require_admitted(self, connection: X11Connection) -> None:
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
        manager = stack.enter_context(
            ManagedProcess(command, env=self.environment(folder), log=log)
        )
        self._base.processes["the window manager"] = manager
        await_line(reader, manager, "the window manager (openbox)", "openbox")

    def grab(self) -> Frame:
        return self._screen.grab()

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        return self._screen.picture(windows, area)

    def start_sentinel(self, journal: Path, log: Path) -> Sentinel:
        module = "desklane.desktop.x11.sentinel_window"
        env = without_desktop() | self._base.addresses
        return SentinelProcess(module, [], env, journal, log, self._backing.exempt)

    @contextmanager
    def open_probe(self, picture: Image.Image) -> Iterator[Probe]:
        with closing(self._connect()) as connection:
            yield X11Probe(connection, picture)

    def require_private(self) -> None:
        try:
            with closing(X11Connection(self._server.display, None)) as stranger, stranger.use():
                pass
        except RefusedError:
            return
        raise NotReadyError(
            "X authority: the display lets in clients without our cookie",
            fix="put the system's own Xvfb first on PATH, not a wrapper that adds -ac",
        )

    def share(self, port: int, password_file: Path) -> None:
        env = without_desktop() | self._base.addresses
        self._stack.enter_context(serve_vnc([], env, port, password_file, self._log))

    def require_healthy(self) -> None:
        self._base.require_healthy(self.windows, self.accessibility)

    def close(self) -> None:
        self._stack.close()
