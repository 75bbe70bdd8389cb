"""The desktop's own session bus, and the accessibility bus that it starts."""

import os
import re
import shlex
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from desklane.desktop.linux.atspi.calls import LIST_APPS
from desklane.desktop.linux.dbus import DAEMON, Bus, Call, ErrorReply, pid_call
from desklane.desktop.linux.startup import await_line, signal_pipe, start_error
from desklane.desktop.protocol import DEADLINE
from desklane.errors import NotReadyError
from desklane.system.distributions import reinstall_command
from desklane.system.process.managed import ManagedProcess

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


def start_session_bus(folder: Path, env: dict[str, str], log: Path) -> tuple[ManagedProcess, str]:
    """Start a session bus that can start only AT-SPI, and return its process and address."""
    (folder / "services").mkdir()
    if service := find_accessibility_service():
        (folder / "services" / service.name).write_bytes(service.read_bytes())
    config = folder / "bus.conf"
    config.write_text(_CONFIG.format(folder=folder))
    # The launcher may prefer dbus-broker, which starts a service only through systemd.
    env = env | {"ATSPI_DBUS_IMPLEMENTATION": "dbus-daemon"}
    with signal_pipe() as (reader, writer):
        command = ["dbus-daemon", "--nofork", f"--config-file={config}"]
        bus = ManagedProcess(
            [*command, f"--print-address={writer}"], env=env, log=log, passed_fds={writer: writer}
        )
        try:
            return bus, await_line(reader, bus, "the session bus (dbus-daemon)", "dbus-daemon")
        except BaseException:
            bus.stop()
            raise


class Buses:
    """Starts the accessibility bus, and returns once its registry answers."""

    def __init__(self, session_address: str, env: dict[str, str], log: Path) -> None:
        launcher = (_SERVICE, "/org/a11y/bus")
        enable = ("org.a11y.Status", "IsEnabled", ("b", True))
        with ExitStack() as stack:
            session = stack.enter_context(closing(Bus(session_address, "the session bus")))
            where = Call(*launcher, _SERVICE, "GetAddress")
            address = _ask(session, where)
            # Chromium and Qt show no tree until this is set.
            _ask(session, Call(*launcher, "org.freedesktop.DBus.Properties", "Set", "ssv", enable))
            self.accessibility = bus = stack.enter_context(
                closing(Bus(address, "the accessibility bus"))
            )
            if isinstance(_answer(bus, LIST_APPS), ErrorReply):
                _start_registry(bus, env | {"AT_SPI_BUS_ADDRESS": address}, log, stack)
                _ask(bus, LIST_APPS)
            self._health_checks = {
                "the session bus": (session, Call(*DAEMON, "GetId")),
                "the accessibility bus": (bus, Call(*DAEMON, "GetId")),
            }
            self.pids: dict[str, int] = {"the accessibility bus": _ask(bus, pid_call(DAEMON[0]))}
            for name, host, call in (
                ("the accessibility bus's launcher", session, where),
                ("the accessibility registry", bus, LIST_APPS),
            ):
                # By its connection, for a call to its name would start a new one in silence.
                owner = _ask(host, Call(*DAEMON, "GetNameOwner", "s", (call.peer,)))
                self._health_checks[name] = host, call._replace(peer=owner)
                self.pids[name] = _ask(host, pid_call(owner))
            self._stack = stack.pop_all()

    def require_answers(self) -> None:
        """Raise NotReadyError unless both buses, the launcher and the registry answer."""
        for name, (bus, call) in self._health_checks.items():
            try:
                if isinstance(bus.call(call), ErrorReply):
                    raise NotReadyError(f"{name} is gone")
            except TimeoutError:
                raise NotReadyError(f"{name} didn't answer in {DEADLINE:g} s") from None

    def close(self) -> None:
        self._stack.close()


def find_accessibility_service() -> Path | None:
    """Return the service file of at-spi-bus-launcher, which is not on PATH."""
    service = _find_service_file("services", _SERVICE)
    return service if service and _command_in(service) else None


def _find_service_file(kind: str, name: str) -> Path | None:
    folders = [*os.environ.get("XDG_DATA_DIRS", "").split(":"), "/usr/local/share", "/usr/share"]
    files = (Path(folder, "dbus-1", kind, f"{name}.service") for folder in folders if folder)
    return next((file for file in files if os.access(file, os.R_OK)), None)


def _command_in(service: Path) -> list[str]:
    """Return the service's command, or nothing if its program is gone."""
    line = re.search(r"^Exec=(\S.*)", service.read_text("utf-8", "replace"), re.M)
    command = shlex.split(line[1]) if line else []
    return command if command and Path(command[0]).exists() else []


def _start_registry(bus: Bus, env: dict[str, str], log: Path, stack: ExitStack) -> None:
    """Start the registry for a bus that can't, and wait until it has taken its name.

    Before at-spi2-core 2.53.1, nothing keeps a launcher in a systemd user unit from dbus-broker.
    """
    service = _find_service_file("accessibility-services", LIST_APPS.peer)
    if not (service and (command := _command_in(service))):
        return
    registry = stack.enter_context(ManagedProcess(command, env=env, log=log))
    deadline = time.monotonic() + DEADLINE
    while not _ask(bus, Call(*DAEMON, "NameHasOwner", "s", (LIST_APPS.peer,))):
        if registry.wait(0.01) is not None or time.monotonic() > deadline:
            raise start_error(registry, "the accessibility registry", "at-spi2-core", DEADLINE)


def _answer(bus: Bus, call: Call) -> Any:
    try:
        return bus.call(call)
    except TimeoutError:
        return ErrorReply(f"no answer in {DEADLINE:g} s")


def _ask(bus: Bus, call: Call) -> Any:
    if isinstance(answer := _answer(bus, call), ErrorReply):
        raise NotReadyError(
            f"the accessibility bus didn't start: {answer.reason}",
            fix=reinstall_command("at-spi2-core"),
        )
    return answer
