"""The services that a private Linux desktop offers on its own session bus."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from desklane.desktop.linux.dbus import Bus
from desklane.desktop.linux.services import keyring
from desklane.desktop.linux.services.notifications import NotificationServer
from desklane.desktop.linux.services.serving import BusServer
from desklane.desktop.linux.services.status_icons import StatusIconWatcher
from desklane.desktop.protocol import Clipboard, SentNotification, TrayIcon
from desklane.records.tree import Point


class LinuxServices:
    """Implements `DesktopServices`. The display server brings the clipboard and some icons."""

    def __init__(
        self,
        address: str,
        clipboard: Clipboard,
        embedded_icons: Callable[[], list[TrayIcon]],
        screen: tuple[int, int],
        log: Path,
    ) -> None:
        self.clipboard, self._embedded_icons, self._log = clipboard, embedded_icons, log
        self._bus = Bus(address, "the session bus")
        self._notifications = NotificationServer()
        self._watcher = StatusIconWatcher(self._bus, Point(0, screen[1] - 1))
        self._server = BusServer(address, [self._notifications, self._watcher])

    def require(self, service: str) -> None:
        """Return, since this desktop has them all."""

    def notifications(self) -> list[SentNotification]:
        self._server.catch_up(self._bus)
        return list(self._notifications.received.copy().values())

    def tray_icons(self) -> list[TrayIcon]:
        return [*self._watcher.icons.copy().values(), *self._embedded_icons()]

    def start_keyring(self, env: dict[str, str], home: Path) -> AbstractContextManager[object]:
        return keyring.running(self._bus, env, home, self._log)

    def reset(self) -> None:
        self._server.catch_up(self._bus)
        self._notifications.received.clear()

    def close(self) -> None:
        self._server.close()
        self._bus.close()
