"""A local address that only our user's programs can connect to.

It is a Unix socket, or on Windows a named pipe that acts as one. Nothing here waits: what can't be
done now raises BlockingIOError.
"""

import socket
import sys
from pathlib import Path
from typing import Any, Protocol


class Connection(Protocol):
    """Our end of one client's connection."""

    def recv(self, size: int, /) -> bytes:
        """Read up to `size` bytes. The result is empty once the client has hung up."""

    def send(self, data: bytes, /) -> int:
        """Write as much as fits, and return the number of bytes."""

    def close(self) -> None: ...


if sys.platform != "win32":

    class Listener:
        """Listens on a Unix socket in a private folder. Clients connect to `address`."""

        def __init__(self, private_folder: Path, name: str) -> None:
            self.address = str(private_folder / name)
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.bind(self.address)
            self._socket.listen()
            self._socket.setblocking(False)

        def accept(self) -> Connection:
            connection, _ = self._socket.accept()
            connection.setblocking(False)
            return connection

        def close(self) -> None:
            self._socket.close()

else:
    import pywintypes
    import win32file
    import win32pipe
    import winerror

    _FIRST_INSTANCE, _REJECT_REMOTE_CLIENTS = 0x80000, 0x8
    _BUFFER_BYTES = 2**16
    # A client that finds no free instance is turned away, where a socket's would wait.
    _WAITING_INSTANCES = 16

    class Listener:
        """Listens on a named pipe, to which only its owner and administrators may write."""

        def __init__(self, private_folder: Path, name: str) -> None:
            self.address = rf"\\.\pipe\{private_folder.name}-{name}"
            self._waiting = [self._instance(_FIRST_INSTANCE)]
            self._waiting += [self._instance() for _ in range(_WAITING_INSTANCES - 1)]

        def _instance(self, flags: int = 0) -> Any:
            return win32pipe.CreateNamedPipe(
                self.address,
                win32pipe.PIPE_ACCESS_DUPLEX | flags,
                win32pipe.PIPE_NOWAIT | _REJECT_REMOTE_CLIENTS,
                win32pipe.PIPE_UNLIMITED_INSTANCES,
                *(_BUFFER_BYTES, _BUFFER_BYTES, 0),
                None,
            )

        def accept(self) -> Connection:
            for index, pipe in enumerate(self._waiting):
                if _has_client(pipe):
                    self._waiting[index] = self._instance()
                    return _PipeConnection(pipe)
            raise BlockingIOError

        def close(self) -> None:
            while self._waiting:
                win32file.CloseHandle(self._waiting.pop())

    def _has_client(pipe: int) -> bool:
        # One that has hung up already counts, since what it wrote can still be read.
        try:
            return bool(win32pipe.ConnectNamedPipe(pipe, None) == winerror.ERROR_PIPE_CONNECTED)
        except pywintypes.error as error:
            return error.winerror == winerror.ERROR_NO_DATA

    class _PipeConnection:
        """One instance of the pipe, with the methods of a `Connection`."""

        def __init__(self, pipe: int) -> None:
            self._pipe = pipe

        def recv(self, size: int, /) -> bytes:
            try:
                if not (waiting := win32pipe.PeekNamedPipe(self._pipe, 0)[1]):
                    raise BlockingIOError
                return bytes(win32file.ReadFile(self._pipe, min(size, waiting))[1])
            except pywintypes.error:
                return b""

        def send(self, data: bytes, /) -> int:
            try:
                return win32file.WriteFile(self._pipe, data[: _BUFFER_BYTES // 2])[1]
            except pywintypes.error as error:
                raise ConnectionError(error.strerror) from None

        def close(self) -> None:
            win32file.CloseHandle(self._pipe)
