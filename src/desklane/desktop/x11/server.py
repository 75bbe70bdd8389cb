"""Xvfb, behind a cookie."""

import secrets
import socket
import struct
from pathlib import Path

from pyvirtualdisplay.xvfb import XvfbDisplay

from desklane.desktop.linux.startup import await_line, signal_pipe
from desklane.errors import NotReadyError, describe_os_error
from desklane.system.distributions import reinstall_command
from desklane.system.environment import without_desktop
from desklane.system.process.managed import ManagedProcess
from desklane.system.process.memory import REUSING_VARIABLES

COOKIE_SCHEME = b"MIT-MAGIC-COOKIE-1"
_FAMILY_LOCAL = 256


class XServer(XvfbDisplay):
    """pyvirtualdisplay's Xvfb, with our own way to run the process.

    Its own never passes -auth, changes the global XAUTHORITY, lets Xvfb freeze on a full stderr
    pipe, and leaves the socket behind when it stops.
    """

    display: int

    def __init__(self, size: tuple[int, int], folder: Path, log: Path) -> None:
        self.cookie = secrets.token_bytes(16)
        self.authority = folder / "Xauthority"
        self._log = log
        # The server ignores the display number in its file, which isn't known yet.
        server_file = folder / "Xauthority.server"
        _write_authority(server_file, "", self.cookie)
        try:
            super().__init__(  # type: ignore[no-untyped-call]
                size=size,
                dpi=96,
                manage_global_env=False,
                # Without -noreset, connections fail now and then while the server resets.
                extra_args=["-auth", str(server_file), "-noreset"],
            )
        except OSError as error:
            raise NotReadyError(
                f"can't start the X server: {describe_os_error(error)}",
                fix=reinstall_command("xvfb"),
            ) from None
        # Other ways to choose a number race with other servers.
        self._has_displayfd = True
        self.start()  # type: ignore[no-untyped-call]
        self._socket = Path(f"/tmp/.X11-unix/X{self.display}")
        self._socket_identity = _identity(self._socket)
        _write_authority(self.authority, str(self.display), self.cookie)

    def _start1_has_displayfd(self) -> None:
        with signal_pipe() as (reader, writer):
            self._pipe_wfd = writer
            command = self._cmd() + self._extra_args  # type: ignore[no-untyped-call]
            env = without_desktop() | REUSING_VARIABLES
            self.process = ManagedProcess(
                command, env=env, log=self._log, passed_fds={writer: writer}
            )
            try:
                self.display = int(await_line(reader, self.process, "the X server (Xvfb)", "xvfb"))
            except BaseException:
                self.process.stop()
                raise

    def stop(self) -> None:
        """End the server, and remove its socket if it left one."""
        self.process.stop()
        # One that was killed leaves its socket. By now, another server may have that name.
        if self._socket_identity and _identity(self._socket) == self._socket_identity:
            self._socket.unlink(missing_ok=True)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def _write_authority(path: Path, display_number: str, cookie: bytes) -> None:
    fields = (socket.gethostname().encode(), display_number.encode(), COOKIE_SCHEME, cookie)
    entry = b"".join(struct.pack(">H", len(field)) + field for field in fields)
    path.touch(mode=0o600)
    path.write_bytes(struct.pack(">H", _FAMILY_LOCAL) + entry)
