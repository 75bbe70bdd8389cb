"""A notification server that draws nothing, and keeps what it is sent."""

import itertools
from contextlib import suppress

import psutil

from desklane.desktop.linux.services.serving import Method, Request
from desklane.desktop.protocol import SentNotification
from desklane.records.cells import Notification

_CLOSED_BY_ITS_APP = 3


class NotificationServer:
    """Implements freedesktop.org's Desktop Notifications. `received` has each by its id."""

    name, path = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"

    def __init__(self) -> None:
        self.received: dict[int, SentNotification] = {}
        self._ids = itertools.count(1)

    def methods(self) -> dict[str, Method]:
        return {
            "Notify": Method([*"susss", "as", "a{sv}", "i"], "u", self._notify),
            "CloseNotification": Method("u", "", self._close),
            "GetCapabilities": Method("", ["as"], lambda _: (["actions", "body"],)),
            "GetServerInformation": Method("", "ssss", lambda _: ("desklane", "", "1", "1.2")),
        }

    def properties(self) -> dict[str, str | bool | int | list[str]]:
        return {}

    def forget(self, peer: str) -> None:
        """Keep its notifications, as a desktop does."""

    def _notify(
        self,
        request: Request,
        _app: str,
        replaced: int,
        _icon: str,
        summary: str,
        body: str,
        actions: list[str],
        *_: object,
    ) -> tuple[int]:
        senders = []
        with suppress(psutil.Error):
            if request.pid:
                senders = [request.pid, *(p.pid for p in psutil.Process(request.pid).parents())]
        # Each action is a key and a label. One with no label is a click on the notification.
        labels = [label for label in actions[1::2] if label]
        content = Notification(summary=summary, body=body, actions=labels)
        number = replaced or next(n for n in self._ids if n not in self.received)
        self.received[number] = SentNotification(senders, content)
        return (number,)

    def _close(self, request: Request, number: int) -> tuple[()]:
        request.emit("NotificationClosed", "uu", (number, _CLOSED_BY_ITS_APP))
        return ()
