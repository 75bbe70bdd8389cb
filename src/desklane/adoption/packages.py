"""The Debian and Ubuntu packages that a machine needs for desklane and for an app."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

DESKTOP = ("xvfb", "openbox", "dbus-daemon", "at-spi2-core", "ffmpeg", "fonts-dejavu-core")
# For an app that is no package, and so brings no dependencies. GTK's icons are SVG.
_WEBKIT = ("libwebkit2gtk-4.1-0", "librsvg2-common")
_RUNTIMES = {
    "electron": ("libgtk-3-0", "libnss3", "libgbm1"),
    "flutter": ("libgtk-3-0", "libegl1", "libgles2"),
    "gtk3": ("libgtk-3-0", "librsvg2-common"),
    "gtk4": ("libgtk-4-1", "librsvg2-common"),
    "java": ("default-jre", "libatk-wrapper-java-jni", "x11-utils"),
    "qt5": ("libqt5widgets5",),
    "qt6": ("libqt6widgets6", "qt6-qpa-plugins", "libxcb-cursor0"),
    "tauri": _WEBKIT,
    "webkitgtk": _WEBKIT,
}
# Every system has the first few. The names of the others hold a version that another lacks.
_LEFT_OUT = re.compile(r"bash|dash|coreutils|python3.*-minimal|openjdk-.*|libwebkit.*")
# The runner has its own of these, and Ubuntu's Chromium is a snap, which can't see our desktop.
_ON_THE_RUNNER = re.compile(r"chromium.*|google-chrome.*|nodejs|npm")


def packages_for(toolkit: str, programs: Iterable[Path]) -> list[str]:
    own = [name for name in owners_of(programs) if not _LEFT_OUT.fullmatch(name)]
    return list(dict.fromkeys([*DESKTOP, *_RUNTIMES.get(toolkit, ()), *own]))


def for_the_runner(packages: list[str]) -> list[str]:
    return [name for name in packages if not _ON_THE_RUNNER.fullmatch(name)]


def owners_of(programs: Iterable[Path]) -> list[str]:
    paths = {str(program.resolve()) for program in programs}
    # dpkg knows some files only by their place before /usr was merged.
    paths |= {path.removeprefix("/usr") for path in paths}
    if not (paths and shutil.which("dpkg-query")):
        return []
    patterns = [re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in sorted(paths)]
    answer = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True).stdout
    owners = re.findall(rb"^([a-z0-9][a-z0-9+.-]+)(?::\w+)?[:,] ", answer, re.MULTILINE)
    return sorted({owner.decode() for owner in owners})
