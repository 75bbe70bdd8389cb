"""One private desktop: sway, the relay, a session bus and AT-SPI."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial
from pathlib import Path

from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.linux.atspi.client import AtSpi
from desklane.desktop.linux.atspi.controls import AtSpiControls
from desklane.desktop.linux.atspi.gtk4.placing import Display
from desklane.desktop.linux.base import BaseDesktop, missing_desktop_programs
from desklane.desktop.linux.sentinel import SentinelProcess
from desklane.desktop.linux.startup import serve_vnc
from desklane.desktop.protocol import Desktop, Frame, Probe, Sentinel, Window
from desklane.desktop.wayland.compositor import Compositor
from desklane.desktop.wayland.input import WaylandInput
from desklane.desktop.wayland.ipc import Ipc
from desklane.desktop.wayland.probe import open_probe
from desklane.desktop.wayland.relay import WaylandRelay
from desklane.desktop.wayland.screen import ScreenGrabber, mirrored
from desklane.desktop.wayland.windows import WaylandWindows, place_tree
from desklane.desktop.wayland.wire import WaylandClient
from desklane.errors import NotReadyError
from desklane.records.tree import Rect
from desklane.system.distributions import install_command
from desklane.system.environment import without_desktop
from desklane.system.programs import Missing

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_TOOLKIT_SETTINGS = {
    "GDK_BACKEND": "wayland",
    "QT_QPA_PLATFORM": "wayland",
    "XDG_SESSION_TYPE": "wayland",
}


def missing_programs(*, to_share: bool) -> list[Missing]:
    missing = missing_desktop_programs({"sway": "the compositor"}, to_share=to_share)
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        fix = install_command("util-linux")
        missing.append(Missing("setpriv", "running sway as another user than root", fix))
    return missing


def start(appearance: DesktopConfig, log: Path) -> Desktop:
    return WaylandDesktop(appearance, log)


class WaylandDesktop:
    """Implements `Desktop` on a headless sway."""

    def __init__(self, appearance: DesktopConfig, log: Path) -> None:
        self.appearance, self.size, self._log = appearance, appearance.pixels, log
        with ExitStack() as stack:
            self._base = base = BaseDesktop(appearance, _TOOLKIT_SETTINGS, stack)
            self.environment = base.environment
            self._sway = sway = Compositor(appearance, base.folder, log, stack)
            base.processes["the compositor"] = sway.process
            self._relay = stack.enter_context(
                closing(WaylandRelay(base.folder / "wayland", sway.display))
            )
            base.addresses |= {"WAYLAND_DISPLAY": self._relay.path, "SWAYSOCK": sway.ipc}
            bus = base.start_buses(log)

            client = stack.enter_context(closing(WaylandClient(sway.display)))
            ipc = stack.enter_context(closing(Ipc(sway.ipc)))
            self.windows = WaylandWindows(ipc, client, self._relay, appearance.scale)
            display = Display(appearance.scale, self.picture, self.windows.surface_of)
            self.accessibility = AtSpi(bus, display, partial(place_tree, self.windows))
            stack.callback(self.accessibility.close)
            self.controls = AtSpiControls(self.accessibility)
            self.input = WaylandInput(client, self.windows, self.accessibility, self.size)
            camera = stack.enter_context(closing(WaylandClient(sway.display)))
            self._screen = stack.enter_context(closing(ScreenGrabber(camera, self.size)))
            self._stack = stack.pop_all()

    def grab(self) -> Frame:
        pointer = self.input.pointer
        return Frame(self.size, self._screen.pixels(), pointer)

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        return self.windows.picture(windows, area)

    def start_sentinel(self, journal: Path, log: Path) -> Sentinel:
        size = [str(side // self.appearance.scale) for side in self.size]
        arguments = [self._sway.display, self._sway.ipc, *size]
        module = "desklane.desktop.wayland.sentinel_window"
        return SentinelProcess(module, arguments, without_desktop(), journal, log)

    def open_probe(self, picture: Image.Image) -> AbstractContextManager[Probe]:
        return open_probe(self._relay.path, self.windows, picture, self.appearance.scale)

    def require_private(self) -> None:
        """Check the folders' modes, since Wayland lets in whoever reaches a socket."""
        for folder in (self._base.folder, self._sway.folder):
            if folder.stat().st_mode & 0o077:
                raise NotReadyError(
                    f"other users can reach the compositor's sockets in {folder}",
                    fix="keep temporary files on a file system that has permissions",
                )

    def share(self, port: int, password_file: Path) -> None:
        mirror = mirrored(self._screen, self.size, self._base.folder / "screen")
        source = self._stack.enter_context(mirror)
        self._stack.enter_context(
            serve_vnc(source, without_desktop(), port, password_file, self._log)
        )

    def require_alive(self) -> None:
        self._base.require_alive()
        self._relay.require_alive()

    def require_healthy(self) -> None:
        self._relay.require_alive()
        self._base.require_healthy(self.windows, self.accessibility)

    def close(self) -> None:
        self._stack.close()
