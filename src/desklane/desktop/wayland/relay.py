"""Apps reach the compositor through this, which passes every message on and reads it too.

Wayland shows a third party no popup, no covered window's pixels and no app's answer to a ping.
"""

import contextlib
import itertools
import os
import select
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from desklane.desktop.wayland.surfaces import FIRST_PING, Surfaces
from desklane.desktop.wayland.wire import Message, connect, message, take_messages
from desklane.errors import NotReadyError
from desklane.system.process.signals import leave_signals_to_main_thread

if sys.platform != "linux":
    raise ImportError("this is for Linux")

# libwayland takes no more at a time.
_MAX_FDS = 28
# Towards a frozen app. The compositor itself would have given up on it long before.
_MAX_BACKLOG = 16 * 2**20
_POLL_MS = 50


class _Stream:
    """One direction of one app's connection."""

    def __init__(
        self,
        source: socket.socket,
        sink: socket.socket,
        translate: Callable[[Message], list[Message]],
        note_fd: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.source, self.sink, self._translate, self._note_fd = source, sink, translate, note_fd
        self.unsent = bytearray()
        self.has_ended = False
        self._unread = bytearray()
        self._fds: list[int] = []

    def pump(self) -> None:
        """Read and forward all that can be without waiting."""
        try:
            try:
                with contextlib.suppress(BlockingIOError):
                    while not self.has_ended:
                        self._read()
            finally:
                with contextlib.suppress(BlockingIOError):
                    while self.unsent:
                        self._write()
        # All but the first come of a request that breaks the protocol, which ends a client anyway.
        except (OSError, ValueError, LookupError, TypeError):
            self.has_ended = True

    def _read(self) -> None:
        data, fds, _, _ = socket.recv_fds(self.source, 65536, 255)
        self._fds += fds
        for fd in fds:
            os.set_inheritable(fd, False)
            self._note_fd(fd)
        self._unread += data
        for received in take_messages(self._unread):
            self.unsent += b"".join(map(bytes, self._translate(received)))
        self.has_ended = not data or len(self.unsent) > _MAX_BACKLOG

    def _write(self) -> None:
        # A descriptor may come early, but never after its message.
        fds, later = self._fds[:_MAX_FDS], self._fds[_MAX_FDS:]
        data = self.unsent[: 1 if later else 4096]
        sent = socket.send_fds(self.sink, [data], fds) if fds else self.sink.send(data)
        del self.unsent[:sent]
        self._fds = later
        for fd in fds:
            os.close(fd)

    def close(self) -> None:
        self.source.close()
        while self._fds:
            os.close(self._fds.pop())


class Link:
    """One app's connection through the relay, with what it has said of its surfaces."""

    def __init__(self, app: socket.socket, compositor: socket.socket) -> None:
        credentials = app.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self.surfaces = surfaces = Surfaces(struct.unpack("3i", credentials)[0])
        for end in (app, compositor):
            end.setblocking(False)
        self.events = _Stream(compositor, app, surfaces.on_event)
        self.streams = (
            _Stream(app, compositor, surfaces.on_request, surfaces.note_fd),
            self.events,
        )

    @property
    def has_ended(self) -> bool:
        return any(stream.has_ended for stream in self.streams)


class WaylandRelay:
    """Listens at `path` in the compositor's place, and serves every app from one thread."""

    def __init__(self, path: Path, compositor: str) -> None:
        self.path, self._compositor = str(path), compositor
        self._links: list[Link] = []
        self._changed = threading.Condition()
        self._pings = itertools.count(FIRST_PING)
        self._is_closing = False
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.path)
        self._listener.listen(64)
        self._thread = threading.Thread(target=self._serve, name="desklane relay", daemon=True)
        self._thread.start()

    @contextlib.contextmanager
    def paused(self) -> Iterator[list[Link]]:
        """Pause the relay, and yield its links. Meanwhile no app may redraw a shown buffer."""
        with self._changed:
            yield self._links

    def ping(self, link: Link, timeout: float) -> bool:
        """Return whether the app has read all that the compositor had sent it, or has gone."""
        with self._changed:
            if link.has_ended:
                return True
            link.events.pump()
            serial = next(self._pings)
            link.events.unsent += bytes(message(link.surfaces.shell, 0, serial))
            link.events.pump()
            return self._changed.wait_for(
                lambda: link.has_ended or link.surfaces.last_pong >= serial, timeout
            )

    def require_alive(self) -> None:
        if not self._thread.is_alive():
            raise NotReadyError("the relay between the apps and the compositor has stopped")

    def _serve(self) -> None:
        leave_signals_to_main_thread()
        while not self._is_closing:
            poller = select.poll()
            poller.register(self._listener, select.POLLIN)
            with self._changed:
                for link in self._links:
                    for stream, reverse in itertools.permutations(link.streams):
                        wanted = select.POLLIN | (select.POLLOUT if reverse.unsent else 0)
                        poller.register(stream.source, wanted)
            ready = {fd for fd, _ in poller.poll(_POLL_MS)}
            if self._listener.fileno() in ready and not self._is_closing:
                self._accept()
            with self._changed:
                for link in list(self._links):
                    for stream in link.streams:
                        if stream.source.fileno() in ready or stream.unsent:
                            stream.pump()
                    if link.has_ended:
                        self._drop(link)
                self._changed.notify_all()

    def _accept(self) -> None:
        try:
            app, _ = self._listener.accept()
        except OSError:
            return
        try:
            link = Link(app, connect(self._compositor))
        except (NotReadyError, OSError):
            app.close()
            return
        with self._changed:
            self._links.append(link)

    def _drop(self, link: Link) -> None:
        self._links.remove(link)
        for stream in link.streams:
            stream.has_ended = True
            stream.close()
        link.surfaces.forget()

    def close(self) -> None:
        self._is_closing = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        for link in list(self._links):
            self._drop(link)
