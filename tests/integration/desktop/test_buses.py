"""The accessibility registry starts even where the launcher's bus can start no service."""

import sys
from contextlib import closing

import psutil
import pytest
from support.projects import CALC

from desklane.config.load import load_project
from desklane.config.model import DesktopConfig
from desklane.desktop import start_desktop
from desklane.driver.readiness import wait_until_ready
from desklane.driver.running_app import RunningApp
from desklane.errors import NotReadyError

# Stands for a launcher that prefers dbus-broker, whose bus starts no service without systemd.
LAUNCHER = """
import os, re, subprocess, sys
from pathlib import Path
from jeepney import HeaderFields, MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

folder = Path(sys.argv[0]).parent
config = Path("/usr/share/defaults/at-spi2/accessibility.conf").read_text()
if sys.argv[1] == "old" or os.environ.get("ATSPI_DBUS_IMPLEMENTATION") != "dbus-daemon":
    config = re.sub("<servicedir>.*</servicedir>", "", config)
(folder / "bus.conf").write_text(config)
command = ["dbus-daemon", f"--config-file={folder}/bus.conf", "--print-address"]
command.append(f"--address=unix:path={os.environ['XDG_RUNTIME_DIR']}/a11y")
address = subprocess.Popen(command, stdout=subprocess.PIPE, text=True).stdout.readline().strip()
session = open_dbus_connection()
session.send(message_bus.RequestName("org.a11y.Bus"))
while call := session.receive():
    if call.header.message_type == MessageType.method_call:
        asks_where = call.header.fields[HeaderFields.member] == "GetAddress"
        session.send(new_method_return(call, *(("s", (address,)) if asks_where else ())))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def service(path, command):
        file = tmp_path / "dbus-1" / f"{path}.service"
        file.parent.mkdir(parents=True)
        file.write_text(f"[D-BUS Service]\nName={file.stem}\nExec={command}\n")

    def install(age, registry=None):
        (tmp_path / "launcher.py").write_text(LAUNCHER)
        service("services/org.a11y.Bus", f"{sys.executable} {tmp_path}/launcher.py {age}")
        if registry:
            service("accessibility-services/org.a11y.atspi.Registry", registry)
        monkeypatch.setenv("XDG_DATA_DIRS", f"{tmp_path}:/usr/share")

    return install


def start(folder):
    return closing(start_desktop(DesktopConfig(size="640x480"), folder / "desktop.log"))


def test_a_new_launcher_is_told_to_use_dbus_daemon(install, tmp_path):
    # The registry that we would start in its place fails, so only the bus can have started one.
    install("new", registry="/bin/false")
    with start(tmp_path) as desktop:
        desktop.require_healthy()
    assert "<servicedir>" in (tmp_path / "bus.conf").read_text()


def test_an_old_launcher_gets_a_registry_that_lists_apps_and_ends_with_it(install, tmp_path):
    install("old")
    (tmp_path / "lanes/native").mkdir(parents=True)
    (tmp_path / "desklane.toml").write_text(CALC)
    before = set(psutil.Process().children(recursive=True))
    with start(tmp_path) as desktop:
        app = RunningApp(load_project(tmp_path), "calc", desktop, tmp_path / "app.log")
        try:
            wait_until_ready(app)
            assert "7" in [node.name for node in app.tree().walk()]
        finally:
            app.stop()
        desktop.require_healthy()
        started = set(psutil.Process().children(recursive=True)) - before
        (registry,) = [process for process in started if "registry" in process.name()]
    assert not registry.is_running()


def test_a_registry_that_dies_is_named(install, tmp_path):
    install("old", registry="/bin/false")
    with pytest.raises(NotReadyError, match=r"(?s)registry exited with status 1.*at-spi2-core"):
        start(tmp_path)
