"""A real Secret Service, GNOME Keyring, which keeps its files in an app's home."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from desklane.desktop.linux.dbus import Bus, Call
from desklane.desktop.linux.servers import start_error
from desklane.desktop.protocol import DEADLINE
from desklane.system.process.managed import ManagedProcess
from desklane.system.programs import KEYRING

# The keyring lasts no longer than the home. With no password at all, none would be made.
_PASSWORD = b"desklane"
_DEFAULT_KEYRING = Call(
    *("org.freedesktop.secrets", "/org/freedesktop/secrets", "org.freedesktop.Secret.Service"),
    *("ReadAlias", "s", ("default",)),
)


@contextmanager
def running(bus: Bus, env: dict[str, str], home: Path, log: Path) -> Iterator[None]:
    """Have an unlocked keyring on the bus. The apps of one cell share the first that starts."""
    if _is_ready(bus):
        yield
        return
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"):
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(_PASSWORD)
        command = [KEYRING, "--foreground", "--unlock", "--components=secrets"]
        daemon = ManagedProcess(command, env=env, log=log, stdin=reader, remove=[home])
    with daemon:
        deadline = time.monotonic() + DEADLINE
        while not _is_ready(bus):
            if daemon.wait(0.01) is not None or time.monotonic() > deadline:
                raise start_error(daemon, f"the keyring ({KEYRING})", "gnome-keyring", DEADLINE)
        yield


def _is_ready(bus: Bus) -> bool:
    return (bus.call(_DEFAULT_KEYRING) or "/") != "/"
