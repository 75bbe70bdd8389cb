"""The package manager of this Linux distribution, and what it calls each package.

All other modules name a package as Debian 12 does.
"""

import platform
from collections.abc import Iterable
from typing import Literal, NamedTuple

Manager = Literal["apt", "dnf", "pacman"]


class _Names(NamedTuple):
    """The packages that stand for one of Debian's. An empty string means that there is none."""

    dnf: str
    pacman: str
    # The name on GitHub's Ubuntu runner, where that isn't Debian's.
    runner: str | None = None


_MANAGERS: dict[str, Manager] = {
    "debian": "apt",
    "ubuntu": "apt",
    "fedora": "dnf",
    "rhel": "dnf",
    "arch": "pacman",
}
_INSTALL = {
    "apt": "sudo apt-get install {0}",
    "dnf": "sudo dnf install {0}",
    "pacman": "sudo pacman -S --needed {0}",
    None: "install what Debian calls {0}",
}
_REINSTALL = {
    "apt": "sudo apt-get install --reinstall {0}",
    # dnf reinstalls only what is there.
    "dnf": "sudo dnf install {0} && sudo dnf reinstall {0}",
    "pacman": "sudo pacman -S {0}",
    None: "reinstall what Debian calls {0}",
}
_FILE_SEARCH = {
    "apt": "apt-file search",
    "dnf": "dnf provides",
    "pacman": "pacman -F",
    None: "your package manager",
}
# A package that isn't listed has the same name everywhere.
_PACKAGES = {
    "at-spi2-core": _Names("at-spi2-core", "at-spi2-core"),
    "dbus-daemon": _Names("dbus-daemon", "dbus"),
    "default-jre": _Names("java-latest-openjdk", "jre-openjdk"),
    # Fedora's own ffmpeg plays H.264 only through Cisco's library.
    "ffmpeg": _Names("ffmpeg-free openh264", "ffmpeg"),
    "fonts-dejavu-core": _Names("dejavu-sans-fonts", "ttf-dejavu"),
    "g++": _Names("gcc-c++", "gcc"),
    "golang-go": _Names("golang", "go"),
    "libatk-adaptor": _Names("at-spi2-atk", "at-spi2-core"),
    "libatk-wrapper-java-jni": _Names("", "java-atk-wrapper-openjdk"),
    "libegl1": _Names("libglvnd-egl", "libglvnd"),
    "libgail-common": _Names("gtk2", "gtk2"),
    "libgbm1": _Names("mesa-libgbm", "mesa"),
    "libgles2": _Names("libglvnd-gles", "libglvnd"),
    "libgtk2.0-0": _Names("gtk2", "gtk2", "libgtk2.0-0t64"),
    "libgtk-3-0": _Names("gtk3", "gtk3", "libgtk-3-0t64"),
    "libgtk-4-1": _Names("gtk4", "gtk4"),
    "libnss3": _Names("nss", "nss"),
    "libqt5widgets5": _Names("qt5-qtbase-gui", "qt5-base", "libqt5widgets5t64"),
    "libqt6widgets6": _Names("qt6-qtbase-gui", "qt6-base", "libqt6widgets6t64"),
    "librsvg2-common": _Names("rsvg-pixbuf-loader", "librsvg"),
    "libwebkit2gtk-4.1-0": _Names("webkit2gtk4.1", "webkit2gtk-4.1"),
    "libxcb-cursor0": _Names("xcb-util-cursor", "xcb-util-cursor"),
    "locales": _Names("glibc-locale-source", "glibc"),
    "ninja-build": _Names("ninja-build", "ninja"),
    "python-is-python3": _Names("python-unversioned-command", "python"),
    "python3": _Names("python3", "python"),
    "qt6-qpa-plugins": _Names("qt6-qtbase-gui", "qt6-base"),
    "qt6-wayland": _Names("qt6-qtwayland", "qt6-wayland"),
    "qtwayland5": _Names("qt5-qtwayland", "qt5-wayland"),
    "x11-utils": _Names("xprop", "xorg-xprop"),
    "xvfb": _Names("xorg-x11-server-Xvfb", "xorg-server-xvfb"),
}


def package_manager() -> Manager | None:
    """Return the manager of this distribution or of the one that it is based on, if we know it."""
    try:
        release = platform.freedesktop_os_release()
    except (OSError, ValueError):
        return None
    names = [release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    return next((_MANAGERS[name] for name in names if name in _MANAGERS), None)


def local_names(packages: Iterable[str]) -> list[str]:
    """Return this distribution's names for the packages, without those that it lacks."""
    manager, names = package_manager(), []
    for package in packages:
        if (row := _PACKAGES.get(package)) and manager in ("dnf", "pacman"):
            names += (row.dnf if manager == "dnf" else row.pacman).split()
        else:
            names.append(package)
    return list(dict.fromkeys(names))


def runner_name(package: str) -> str:
    """Return the name of one of Debian's packages on GitHub's Ubuntu runner."""
    row = _PACKAGES.get(package)
    return (row and row.runner) or package


def install_command(*packages: str) -> str:
    """Return the line that installs the packages on this machine."""
    if not (names := local_names(packages)):
        return f"this distribution has no package for what Debian calls {' '.join(packages)}"
    return _INSTALL[package_manager()].format(" ".join(names))


def reinstall_command(package: str) -> str:
    """Return the line that repairs the package on this machine."""
    return _REINSTALL[package_manager()].format(" ".join(local_names([package])))


def file_search_command() -> str:
    """Return the command that tells which package holds a file."""
    return _FILE_SEARCH[package_manager()]
