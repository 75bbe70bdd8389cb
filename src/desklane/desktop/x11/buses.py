"""The desktop's own session bus, and the accessibility bus that it starts."""

import os
import re
import shlex
from contextlib import closing
from pathlib import Path

from desklane.desktop.protocol import DEADLINE
from desklane.desktop.x11.atspi.refs import LIST_APPS
from desklane.desktop.x11.dbus import Bus, Call, Refusal
from desklane.desktop.x11.startup import await_line, signal_pipe
from desklane.errors import NotReadyError
from desklane.system.processes import Kept

_SERVICE = "org.a11y.Bus"
# With the system's service folders, apps would start portals and FUSE mounts through the bus.
_CONFIG = """\
<busconfig>
  <type>session</type>
  <listen>unix:path={folder}/bus</listen>
  <auth>EXTERNAL</auth>
  <servicedir>{folder}/services</servicedir>
  <policy context="default">
    <allow own="*"/>
    <allow send_destination="*"/>
    <allow receive_sender="*"/>
  </policy>
</busconfig>
"""


def find_accessibility_service() -> Path | None:
    """The service file of an installed at-spi-bus-launcher, which is not on PATH."""
    folders = [*os.environ.get("XDG_DATA_DIRS", "").split(":"), "/usr/local/share", "/usr/share"]
    for folder in filter(None, folders):
        service = Path(folder, "dbus-1", "services", f"{_SERVICE}.service")
        if os.access(service, os.R_OK):
            command = re.search(r"^Exec=(\S.*)", service.read_text("utf-8", "replace"), re.M)
            return service if command and Path(shlex.split(command[1])[0]).exists() else None
    return None


def start_session_bus(folder: Path, env: dict[str, str], log: Path) -> tuple[Kept, str]:
    (folder / "services").mkdir()
    if service := find_accessibility_service():
        (folder / "services" / service.name).write_bytes(service.read_bytes())
    config = folder / "bus.conf"
    config.write_text(_CONFIG.format(folder=folder))
    with signal_pipe() as (reader, writer):
        command = ["dbus-daemon", "--nofork", f"--config-file={config}"]
        bus = Kept([*command, f"--print-address={writer}"], env=env, log=log, passed_fds=[writer])
        try:
            return bus, await_line(reader, bus, "the session bus (dbus-daemon)", "dbus-daemon")
        except BaseException:
            bus.stop()
            raise


def start_accessibility_bus(session_address: str) -> str:
    """Returns its address once its registry answers."""
    enable = ("org.a11y.Status", "IsEnabled", ("b", True))
    launcher = (_SERVICE, "/org/a11y/bus")
    with closing(Bus(session_address, "the session bus")) as session:
        address = str(_ask(session, Call(*launcher, _SERVICE, "GetAddress")))
        # Chromium and Qt show no tree until this is set.
        _ask(session, Call(*launcher, "org.freedesktop.DBus.Properties", "Set", "ssv", enable))
    with closing(Bus(address, "the accessibility bus")) as bus:
        _ask(bus, LIST_APPS)
    return address


def _ask(bus: Bus, call: Call) -> object:
    try:
        answer = bus.call(call)
    except TimeoutError:
        answer = Refusal(f"no answer in {DEADLINE:g} s")
    if isinstance(answer, Refusal):
        raise NotReadyError(
            f"the accessibility bus didn't start: {answer.reason}",
            fix="sudo apt-get install --reinstall at-spi2-core",
        )
    return answer
