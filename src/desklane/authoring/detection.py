"""Detects an app's toolkit from its command, its processes or its errors."""

import contextlib
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import psutil

from desklane.records.jsonfiles import UnreadableError, read_text
from desklane.system.app_setup.electron import is_packaged
from desklane.system.app_setup.toolkits import toolkit_named_by

UNKNOWN = "unknown"
# The first that fits counts: a browser loads GTK too, and so may Qt's and Java's themes.
_MARKERS = {
    "chromium": r"/chrome_100_percent\.pak",
    "flutter": r"/libflutter_linux_gtk\.so",
    "java": r"/libawt_xawt\.so",
    "qt6": r"/libQt6Gui[.-]",
    "qt5": r"/libQt5Gui[.-]",
    "webkitgtk": r"/libwebkit2?gtk-",
    "gtk4": r"/libgtk-4\.so",
    "gtk3": r"/libgtk-3\.so",
    "tk": r"/libtk8",
}
_NO_SANDBOX = re.compile("without --no-sandbox|No usable sandbox|SUID sandbox helper")


def from_command(command: list[str], folder: Path) -> str:
    """Return the toolkit that the command shows without being run, or UNKNOWN."""
    program = shutil.which(folder / command[0] if "/" in command[0] else command[0])
    if program and is_packaged(Path(program).resolve()):
        return "electron"
    if Path(command[0]).name in ("npm", "npx", "pnpm", "yarn") and _depends_on_electron(folder):
        return "electron"
    return toolkit_named_by(command[0]) or UNKNOWN


def from_processes(pids: Iterable[int], folder: Path) -> str:
    """Return the toolkit whose libraries the processes have loaded, or UNKNOWN."""
    pids, files = list(pids), set[str]()
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            if sys.platform != "darwin":  # It doesn't tell what a process has loaded.
                files |= {mapped.path for mapped in psutil.Process(pid).memory_maps()}
    listing = "\n".join(files)
    found = next((name for name, marker in _MARKERS.items() if re.search(marker, listing)), UNKNOWN)
    if found == "chromium" and any(map(is_packaged, programs_of(pids))):
        return "electron"
    if found == "webkitgtk" and any(
        (folder / n).exists() for n in ("src-tauri", "tauri.conf.json")
    ):
        return "tauri"
    return found


def from_stderr(stderr: str, folder: Path) -> str:
    """Return the toolkit of an app that ended at once for lack of a sandbox, or UNKNOWN."""
    if not _NO_SANDBOX.search(stderr):
        return UNKNOWN
    return "electron" if "electron" in stderr or _depends_on_electron(folder) else "chromium"


def programs_of(pids: Iterable[int]) -> list[Path]:
    """Return the executables that the processes run."""
    programs = []
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            programs.append(psutil.Process(pid).exe())
    return [Path(program) for program in dict.fromkeys(programs) if program]


def _depends_on_electron(folder: Path) -> bool:
    try:
        return re.search(r'"electron"\s*:', read_text(folder / "package.json")) is not None
    except UnreadableError:
        return False
