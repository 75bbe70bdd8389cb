"""The facts of this machine that may explain why a run differs from another's."""

import contextlib
import os
import platform
import re
import sys
from pathlib import Path

import psutil

from desklane.system.capacity import usable_cores

_DPKG_STATUS = Path("/var/lib/dpkg/status")
_PACKAGES = (
    *("xvfb", "openbox", "at-spi2-core", "ffmpeg", "fontconfig", "fonts-dejavu-core"),
    *("libgtk-3-0", "libgtk-4-1", "libqt5gui5", "libqt6gui6", "libwebkit2gtk-4.1-0"),
    *("chromium", "google-chrome-stable"),
)


def describe_machine() -> dict[str, str]:
    """Nothing here names the machine or its user: a bundle may be public."""
    system = platform.system() if sys.platform == "linux" else platform.platform(terse=True)
    with contextlib.suppress(OSError, ValueError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return {
        "system": system,
        "kernel": platform.release(),
        "processor": platform.machine(),
        "cores": str(usable_cores()),
        "memory": f"{round(psutil.virtual_memory().total / 2**30)} GiB",
        "user": "root" if is_root() else "not root",
        **_package_versions(),
    }


def is_root() -> bool:
    """On Windows: whether we run elevated."""
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.shell32.IsUserAnAdmin())
    return os.geteuid() == 0


def _package_versions() -> dict[str, str]:
    """From dpkg's own file, which is far quicker than asking each program."""
    try:
        status = b"\n" + _DPKG_STATUS.read_bytes()
    except OSError:
        return {}
    names = "|".join(map(re.escape, _PACKAGES))
    # Newer releases add t64 to the names of libraries.
    entry = rf"\nPackage: ({names})(?:t64)?\nStatus: \w+ ok installed\n(?:.+\n)*?Version: (.+)"
    return {
        name.decode(): version.decode(errors="replace")
        for name, version in re.findall(entry.encode(), status)
    }
