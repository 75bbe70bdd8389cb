"""The environment of child processes: what they see of the caller's, and their new home."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

# A git hook sets these, and they would point git in another folder at the user's index.
GIT_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
# All that could lead a child to the caller's desktop, or change how a toolkit behaves.
_DESKTOP_VARIABLE = re.compile(
    r"DISPLAY|XAUTHORITY|ICEAUTHORITY|XMODIFIERS|XENVIRONMENT|SESSION_MANAGER|WINDOWID|WINDOWPATH"
    r"|SWAYSOCK|I3SOCK|NO_AT_BRIDGE|ACCESSIBILITY_ENABLED|G_DEBUG|G_MESSAGES_DEBUG"
    r"|XDG_(?!DATA_DIRS$).*"
    r"|(WAYLAND|DBUS|AT_SPI|ATSPI|GDK|GSK|GTK\d?|GSETTINGS|DCONF|QT|QML\d?|KDE|GNOME|CLUTTER|SDL"
    r"|MOZ|ELECTRON|CHROME|CHROMIUM|OZONE|WEBKIT|WINIT|XCURSOR|XKB|IBUS|HYPRLAND|DESKTOP)_.*"
)
# These are set on every system, so that an app which follows XDG finds its files in one place.
_HOME_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "HOME": ".",
}


def without_desktop() -> dict[str, str]:
    """Return our environment without what leads to the caller's desktop or git hook."""
    return {
        name: value
        for name, value in os.environ.items()
        if not _DESKTOP_VARIABLE.fullmatch(name) and name not in GIT_HOOK_VARIABLES
    }


def make_home(home: Path, folders: Mapping[str, str]) -> dict[str, str]:
    """Make a new home with XDG's folders and these, and return the variables that lead there."""
    paths = {name: home / path for name, path in {**_HOME_FOLDERS, **folders}.items()}
    for path in paths.values():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return {name: str(path) for name, path in paths.items()}


def in_ci() -> bool:
    return any(
        os.environ.get(name, "").strip().lower() not in ("", "0", "false", "no")
        for name in ("CI", "GITHUB_ACTIONS")
    )
