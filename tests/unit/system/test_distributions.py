"""Install hints, and the packages that `init` names, on each kind of distribution."""

import platform
import re
from pathlib import Path

import pytest
from support.projects import REPOSITORY

from desklane.authoring import requirements
from desklane.system.distributions import install_command, reinstall_command
from desklane.system.programs import how_to_install


@pytest.fixture
def distribution(monkeypatch):
    def pretend(name, like=""):
        release = {"ID": name, "ID_LIKE": like}
        monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)

    return pretend


@pytest.fixture
def package_database(monkeypatch, tmp_path):
    def answer(program, *lines):
        (tmp_path / program).write_text("#!/bin/sh\n" + "".join(f"echo '{x}'\n" for x in lines))
        (tmp_path / program).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return answer


@pytest.mark.parametrize(
    ("name", "like", "line"),
    [
        ("linuxmint", "ubuntu debian", "sudo apt-get install xvfb dbus-daemon ffmpeg g++ mousepad"),
        (
            "fedora",
            "",
            "sudo dnf install xorg-x11-server-Xvfb dbus-daemon ffmpeg-free openh264 gcc-c++ "
            "mousepad",
        ),
        ("manjaro", "arch", "sudo pacman -S --needed xorg-server-xvfb dbus ffmpeg gcc mousepad"),
        ("alpine", "", "install what Debian calls xvfb dbus-daemon ffmpeg g++ mousepad"),
    ],
)
def test_missing_programs_get_this_distributions_line(distribution, name, like, line):
    distribution(name, like)
    assert how_to_install("Xvfb", "dbus-daemon", "ffmpeg", "c++", "mousepad") == line


def test_a_repair_and_a_package_that_doesnt_exist(distribution):
    distribution("arch")
    assert reinstall_command("xvfb") == "sudo pacman -S xorg-server-xvfb"
    distribution("fedora")
    assert reinstall_command("xvfb").endswith("sudo dnf reinstall xorg-x11-server-Xvfb")
    assert "has no package" in install_command("libatk-wrapper-java-jni")


def test_only_the_table_names_a_package_manager():
    sources = (REPOSITORY / "src").rglob("*.py")
    naming = [path.name for path in sources if re.search("apt-(get|file)", path.read_text())]
    assert naming == ["distributions.py"]


@pytest.mark.parametrize(
    ("name", "program", "lines", "start"),
    [
        ("fedora", "rpm", ["file /x is not owned by any package", "python3"], "sudo dnf install"),
        ("arch", "pacman", ["python"], "sudo pacman -S"),
    ],
)
def test_the_runner_gets_ubuntus_names_from_another_distribution(
    distribution, package_database, name, program, lines, start
):
    distribution(name)
    package_database(program, "mousepad", "xfce4-extras", *lines)
    needed = requirements.packages_for("gtk3", [Path("/usr/bin/mousepad"), Path("/usr/bin/helper")])
    assert re.fullmatch(f"{start} .* gtk3 .* mousepad xfce4-extras", install_command(*needed.here))
    assert needed.on_runner == [
        *requirements.DESKTOP,
        "libgtk-3-0t64",
        "librsvg2-common",
        "mousepad",
    ]
    assert needed.unmatched == ["xfce4-extras"]


def test_the_runner_gets_no_name_that_only_one_debian_has(distribution, package_database):
    distribution("debian")
    owners = ["libglib2.0-0t64:amd64", "ruby3.3", "openjdk-21-jre-headless", "libreoffice-core"]
    package_database("dpkg-query", *(f"{owner}: /usr/bin/x" for owner in owners))
    needed = requirements.packages_for("qt6", [Path("/usr/bin/x")])
    own = ["libqt6widgets6t64", "qt6-qpa-plugins", "libxcb-cursor0", "libreoffice-core"]
    assert (needed.on_runner, needed.unmatched) == ([*requirements.DESKTOP, *own], [])
