"""A Unix socket."""

import socket
import sys
from pathlib import Path

if sys.platform == "win32":
    raise ImportError("this is for Linux and macOS")


class Listener:
    def __init__(self, private_folder: Path, name: str) -> None:
        self.address = str(private_folder / name)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(self.address)
        self._socket.listen()
        self._socket.setblocking(False)

    def accept(self) -> socket.socket:
        connection, _ = self._socket.accept()
        connection.setblocking(False)
        return connection

    def close(self) -> None:
        self._socket.close()
